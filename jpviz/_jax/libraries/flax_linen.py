"""Flax Linen: modules know their names, and variables come as a dict of collections."""

from collections.abc import Mapping
from typing import Any

from flax import linen

from jpviz._ir.call import Role
from jpviz._jax.libraries._library import Library, Node

_COLLECTION_HOLDERS = ("params", "variables")


class Linen(Library):
    package = "flax"
    plumbing = r"flax/(core/|linen/(module|transforms|kw_only)|struct)"
    module_classes = (linen.Module,)

    def name_of(self, module: Any) -> str:
        return module.name or ""

    def forwards_to(self, function: Any, kwargs: Mapping[str, Any]) -> Any:
        if getattr(function, "__func__", None) is not linen.Module.apply:
            return None
        module, method = function.__self__, kwargs.get("method") or "__call__"
        return getattr(module, getattr(method, "__name__", str(method)), None)

    def role(self, node: Node) -> Role | None:
        if not issubclass(node.kind, Mapping):
            return None
        if node.role == "parameter" and "params" in node.siblings:
            return "parameter" if node.name == "params" else "state"
        if node.role is None and node.name in _COLLECTION_HOLDERS and "params" in node.children:
            return "parameter"
        return None


LIBRARY = Linen()
