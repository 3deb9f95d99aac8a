"""What changed

One block of twelve has a new activation.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

import jpviz


class Block(nn.Module):
    activation: object

    @nn.compact
    def __call__(self, x):
        hidden = self.activation(nn.Dense(256)(nn.LayerNorm()(x)))
        return x + nn.Dense(64)(hidden)


class Model(nn.Module):
    activations: tuple

    @nn.compact
    def __call__(self, x):
        for activation in self.activations:
            x = Block(activation)(x)
        return x


def traced(activations):
    model, x = Model(tuple(activations)), jnp.ones((32, 64))
    return jpviz.trace(model.apply)(jax.eval_shape(model.init, jax.random.key(0), x), x)


before = traced([nn.gelu] * 12)
after = traced([nn.gelu] * 5 + [nn.relu] + [nn.gelu] * 6)
graph = jpviz.diff(before, after).draw()
