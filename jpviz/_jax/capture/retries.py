"""Which Python numbers a function failed on because they were traced.

A number is traced, as jit traces it, unless the function needs its value: as a shape, a bound or
a key. The function is called again only if its error shows signs of that.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import jax

from jpviz._jax.capture.failed_frames import Ancestry, FailedFrame, arrays_in, failed_frames
from jpviz._jax.capture.trees import safely

NEEDS_A_VALUE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerIntegerConversionError,
    jax.errors.TracerArrayConversionError,
)
_NAMES_A_TRACER = re.compile(r"[A-Za-z]Tracer\b|\bTraced<|with dynamic start/stop")
_NAMES_A_NUMBER = re.compile(r"\b(int|float|complex)'? object")
_TYPE_TESTS = frozenset({"isinstance", "type", "isscalar", "__class__"})


class Diagnosis(NamedTuple):
    numbers: frozenset[int]
    """The positions, among the traced inputs, of the numbers to try as static."""
    position: tuple[Any, ...]
    """Where the function failed."""
    is_certain: bool = False
    """The error is about a tracer, as opposed to being raised near one."""
    is_exact: bool = False
    """The tracer that it is about was found."""


def diagnose(
    error: Exception, trace: Any, numbers: Collection[int], integers: Collection[int]
) -> Diagnosis:
    """Find the traced numbers that may have caused an error.

    To be called while `trace` is open, with a traceback that still has JAX's frames.
    """
    frames = failed_frames(error.__traceback__)
    position = (type(error), *((one.frame.f_code, one.offset) for one in frames if one.is_users))
    if not numbers or isinstance(error, jax.errors.UnexpectedTracerError):
        return Diagnosis(frozenset(), position)
    suspects = _Suspects(Ancestry(trace), frozenset(numbers))
    cause = next(filter(_is_about_a_tracer, (error.__cause__, error.__context__, error)), None)
    if cause is None:
        return Diagnosis(suspects.among(_tested_values(frames)), position)
    if cause is not error:
        frames = failed_frames(cause.__traceback__) + frames

    held = [values for one in frames if (values := _tracers(_values(one)))]
    if held and (found := suspects.among(held[0])):
        return Diagnosis(found, position, True, True)
    if held and isinstance(cause, NEEDS_A_VALUE) and not suspects.any_is_argument(held[0]):
        return Diagnosis(frozenset(), position)  # It was computed from an array.
    found = next(filter(None, map(suspects.among, held)), frozenset())
    return Diagnosis(found.union(integers) or frozenset(numbers), position, True)


def _is_about_a_tracer(error: BaseException | None) -> bool:
    return isinstance(error, NEEDS_A_VALUE) or bool(_NAMES_A_TRACER.search(safely(str, error)))


def was_in_vain(before: Diagnosis, error: Exception, after: Diagnosis) -> bool:
    """Whether the error of a second call is the first again, or was caused by the retry."""
    if after.is_exact:
        return False
    broke = not before.is_certain and _NAMES_A_NUMBER.search(safely(str, error))
    return bool(broke) or before.position == after.position


class _Suspects(NamedTuple):
    ancestry: Ancestry
    numbers: frozenset[int]

    def among(self, values: Iterable[Any]) -> frozenset[int]:
        """The numbers behind the tracers that were computed from numbers alone."""
        sources = map(self.ancestry.inputs_of, _tracers(values))
        return self.numbers & frozenset[Any]().union(*filter(self.numbers.issuperset, sources))

    def any_is_argument(self, tracers: Iterable[Any]) -> bool:
        """Whether one comes from an argument of an inner body, and otherwise only from numbers."""
        return any(self.ancestry.inputs_of(one) - self.numbers == {None} for one in tracers)


def _tracers(values: Iterable[Any]) -> list[Any]:
    arrays = (array for value in values for _, array in arrays_in("", value))
    return [array for array in arrays if isinstance(array, jax.core.Tracer)]


def _values(failed: FailedFrame) -> list[Any]:
    return [*(failed.variables() if failed.is_users else failed.frame.f_locals).values()]


def _tested_values(frames: Sequence[FailedFrame]) -> list[Any]:
    """What the failing library call was given, and the variables of code that asks for types."""
    last = next((at for at, one in enumerate(frames) if one.is_users), len(frames))
    asking = [one for one in frames if one.is_users and _TYPE_TESTS & {*one.frame.f_code.co_names}]
    return [value for one in [*frames[:last], *asking] for value in one.frame.f_locals.values()]
