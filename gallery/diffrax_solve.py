"""A solver

Your function is open, inside Diffrax's loop.
"""

import diffrax
import jax.numpy as jnp

import jpviz


def pendulum(t, state, damping):
    angle, velocity = state
    acceleration = -9.81 * jnp.sin(angle) - damping * velocity
    return jnp.stack([velocity, acceleration])


def simulate(y0, damping):
    term = diffrax.ODETerm(pendulum)
    solution = diffrax.diffeqsolve(term, diffrax.Tsit5(), 0.0, 10.0, 0.1, y0, damping)
    return solution.ys


graph = jpviz.draw(simulate)(jnp.array([1.0, 0.0]), jnp.array(0.1))
