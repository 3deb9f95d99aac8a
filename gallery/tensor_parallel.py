"""Tensor parallel

XLA sums the second product over `model`, and the gradients over `data`.
"""

import jax
import jax.numpy as jnp
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import jpviz

mesh = jax.make_mesh((2, 4), ("data", "model"), axis_types=(AxisType.Auto,) * 2)
specs = {"up": P(None, "model"), "down": P("model", None)}


def loss_fn(params, x):
    hidden = jnp.tanh(x @ params["up"])
    predicted = hidden @ params["down"]
    return jnp.sum(predicted**2)


def descend(weight, grad):
    return weight - 0.01 * grad


@jax.jit
def train_step(params, x):
    grads = jax.grad(loss_fn)(params, x)
    return jax.tree.map(descend, params, grads)


def array(shape, spec):
    return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=NamedSharding(mesh, spec))


params = {"up": array((512, 2048), specs["up"]), "down": array((2048, 512), specs["down"])}
x = array((8192, 512), P("data"))

graph = jpviz.draw(train_step, compiled=True)(params, x)
