"""Where a program's arrays live, and what its devices send each other."""

from jpviz._analysis.parallel.communication import communication_overlay
from jpviz._analysis.parallel.layout import sharding_overlay

__all__ = ["communication_overlay", "sharding_overlay"]
