"""The identity primitive that marks a value to keep.

Its parameters are `mark` and `leaf`, which say what it is; `role`; and `lanes`, which has the axis
and size of each vmap round it, outermost first. An axis is None if the value is the same in every
lane, and counts as if the axes of the vmaps before it were gone.
"""

from typing import Any

from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

marker = Primitive("keep")
VALUE, GRADIENT = "value", "gradient"
DIFFERENTIATED = "differentiated"
"""A value whose gradient is already marked: that of the innermost `grad` is the one kept."""
_TANGENT = "tangent"


def marked(value: Any, mark: int, leaf: int) -> Any:
    return marker.bind(value, mark=mark, leaf=leaf, role=VALUE, lanes=())


def _jvp(primals: Any, tangents: Any, *, role: str, **params: Any) -> tuple[Any, Any]:
    (primal,), (tangent,) = primals, tangents
    if role != VALUE or type(tangent) is ad.Zero:
        return marker.bind(primal, role=role, **params), tangent
    return (
        marker.bind(primal, role=DIFFERENTIATED, **params),
        marker.bind(tangent, role=_TANGENT, **params),
    )


def _transpose(cotangent: Any, _: Any, *, role: str, **params: Any) -> list[Any]:
    if role != _TANGENT or type(cotangent) is ad.Zero:
        return [cotangent]
    return [marker.bind(cotangent, role=GRADIENT, **params)]


def _batch(axis_data: Any, values: Any, axes: Any, *, lanes: Any, **params: Any) -> Any:
    (value,), (axis,) = values, axes
    return marker.bind(value, lanes=((axis, axis_data.size), *lanes), **params), axis


marker.def_impl(lambda value, **_: value)
marker.def_abstract_eval(lambda aval, **_: aval)
mlir.register_lowering(marker, lambda _, value, **params: [value])
ad.primitive_jvps[marker] = _jvp
ad.primitive_transposes[marker] = _transpose
batching.fancy_primitive_batchers[marker] = _batch
