"""What fills the memory

What each statement has alive at the peak.
"""

import jax
import jax.numpy as jnp

import jpviz


def layer(x, up, down):
    hidden = jax.nn.gelu(x @ up)
    return hidden @ down


def step(params, x, layer=layer):
    def loss(params):
        hidden = layer(x, *params[0])
        return jnp.sum(layer(hidden, *params[1]) ** 2)

    grads = jax.grad(loss)(params)
    return jax.tree.map(lambda p, g: p - 0.1 * g, params, grads)


up, down, x = (jax.ShapeDtypeStruct(s, "float32") for s in [(512, 4096), (4096, 512), (8192, 512)])
params = [(up, down)] * 2

graph = jpviz.draw(jax.jit(step, donate_argnames="params"), color_by="memory")(params, x)
