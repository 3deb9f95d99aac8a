"""The names of the arrays that a function closes over."""

import weakref
from typing import Any

import jax
import numpy as np

from jpviz._jax import compat
from jpviz._jax.capture.live import ATOMS, Live

_array_names: dict[int, tuple[weakref.ref[Any], str]] = {}


def name_arrays(live: Live) -> None:
    code, seen, scope = live.call.code, live.variables or {}, live.frame.f_globals
    for names, values in ((code.co_freevars, seen), (code.co_names, scope)):
        for name in names:
            held = values.get(name)
            if type(held) in ATOMS or isinstance(held, jax.core.Tracer):
                continue
            if isinstance(held, np.ndarray | jax.Array):
                _remember(held, name)


def _remember(array: Any, name: str) -> None:
    key = id(array)
    _array_names[key] = (weakref.ref(array, lambda _: _array_names.pop(key, None)), name)


def array_name(const: Any) -> str:
    """The global or closed-over variable that held a constant of a jaxpr."""
    wrapped = const.base if isinstance(const, np.ndarray) else compat.array_in(const)
    for array in (const, wrapped):
        reference, name = _array_names.get(id(array), (None, ""))
        if reference is not None and reference() is array and _same_view(array, const):
            return name
    return ""


def _same_view(array: Any, const: Any) -> bool:
    if array is const or not isinstance(const, np.ndarray):
        return True
    return bool(array.__array_interface__ == const.__array_interface__)
