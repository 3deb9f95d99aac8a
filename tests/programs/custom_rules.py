"""A function with a backward rule of its own, for the tests of how such a rule is named."""

import jax
import jax.numpy as jnp


@jax.custom_vjp
def scale(x):
    return x * 1.5


def soften(_, cotangent):
    return (jnp.tanh(cotangent) * 2,)


scale.defvjp(lambda x: (scale(x), None), soften)
