"""Room on Python's stack for the deep calls of tracing.

CPython keeps frames in 16 kB chunks, and maps and unmaps one whenever a call crosses the end of
another. Tracing crosses it for every operation at some depths, which costs up to a fifth of its
time. A very large frame makes CPython map one chunk that is about twice as large.
"""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_SLOTS = 2**15
_P = ParamSpec("_P")
_R = TypeVar("_R")


def with_stack_room(function: Callable[_P, _R]) -> Callable[_P, _R]:
    def roomy(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        return function(*args, **kwargs)

    roomy.__code__ = roomy.__code__.replace(co_stacksize=_SLOTS)
    return functools.wraps(function)(roomy)
