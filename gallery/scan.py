"""A scan

The carry enters and leaves by `↻` ports.
"""

import jax
import jax.numpy as jnp

import jpviz


def rnn(weight, initial, inputs):
    def cell(state, x):
        state = jnp.tanh(state @ weight + x)
        energy = jnp.sum(state**2)
        return state, energy

    final, energies = jax.lax.scan(cell, initial, inputs)
    return final, energies


graph = jpviz.draw(rnn)(jnp.ones((4, 4)), jnp.ones(4), jnp.ones((7, 4)))
