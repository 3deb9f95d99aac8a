"""Collectives

Each shows its axes and the bytes that a device sends.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import jpviz

mesh = jax.make_mesh((2, 4), ("data", "model"), axis_types=(AxisType.Auto,) * 2)
specs = (P("data", "model"), P("model", "data"))


@jax.shard_map(mesh=mesh, in_specs=specs, out_specs=P("data", "model"))
def layer(x, w):
    rows = lax.all_gather(w, "data", axis=1, tiled=True)
    partial_sum = x @ rows
    return jnp.tanh(lax.psum_scatter(partial_sum, "model", scatter_dimension=1, tiled=True))


x = jax.ShapeDtypeStruct((256, 512), jnp.float32, sharding=NamedSharding(mesh, specs[0]))
w = jax.ShapeDtypeStruct((512, 1024), jnp.float32, sharding=NamedSharding(mesh, specs[1]))

graph = jpviz.draw(layer, color_by="communication")(x, w)
