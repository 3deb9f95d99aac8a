"""A plain function

Nodes read as your source.
"""

import jax
import jax.numpy as jnp

import jpviz


def network(params, x):
    hidden = jnp.tanh(x @ params["w1"] + params["b1"])
    logits = hidden @ params["w2"]
    probabilities = jax.nn.softmax(logits)
    return probabilities


params = {"w1": jnp.ones((4, 8)), "b1": jnp.ones(8), "w2": jnp.ones((8, 3))}
graph = jpviz.draw(network)(params, jnp.ones((2, 4)))
