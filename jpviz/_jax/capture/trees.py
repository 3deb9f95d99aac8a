"""Flattening whatever users pass or return: pytrees, and the things that nearly are."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import DictKey, FlattenedIndexKey

Keys = tuple[Any, ...]


class Flat(NamedTuple):
    paths: list[Keys]
    leaves: list[Any]
    rebuild: Callable[[Sequence[Any]], Any]


def key_text(key: Any) -> str:
    if type(key) is DictKey:
        held = key.key
        text = repr(held)
        return (
            f"[{text}]" if type(held) is str or " at 0x" not in text else f"[{type(held).__name__}]"
        )
    return f"[{key.key}]" if type(key) is FlattenedIndexKey else str(key)


def is_array(leaf: Any) -> bool:
    if isinstance(leaf, np.ndarray | np.generic):
        return (
            leaf.dtype.kind in "biufc"
            or leaf.dtype == jax.dtypes.float0
            or jax.dtypes.issubdtype(leaf.dtype, np.number)
        )
    is_ref = isinstance(leaf, getattr(jax, "Ref", ()))
    abstract = (jax.ShapeDtypeStruct, jax.core.ShapedArray, jax.core.Tracer)
    return (
        is_ref or isinstance(leaf, (jax.Array, *abstract)) or type(leaf).__name__ == "TypedNdArray"
    )


def is_number(leaf: Any) -> bool:
    """A Python number. An enum member is a label, not a number."""
    return (
        isinstance(leaf, int | float | complex)
        and not isinstance(leaf, bool)
        and not hasattr(leaf, "_name_")
    )


class _Unsorted:
    """A dict whose keys JAX cannot sort; it unflattens to a plain dict."""

    def __init__(self, items: dict[Any, Any]) -> None:
        self.items = items


jax.tree_util.register_pytree_with_keys(
    _Unsorted,
    lambda node: (
        [(DictKey(k), v) for k, v in node.items.items()],
        tuple(node.items),
    ),
    lambda keys, values: dict(zip(keys, values)),  # type: ignore[arg-type, return-value]
)


def _keep_order(tree: Any, is_leaf: Callable[[Any], bool]) -> Any:
    def wrap(node: Any) -> Any:
        if type(node) is not dict:
            return node
        items = {key: _keep_order(value, is_leaf) for key, value in node.items()}
        try:
            sorted(items)
        except TypeError:
            return _Unsorted(items)
        return items

    return jax.tree.map(wrap, tree, is_leaf=lambda node: type(node) is dict or is_leaf(node))


def flatten(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> Flat:
    structure: Any
    try:
        pairs, structure = jax.tree_util.tree_flatten_with_path(tree, is_leaf)
    except (ValueError, TypeError):
        tree = _keep_order(tree, is_leaf or (lambda _: False))
        pairs, structure = jax.tree_util.tree_flatten_with_path(tree, is_leaf)
    return Flat([path for path, _ in pairs], [leaf for _, leaf in pairs], structure.unflatten)


class Stateful(NamedTuple):
    """A flattened tree that may hold Flax NNX objects, which change as they are called."""

    paths: list[Keys]
    leaves: list[Any]
    rebuild: Callable[[Sequence[Any]], tuple[Any, Callable[[], list[tuple[int, Any]]]]]
    """Gives a copy of the tree, and a way to ask which of its leaves were since replaced."""


def flatten_stateful(tree: Any) -> Stateful:
    nnx: Any = sys.modules.get("flax.nnx")
    kinds = (getattr(nnx, "Pytree", None) or nnx.Object, nnx.Variable) if nnx else ()
    outer = flatten(tree, (lambda node: isinstance(node, kinds) or node is None))
    positions = [at for at, leaf in enumerate(outer.leaves) if isinstance(leaf, kinds)]
    if not positions:
        return Stateful(outer.paths, outer.leaves, lambda leaves: (outer.rebuild(leaves), list))

    # Split as one list, so that what the objects share stays shared.
    definition, state = nnx.split([outer.leaves[at] for at in positions])
    inner = flatten(state)
    members: dict[int, list[int]] = {at: [] for at in positions}
    for index, path in enumerate(inner.paths):
        members[positions[path[0].key]].append(index)
    paths: list[Keys] = []
    leaves: list[Any] = []
    outer_at: dict[int, int] = {}
    inner_at: dict[int, int] = {}
    for at, (path, leaf) in enumerate(zip(outer.paths, outer.leaves)):
        if at not in members:
            outer_at[at] = len(leaves)
            paths.append(path)
            leaves.append(leaf)
        for index in members.get(at, ()):
            inner_at[index] = len(leaves)
            paths.append((*path, *_attribute_keys(inner.paths[index][1:])))
            leaves.append(inner.leaves[index])

    def rebuild(new: Sequence[Any]) -> tuple[Any, Callable[[], list[tuple[int, Any]]]]:
        given = [new[inner_at[index]] for index in range(len(inner.leaves))]
        objects = nnx.merge(definition, inner.rebuild(given))
        placed = dict(zip(positions, objects))

        def updates() -> list[tuple[int, Any]]:
            after = flatten(nnx.split(objects)[1])
            now = dict(zip(after.paths, after.leaves))
            return sorted(
                (
                    (inner_at[index], now[path])
                    for index, path in enumerate(inner.paths)
                    if now.get(path, given[index]) is not given[index]
                ),
                key=lambda update: update[0],
            )

        members = [
            placed[at] if at in placed else new[outer_at[at]] for at in range(len(outer.leaves))
        ]
        return outer.rebuild(members), updates

    return Stateful(paths, leaves, rebuild)


def _attribute_keys(path: Keys) -> list[Any]:
    """NNX's state is keyed like a dict, and ends in the variable's box; users write attributes."""
    keys = [key.key for key in path if isinstance(key, DictKey)]
    return [
        jax.tree_util.GetAttrKey(key) if isinstance(key, str) else jax.tree_util.SequenceKey(key)
        for key in keys
    ]
