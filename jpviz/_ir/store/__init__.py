"""A graph as versioned JSON; docs/api.md describes the format. Reading runs no code."""

from jpviz._ir.store.document import dumps, read

__all__ = ["dumps", "read"]
