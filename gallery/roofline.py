"""Time on an H100

The least time that each statement can take, and what bounds it.
"""

import jax
import jax.numpy as jnp

import jpviz


def attention(q, k, v):
    weights = jax.nn.softmax(jnp.inner(q, k))
    return weights @ v


def feed_forward(x, up, down):
    hidden = jax.nn.gelu(x @ up)
    return hidden @ down


def block(q, k, v, up, down):
    return feed_forward(attention(q, k, v), up, down)


shapes = [(8192, 2048)] * 3 + [(2048, 8192), (8192, 2048)]
args = [jax.ShapeDtypeStruct(shape, jnp.bfloat16) for shape in shapes]

graph = jpviz.draw(block, device="h100")(*args)
