"""What was added, removed and changed between two programs."""

from jpviz._analysis.diff.programs import Pairing

__all__ = ["Pairing"]
