"""Which of JAX's transformations lie between a caller and the function that it calls."""

from collections.abc import Iterable

from jpviz._jax.capture.calls import Call

_BUILT_FROM = {
    "grad": ("value_and_grad", "vjp"),
    "value_and_grad": ("vjp",),
    "jacfwd": ("vmap",),
    "jacrev": ("vjp",),
}


def transforms_between(outer: Call | None, call: Call) -> tuple[str, ...]:
    """The transformations from `outer`, or the nearest ordinary caller, in to `call`."""
    found: tuple[str, ...] = call.transforms
    for caller in reversed(call.path):
        if caller is outer or (outer is None and not (caller.entry or caller.wrapper)):
            break
        if caller.applies:
            found = (caller.applies, *found)
        found = caller.transforms + found
    return _as_written(found) if found else ()


def _as_written(transforms: Iterable[str]) -> tuple[str, ...]:
    """The transformations, less those that JAX builds the others from."""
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
