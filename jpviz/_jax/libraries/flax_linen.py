"""Flax Linen: modules know their names, and variables come as a dict of collections."""

from collections.abc import Mapping
from typing import Any

from flax import linen

from jpviz._ir.call import Role
from jpviz._jax.libraries._library import Library, Node


class Linen(Library):
    package = "flax"
    plumbing = r"flax/(core/|linen/(module|transforms|kw_only)|struct)"
    module_classes = (linen.Module,)

    def name_of(self, module: Any) -> str:
        return module.name or ""

    def forwards_to(self, function: Any, kwargs: Mapping[str, Any]) -> tuple[int, Any] | None:
        if getattr(function, "__func__", None) is not linen.Module.apply:
            return None
        module, method = function.__self__, kwargs.get("method") or "__call__"
        return 1, getattr(module, getattr(method, "__name__", str(method)), None)

    def role(self, node: Node) -> Role | None:
        """Every collection beside `params` is state."""
        is_collection = issubclass(node.kind, Mapping) and "params" in node.siblings
        return "state" if is_collection and "params" not in node.name else None


LIBRARY = Linen()
