"""A sampler

Hamiltonian Monte Carlo: leapfrog steps round the gradient of a log-density.
"""

import jax
import jax.numpy as jnp

import jpviz


def log_density(q):
    return -jnp.sum((q**2 - 1) ** 2)


def leapfrog(state, _):
    q, p = state
    q = q + 0.05 * p
    force = jax.grad(log_density)(q)
    p = p + 0.1 * force
    return (q + 0.05 * p, p), None


def energy(q, p):
    return p @ p / 2 - log_density(q)


def transition(x, keys):
    kick = jax.random.normal(keys[0], x.shape)
    (q, p), _ = jax.lax.scan(leapfrog, (x, kick), length=20)
    accept = jax.random.exponential(keys[1]) > energy(q, p) - energy(x, kick)
    x = jnp.where(accept, q, x)
    return x, x


def hmc(start, keys):
    _, samples = jax.lax.scan(transition, start, keys)
    return samples


graph = jpviz.draw(hmc)(jnp.zeros(5), jax.random.split(jax.random.key(0), (1000, 2)))
