"""The `bytes` overlay."""

from jpviz._analysis.cost import bytes_overlay as overlay

__all__ = ["overlay"]
