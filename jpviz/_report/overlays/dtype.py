"""The `dtype` overlay."""

from jpviz._analysis.dtypes import dtype_overlay as overlay

__all__ = ["overlay"]
