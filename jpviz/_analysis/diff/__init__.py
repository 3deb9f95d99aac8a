"""What was added, removed and changed between two programs."""

from jpviz._analysis.diff.overlay import compared

__all__ = ["compared"]
