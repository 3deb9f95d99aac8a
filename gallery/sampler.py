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
    p = p + 0.1 * jax.grad(log_density)(q)
    return (q + 0.05 * p, p), None


def energy(q, p):
    return p @ p / 2 - log_density(q)


def transition(q, keys):
    p = jax.random.normal(keys[0], q.shape)
    proposal, _ = jax.lax.scan(leapfrog, (q, p), length=20)
    accept = jax.random.exponential(keys[1]) > energy(*proposal) - energy(q, p)
    q = jnp.where(accept, proposal[0], q)
    return q, q


def hmc(start, keys):
    _, samples = jax.lax.scan(transition, start, keys)
    return samples


graph = jpviz.draw(hmc)(jnp.zeros(5), jax.random.split(jax.random.key(0), (1000, 2)))
