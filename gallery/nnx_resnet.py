"""A figure for slides

A Flax NNX ResNet, with `theme="dark"` and `direction="right"`.
"""

import jax.numpy as jnp
from flax import nnx

import jpviz


class Residual(nnx.Module):
    def __init__(self, rngs):
        self.conv = nnx.Conv(16, 16, (3, 3), rngs=rngs)
        self.norm = nnx.BatchNorm(16, rngs=rngs)

    def __call__(self, x):
        return x + nnx.relu(self.norm(self.conv(x)))


class ResNet(nnx.Module):
    def __init__(self, rngs):
        self.stem = nnx.Conv(3, 16, (3, 3), rngs=rngs)
        self.blocks = nnx.Sequential(*(Residual(rngs) for _ in range(8)))
        self.head = nnx.Linear(16, 10, rngs=rngs)

    def __call__(self, images):
        x = self.blocks(self.stem(images))
        logits = self.head(x.mean((1, 2)))
        return logits


model = nnx.eval_shape(lambda: ResNet(nnx.Rngs(0)))
images = jnp.ones((2, 16, 16, 3))
graph = jpviz.draw(model, theme="dark", direction="right", depth=0)(images)
