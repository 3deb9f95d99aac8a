"""The `memory` overlay."""

from jpviz._analysis.memory import memory_overlay as overlay

__all__ = ["overlay"]
