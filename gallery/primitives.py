"""Every primitive

`collapse_primitives=False` opens each statement.
"""

import jax
import jax.numpy as jnp

import jpviz


@jax.jit
def standardise(x):
    centred = x - jnp.mean(x)
    scale = jnp.sqrt(jnp.mean(centred**2))
    return centred / scale


graph = jpviz.draw(standardise, collapse_primitives=False)(jnp.ones(6))
