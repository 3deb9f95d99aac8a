"""A library's `jax.eval_shape(lambda: ...)`, whose jaxpr is thrown away.

Linen makes one for each parameter. None needs recording, and most repeat an earlier one.
"""

from collections.abc import Hashable
from types import FunctionType
from typing import Any

import jax.numpy as jnp
import numpy as np

from jpviz._jax import compat
from jpviz._jax.capture.code import is_jax, package_of

_CONSTANTS = frozenset({int, float, bool, str, type(None), type(jnp.float32)})
_DEEPEST = 8


def is_shape_check(function: Any) -> bool:
    if type(function) is not FunctionType:
        return False
    code = function.__code__
    is_thunk = code.co_name == "<lambda>" and not code.co_argcount
    return is_thunk and bool(package_of(code.co_filename)) and compat.is_evaluating_shapes()


def key_of(check: FunctionType) -> Hashable | None:
    """Equal for checks that must give the same answer.

    None unless it closes over only constants and JAX's own functions, as the rest may change.
    """
    try:
        return _function_key(check, 0)
    except ValueError:  # Also that of a cell which is still empty.
        return None


def _function_key(function: FunctionType, depth: int) -> tuple[Any, ...]:
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    parts = (*held, function.__defaults__, function.__kwdefaults__)
    return function.__code__, _key(parts, depth)


def _key(thing: Any, depth: int) -> tuple[Any, ...]:
    kind = type(thing)
    if kind in _CONSTANTS or isinstance(thing, np.dtype):
        return kind, thing
    if depth < _DEEPEST:
        if kind in (tuple, list, dict):
            members = thing.items() if kind is dict else thing
            return kind, *[_key(member, depth + 1) for member in members]
        if kind is FunctionType and is_jax(thing.__code__.co_filename):
            return _function_key(thing, depth + 1)
    raise ValueError("not a constant")
