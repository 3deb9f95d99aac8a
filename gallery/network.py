"""A plain function

Nodes read as your source.
"""

import jax
import jax.numpy as jnp

import jpviz


def network(w1, b1, w2, x):
    scaled = (x - x.mean(0)) / x.std(0)
    hidden = jnp.tanh(scaled @ w1 + b1)
    probabilities = jax.nn.softmax(hidden @ w2)
    return probabilities


w1, b1, w2 = jnp.ones((4, 128)), jnp.ones(128), jnp.ones((128, 3))
graph = jpviz.draw(network)(w1, b1, w2, jnp.ones((32, 4)))
