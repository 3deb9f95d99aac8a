"""Branches

A dashed edge carries the predicate.
"""

import jax
import jax.numpy as jnp

import jpviz


def clip_by_norm(update, limit):
    def shrink(update):
        return update * limit / norm

    def keep(update):
        return update

    norm = jnp.linalg.norm(update)
    too_large = norm > limit
    return jax.lax.cond(too_large, shrink, keep, update)


graph = jpviz.draw(clip_by_norm)(jnp.ones(8), jnp.float32(1))
