"""Rebuilding a `shard_map` or `pmap` around an instrumented body."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec

from jpviz._ir.mesh import manual_axes_key
from jpviz._jax import compat

_CASTS = frozenset({"pvary", "pbroadcast_invariant", "reduced_vary_cast", "vary_unreduced_cast"})


def bind(eqn: Any, operands: Sequence[Any]) -> list[Any]:
    """Apply an equation in the new body, which does not track which values vary by device."""
    name, params = eqn.primitive.name, eqn.params
    if name in _CASTS:
        return list(operands)
    if name == "psum_invariant":
        return list(lax.psum(list(operands), params["axes"]))
    if name == "all_gather_invariant":
        axis, tiled = params["all_gather_dimension"], params["tiled"]
        return [lax.all_gather(operands[0], params["axis_name"], axis=axis, tiled=tiled)]
    return compat.bind(eqn, operands)


def on_each(eqn: Any, body: Callable[..., Any], operands: list[Any], shared: Any) -> Any:
    """`body(device, shards, shared)` gives results, joined as the equation's are, and a pytree,
    which is stacked by device. Each operand and result is a tuple of arrays of one shape."""
    params = eqn.params
    if eqn.primitive.name == "xla_pmap":
        name = params["axis_name"]
        return jax.pmap(
            lambda shards, shared: body(lax.axis_index(name), shards, shared),
            name,
            in_axes=(list(params["in_axes"]), None),
            out_axes=(list(params["out_axes"]), 0),
            axis_size=params["axis_size"],
            devices=params["devices"],
            backend=params["backend"],
        )(operands, shared)

    mesh = params["mesh"]
    manual = params[manual_axes_key(params)]
    axes = tuple(axis for axis in mesh.axis_names if axis in manual)

    def local(shards: list[Any], shared: Any) -> Any:
        device = lax.axis_index(axes)

        def gathered(leaf: Any) -> Any:
            """All-gather by a psum: an all_gather aborts JAX 0.6 when only some axes are manual."""
            at = np.arange(math.prod(mesh.shape[axis] for axis in axes)).reshape(
                -1, *[1] * leaf.ndim
            )
            return lax.psum(jnp.where(at == device, leaf, 0), axes)

        results, kept = body(device, shards, shared)
        return results, jax.tree.map(gathered, kept)

    return jax.shard_map(
        local,
        mesh=mesh,
        in_specs=(list(params["in_specs"]), PartitionSpec()),
        out_specs=(list(params["out_specs"]), PartitionSpec()),
        axis_names=set(axes),
        check_vma=False,
    )(operands, shared)
