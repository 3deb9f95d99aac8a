"""Haiku: modules know their names, and parameters and state come as dicts of dicts."""

from collections.abc import Mapping
from typing import Any

import haiku  # type: ignore[import-not-found]

from jpviz._ir.call import Role
from jpviz._jax.libraries._library import Library, Node

_MOVING_AVERAGE = {"average", "counter", "hidden"}


class Haiku(Library):
    package = "haiku"
    plumbing = r"haiku/_src/(module|transform|base|stateful|lift|layer_stack)"
    module_classes = (haiku.Module,)

    def name_of(self, module: Any) -> str:
        return getattr(module, "name", "")

    def role(self, node: Node) -> Role | None:
        if not issubclass(node.kind, Mapping):
            return None
        is_state = node.name == "state" and any("/" in child for child in node.children)
        return "state" if is_state or set(node.children) == _MOVING_AVERAGE else None


LIBRARY = Haiku()
