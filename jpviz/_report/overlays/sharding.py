"""The `sharding` overlay."""

from jpviz._analysis.parallel import sharding_overlay as overlay

__all__ = ["overlay"]
