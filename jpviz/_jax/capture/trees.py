"""Flattening whatever users pass or return: pytrees, and the things that nearly are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import DictKey, FlattenedIndexKey

from jpviz._jax.compat import TYPED_ARRAY

Keys = tuple[Any, ...]


class Flat(NamedTuple):
    paths: list[Keys]
    leaves: list[Any]
    structure: Any


def safely(describe: Callable[[Any], str], thing: Any) -> str:
    """The text of a user's object, or the name of its class if its `__repr__` raises."""
    try:
        return describe(thing)
    except Exception:
        return type(thing).__name__


def key_text(key: Any) -> str:
    if type(key) is DictKey:
        held = key.key
        if type(held) is str:
            return f"[{held!r}]"
        text = safely(repr, held)
        return f"[{type(held).__name__ if ' at 0x' in text else text}]"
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
    return is_ref or isinstance(leaf, (jax.Array, *abstract)) or type(leaf).__name__ == TYPED_ARRAY


def is_number(leaf: Any) -> bool:
    """A Python number. An enum member is a label, not a number."""
    return (
        isinstance(leaf, int | float | complex)
        and not isinstance(leaf, bool | np.generic)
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
    return Flat([path for path, _ in pairs], [leaf for _, leaf in pairs], structure)
