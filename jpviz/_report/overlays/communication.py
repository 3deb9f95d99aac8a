"""The `communication` overlay."""

from jpviz._analysis.parallel import communication_overlay as overlay

__all__ = ["overlay"]
