"""Which of JAX's transformations lie between a caller and the function that it calls."""

import os
from collections.abc import Iterable
from types import CodeType

from jpviz._jax.capture.calls import Call

_FILES = tuple(f"{os.sep}{name}.py" for name in ("api", "ad_checkpoint", "pmap"))
_APPLIED_BY_A_CLOSURE = frozenset(
    {"vmap", "grad", "value_and_grad", "jacfwd", "jacrev", "checkpoint", "pmap"}
)
_APPLIED_AT_ONCE = frozenset({"jvp", "vjp", "linearize"})
_BUILT_FROM = {
    "grad": ("value_and_grad", "vjp"),
    "value_and_grad": ("vjp",),
    "jacfwd": ("vmap",),
    "jacrev": ("vjp",),
}


def transform_of(code: CodeType) -> str:
    """The transformation that a function of JAX applies; empty for most."""
    if not code.co_filename.endswith(_FILES):
        return ""
    maker, *inner = code.co_qualname.split(".<locals>.")
    if inner:
        maker = maker.removeprefix("_cpp").lstrip("_")
    return maker if maker in (_APPLIED_BY_A_CLOSURE if inner else _APPLIED_AT_ONCE) else ""


def transforms_between(outer: Call | None, call: Call) -> tuple[str, ...]:
    """Outermost first, from just inside `outer`; without it, from the nearest ordinary caller."""
    found: tuple[str, ...] = call.transforms
    for caller in reversed(call.path):
        if caller is outer or (outer is None and not (caller.entry or caller.wrapper)):
            break
        if caller.applies:
            found = (caller.applies, *found)
        found = caller.transforms + found
    return as_written(found) if found else ()


def as_written(transforms: Iterable[str]) -> tuple[str, ...]:
    """Less those that JAX builds the others from."""
    written: list[str] = []
    implied: tuple[str, ...] = ()
    for name in transforms:
        if name in implied:
            implied = implied[implied.index(name) + 1 :]
            continue
        implied = _BUILT_FROM.get(name, ())
        if name == "jacrev" and written[-1:] == ["jacfwd"]:
            written[-1] = "hessian"
        else:
            written.append(name)
    return tuple(written)
