"""Which values are derivatives of which, read from the frames of JAX's transformations."""

from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any

import jax
import numpy as np

from jpviz._ir.graph import ZeroGradient
from jpviz._jax import compat
from jpviz._jax.capture.calls import Derivative, Recording


def derivatives_in(frame: FrameType, recording: Recording) -> list[Derivative]:
    """The derivatives that a finished `grad`, Jacobian or `jvp` made; none if it raised."""
    found = compat.differentiation(frame)
    if found is None:
        return []
    function, inputs, outputs, derivatives = found
    name = getattr(getattr(function, "func", function), "__name__", "")
    name = name if isinstance(name, str) and name.isidentifier() else "f"
    xs, ys = ([compat.staged(leaf)[0] for leaf in leaves] for leaves in (inputs, outputs))
    recording.made_at += map(compat.staged, outputs)
    kind: Any
    if not xs:
        if not compat.is_users_jvp(frame):
            return []
        kind, pairs = "tangent", [(y, None) for y in ys]
    else:
        kind = "jacobian" if compat.makes_jacobian(frame) else "gradient"
        pairs = [(y, x) for y in ys for x in xs]
    if len(pairs) != len(derivatives):
        return []
    variables = [compat.staged(leaf)[0] for leaf in derivatives]
    return [
        Derivative(kind, variable, y, x, name, variable is None and _is_zero(leaf))
        for (y, x), variable, leaf in zip(pairs, variables, derivatives)
    ]


def _is_zero(leaf: Any) -> bool:
    value = compat.known_value(leaf)
    return value is not None and value.dtype != jax.dtypes.float0 and not np.any(value)


class ZeroGradients:
    """Finds the leaves of a gradient that JAX filled with zeros. Give it inner bodies first."""

    def __init__(self, derivatives: Sequence[Derivative]) -> None:
        gradients = [d for d in derivatives if d.kind == "gradient" and d.with_respect_to]
        self._unsure = {id(d.variable): d for d in gradients if d.variable is not None}
        self._zero = [d for d in gradients if d.is_zero]

    def of_body(
        self, jaxpr: Any, index_of: Mapping[int, int], origins: Mapping[int, Any]
    ) -> tuple[ZeroGradient, ...]:
        """`index_of` gives a value's index by the id of its variable."""
        for eqn in jaxpr.eqns if self._unsure else ():
            if eqn.primitive.name == "broadcast_in_dim" and type(eqn.invars[0]) is compat.Literal:
                result = eqn.outvars[0]
                derivative = self._unsure.pop(id(origins.get(id(result), result)), None)
                if derivative is not None and not np.any(eqn.invars[0].val):
                    self._zero.append(derivative)
        if not self._zero:
            return ()
        indices = {id(origins[key]): index for key, index in index_of.items() if key in origins}
        indices.update(index_of)
        return tuple(
            ZeroGradient(indices[id(d.with_respect_to)], indices.get(id(d.of)))
            for d in self._zero
            if id(d.with_respect_to) in indices
        )
