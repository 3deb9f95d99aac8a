"""Equinox: modules are pytrees, of which only the arrays are traced."""

from collections.abc import Iterable
from types import MappingProxyType
from typing import Any

import equinox

from jpviz._ir.call import Role
from jpviz._jax.libraries._library import Library, Node

_SOLVERS = ("diffrax.", "lineax.", "optimistix.")
"""Their objects are modules too, but the arrays in them are not learnt."""


class Equinox(Library):
    package = "equinox"
    plumbing = (
        r"equinox/(_(jit|ad|vmap_pmap|module|eval_shape|make_jaxpr|filters|tree|compile_utils"
        r"|doc_utils|enum)|internal/_(omega|primitive|misc))"
    )
    transforms = MappingProxyType({"_GradWrapper.__call__": "grad"})
    class_scopes = ("eqx.",)
    module_classes = (equinox.Module,)

    def members(self, module: Any) -> Iterable[tuple[str, Any]]:
        if isinstance(module, equinox.nn.Sequential):  # People think of it as the list itself.
            return [("", module.layers)]
        return super().members(module)

    def keeps_numbers_static(self, function: Any) -> bool:
        return type(function).__module__.startswith("equinox._")  # `filter_jit` and the like.

    def donates_quietly(self, function: Any) -> bool:
        # A method under `filter_jit` is bound as a `Partial`, which has `func`.
        wrapper = getattr(function, "func", getattr(function, "__func__", function))
        return isinstance(wrapper, equinox.Module) and getattr(wrapper, "filter_warning", False)

    def role(self, node: Node) -> Role | None:
        if issubclass(node.kind, equinox.nn.State | equinox.nn.StateIndex):
            return "state"
        if issubclass(node.kind, equinox.Module) and not _is_wrapper_or_solver(node.kind):
            return "parameter"
        return None


def _is_wrapper_or_solver(kind: type) -> bool:
    return kind.__module__.startswith(("equinox._", *_SOLVERS))


LIBRARY = Equinox()
