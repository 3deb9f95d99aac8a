"""Where the FLOPs go

Counted from shapes; nothing runs.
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


shapes = [(4096, 256)] * 3 + [(256, 1024), (1024, 256)]
args = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes]

graph = jpviz.draw(block, color_by="flops")(*args)
