"""Names for arrays, kept beside them: a label neither changes its array nor keeps it alive."""

import weakref
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jpviz._jax.compat import storage
from jpviz.arrays._facts import array_leaves


@dataclass(slots=True)
class Config:
    assign_labels_to_arrays: bool = True
    """If false, nothing is labelled and no label is shown."""


config = Config()

# By `id`, because arrays are not hashable. An entry goes when its array does.
_labels: dict[int, tuple[weakref.ref[Any], str]] = {}


def label_array(arr: Any, name: str) -> None:
    """Name an array in `print_array_stats`; each array of a pytree gets `name` and its path.

    A traced value has no memory to account for, so it is left alone.
    """
    leaves = array_leaves(arr)
    if not leaves and jax.tree.leaves(arr):
        raise ValueError(f"label_array needs an array or a pytree of arrays, not {type(arr)}")
    if not config.assign_labels_to_arrays or name is None:
        return
    for path, leaf in leaves.items():
        if isinstance(leaf, jax.Array | np.ndarray) and not isinstance(leaf, jax.core.Tracer):
            _remember(storage(leaf), f"{name}{jax.tree_util.keystr(path)}")


def _remember(array: Any, label: str) -> None:
    key, forget = id(array), _labels.pop
    _labels[key] = weakref.ref(array, lambda _: forget(key, None)), label


def label_of(array: Any) -> str:
    if not config.assign_labels_to_arrays or isinstance(array, jax.core.Tracer):
        return ""
    entry = _labels.get(id(storage(array)))
    return entry[1] if entry else ""
