"""Plain functions

Nodes read as your source.
"""

import jax.numpy as jnp

import jpviz


def dense(x, w, b):
    return x @ w + b


def network(params, x):
    hidden = jnp.tanh(dense(x, params["w1"], params["b1"]))
    logits = dense(hidden, params["w2"], params["b2"])
    return logits


params = {"w1": jnp.ones((4, 8)), "b1": jnp.ones(8), "w2": jnp.ones((8, 3)), "b2": jnp.ones(3)}
graph = jpviz.draw(network)(params, jnp.ones((2, 4)))
