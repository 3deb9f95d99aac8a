"""The first NaN

`jpviz.run` names the statement and the iteration.
"""

import jax
import jax.numpy as jnp

import jpviz


def utility(budget, costs):
    def spend(left, cost):
        left = left - cost
        return left, jnp.log(left)

    _, gains = jax.lax.scan(spend, budget, costs)
    return gains.sum()


graph = jpviz.run(utility)(jnp.float32(3.5), jnp.ones(6)).draw()
