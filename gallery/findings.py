"""Probable mistakes

A reused key, a parameter with no gradient, and a column that meets a vector.
"""

import jax
import jax.numpy as jnp

import jpviz


def loss(params, x, targets, key):
    noisy = x + jax.random.normal(key, x.shape)
    kept = jax.random.bernoulli(key, 0.9, x.shape)
    gate = x > params["level"]
    predictions = (noisy * kept * gate) @ params["head"]
    return jnp.mean((predictions - targets) ** 2)


params = {"head": jnp.ones((8, 1)), "level": jnp.zeros(8)}
args = params, jnp.ones((64, 8)), jnp.ones(64), jax.random.key(0)

graph = jpviz.draw(jax.grad(loss))(*args)
