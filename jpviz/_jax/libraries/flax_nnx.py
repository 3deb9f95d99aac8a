"""Flax NNX: modules hold typed variables, and change them as they are called."""

from collections.abc import Iterable, Sequence
from typing import Any

import jax
from flax import errors, nnx

from jpviz._ir.call import Role
from jpviz._jax.libraries._library import Library, State

_OBJECT: type = getattr(nnx, "Pytree", None) or nnx.Object
_DICT, _LIST = getattr(nnx, "Dict", dict), getattr(nnx, "List", list)  # From Flax 0.12.


class Nnx(Library):
    package = "flax"
    plumbing = (
        r"flax/(core/|struct|nnx/(transforms|bridge/|graph|module|pytreelib|object|variablelib"
        r"|extract|statelib|compat))"
    )
    jax_prefixes = ("nnx.",)
    module_classes = (nnx.Module,)
    stateful_classes = (_OBJECT, nnx.Variable)
    box_classes = (nnx.Variable,)

    def members(self, module: Any) -> Iterable[tuple[str, Any]]:
        if issubclass(type(module), _DICT):
            return ((f"[{key!r}]", member) for key, member in module.items())
        if issubclass(type(module), _LIST):
            return ((f"[{index}]", member) for index, member in enumerate(module))
        if isinstance(module, nnx.Sequential):  # People think of it as the list itself.
            return [("", module.layers), *super().members(module)]
        return super().members(module)

    def split(self, objects: Sequence[Any]) -> State:
        # As one list, so that what the objects share stays shared.
        definition, state = nnx.split(list(objects))
        pairs = jax.tree_util.tree_leaves_with_path(state)
        paths = [path for path, _ in pairs]
        variables = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, nnx.Variable))

        def rebuild(values: Sequence[Any]) -> Any:
            copies = nnx.merge(definition, jax.tree.unflatten(jax.tree.structure(state), values))

            def read_again() -> list[Any]:
                now = dict(jax.tree_util.tree_leaves_with_path(nnx.split(copies)[1]))
                return [now.get(path, value) for path, value in zip(paths, values)]

            return copies, read_again

        owners = [path[0].key for path in paths]
        roles = [_role(one) for one in variables for _ in jax.tree.leaves(one)]
        return State(owners, [*map(_attributes, paths)], [v for _, v in pairs], roles, rebuild)

    def advice(self, error: Exception) -> str:
        if isinstance(error, errors.TraceContextError):
            return "For it to change, pass the NNX module as an argument, not in a closure."
        return ""


def _role(variable: Any) -> Role:
    if isinstance(variable, nnx.Param):
        return "parameter"
    return "optimizer" if isinstance(variable, nnx.optimizer.OptState) else "state"


def _attributes(path: Sequence[Any]) -> tuple[str, ...]:
    """A path in NNX's state as users write it: attributes, less the variable's own box."""
    keys = [key.key for key in path[1:] if isinstance(key, jax.tree_util.DictKey)]
    return tuple(f".{key}" if isinstance(key, str) else f"[{key}]" for key in keys)


LIBRARY = Nnx()
