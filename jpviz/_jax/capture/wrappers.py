"""Telling a decorator's closure from a function with a job of its own."""

from types import CodeType, FunctionType

from jpviz._jax.capture.code import looks_like_wrapper, package_of
from jpviz._jax.capture.live import Live


def is_wrapper(live: Live, stack: list[Live]) -> bool:
    code, seen = live.call.code, live.variables or {}
    wrapped = [held for name in code.co_freevars if callable(held := seen.get(name))]
    if not wrapped:
        return False
    if looks_like_wrapper(code):
        return True
    # Else it is one if it now goes by the name of the function that it closes over.
    for function in wrapped:
        if isinstance(function, FunctionType) and function.__code__ is not code:
            for scope in (function.__globals__, stack[-1].variables or {}):
                if getattr(scope.get(function.__name__), "__code__", None) is code:
                    return True
    return False


def wrapped_code(live: Live) -> CodeType | None:
    call, seen = live.call, live.variables or {}
    held = [seen.get(name) for name in call.code.co_freevars]
    codes = [function.__code__ for function in held if isinstance(function, FunctionType)]
    is_own = len(codes) == 1 and package_of(codes[0].co_filename) == call.package
    return codes[0] if is_own else None
