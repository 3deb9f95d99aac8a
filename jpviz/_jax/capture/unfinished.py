"""The jaxpr of a function that failed, as far as it got.

The failing call becomes an `error` equation, with the arrays that it was given. Each jit, scan or
other body that was being traced becomes an `unfinished` equation in its caller.
"""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from jpviz._ir.call import Operand
from jpviz._jax import compat, plain
from jpviz._jax.capture.failed_frames import FailedFrame, arrays_in, failed_frames
from jpviz._jax.capture.recorder import source_info_at

_MOST_OPERANDS = 8
_SHAPES = (jax.ShapeDtypeStruct, jax.core.ShapedArray)
_ERROR, _UNFINISHED = compat.Primitive("error"), compat.Primitive("unfinished")


class Unfinished(NamedTuple):
    jaxpr: Any
    operands: list[Operand]
    """The `error` equation's operands. A name is empty unless a variable holds the array."""


class _Last(NamedTuple):
    """The equation that ends a jaxpr."""

    primitive: Any
    arrays: Sequence[Any]
    params: dict[str, Any]
    source: Any


def unfinished(error: Exception, root: Any) -> Unfinished:
    """The jaxpr that was being traced when `error` was raised.

    To be called while `root` is open, with a traceback that still has JAX's frames.
    """
    frames = failed_frames(error.__traceback__)
    traces = {at: trace for at, one in enumerate(frames) if (trace := compat.trace_in(one.frame))}
    statement = _failing_statement(frames)
    deepest = max((at for at in traces if at < statement), default=0)
    given = _operands(frames, statement, deepest)
    source = source_info_at(frames[deepest].frame) if frames else None
    last = _Last(_ERROR, [array for _, array in given], {"name": type(error).__name__}, source)
    for at, trace in traces.items():
        if at > statement:
            last = _call_of(trace, last, frames[at:])
    jaxpr, _ = compat.jaxpr_so_far(root, *last, is_root=True)
    types = (plain.type_of(jax.typeof(array)).text for _, array in given)
    return Unfinished(jaxpr, [Operand(name, type_) for (name, _), type_ in zip(given, types)])


def _failing_statement(frames: Sequence[FailedFrame]) -> int:
    """The innermost frame of the user's; of a library, if that is what was drawn."""
    shown = [at for at, one in enumerate(frames) if one.is_shown]
    return next((at for at in shown if frames[at].is_users), shown[0] if shown else len(frames))


def _operands(frames: Sequence[FailedFrame], statement: int, deepest: int) -> list[tuple[str, Any]]:
    """The arrays that the failing call was given or, if it called nothing, that it reads.

    After them come those that a library passed on to JAX, such as a layer's weights.
    """
    variables = frames[statement].variables() if statement < len(frames) else {}
    read = [pair for name, held in variables.items() for pair in arrays_in(name, held)]
    given = _arguments(frames[statement - 1]) if statement else []
    given = given or [array for _, array in read]
    names = {id(a): name for name, a in reversed(read) if any(a is other for other in given)}
    library = next((at for at in range(deepest + 1, statement) if frames[at].is_shown), 0)
    given += _arguments(frames[library - 1]) if library else []
    arrays = {id(array): array for array in given if not isinstance(array, _SHAPES)}
    return [(names.get(key, ""), array) for key, array in arrays.items()][:_MOST_OPERANDS]


def _arguments(callee: FailedFrame) -> list[Any]:
    """The arrays among a frame's arguments: direct ones first, then those in containers."""
    names, rest, keywords, held = inspect.getargvalues(callee.frame)
    values = [*map(held.get, names), *held.get(rest or "", ())]
    values += held.get(keywords or "", {}).values()
    direct = [array for value in values for _, array in arrays_in("", value, depth=0)]
    containers = (value for value in values if isinstance(value, tuple | list | dict))
    return direct + [array for value in containers for _, array in arrays_in("", value)]


def _call_of(trace: Any, last: _Last, frames: Sequence[FailedFrame]) -> _Last:
    """The equation that calls an unfinished body. `frames` go outwards from where it was traced."""
    jaxpr, outside = compat.jaxpr_so_far(trace, *last, is_root=False)
    caller = next((at for at, one in enumerate(frames) if not one.is_jax), len(frames))
    inside = [one.frame for one in frames[:caller]]
    count = len(compat.open_jaxpr(jaxpr)[0].invars) - len(outside)
    passed = [*outside, *compat.passed_to_body(inside[1:], count)]
    arrays = [array for array in passed if array is not None]
    slots = iter(range(len(arrays)))
    names = (compat.TRACING_BODIES.get(frame.f_code.co_name) for frame in reversed(inside))
    params = {
        "jaxpr": jaxpr,
        "slots": tuple(None if array is None else next(slots) for array in passed),
        "name": next(filter(None, names), "call"),
    }
    return _Last(_UNFINISHED, arrays, params, source_info_at(frames[0].frame))
