"""A U-Net

Skip connections cross the U.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

import jpviz


class Down(nn.Module):
    features: int

    @nn.compact
    def __call__(self, x):
        return nn.relu(nn.Conv(self.features, (3, 3), strides=2)(x))


class Up(nn.Module):
    features: int

    @nn.compact
    def __call__(self, x, skip):
        x = jnp.concatenate([x, skip], -1)
        return nn.relu(nn.ConvTranspose(self.features, (3, 3), (2, 2))(x))


class UNet(nn.Module):
    @nn.compact
    def __call__(self, image):
        x, skips = image, []
        for features in (32, 64, 128, 256):
            x = Down(features)(x)
            skips.append(x)
        x = nn.Conv(256, (3, 3), name="bottleneck")(x)
        for features in (128, 64, 32, 16):
            x = Up(features)(x, skips.pop())
        mask = nn.Conv(1, (1, 1), name="head")(x)
        return mask


model, image = UNet(), jax.ShapeDtypeStruct((8, 256, 256, 3), jnp.float32)
graph = jpviz.draw(model.apply)(jax.eval_shape(model.init, jax.random.key(0), image), image)
