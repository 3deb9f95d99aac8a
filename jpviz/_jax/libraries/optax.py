"""Optax: whatever lies in one of its states belongs to the optimizer."""

from jpviz._ir.call import Role
from jpviz._jax.libraries._library import Library, Node


class Optax(Library):
    def role(self, node: Node) -> Role | None:
        is_state = node.kind.__module__.startswith("optax.") and "State" in node.kind.__name__
        return "optimizer" if is_state else None


LIBRARY = Optax()
