"""The `flops` overlay."""

from jpviz._analysis.cost import flops_overlay as overlay

__all__ = ["overlay"]
