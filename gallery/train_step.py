"""A language model's train step

Forward runs down, backward runs up beside it, and the optimiser follows. No weight is allocated.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

import jpviz


class Block(nn.Module):
    @nn.compact
    def __call__(self, x):
        mask = nn.make_causal_mask(x[..., 0])
        x = x + nn.MultiHeadAttention(12, name="attention")(nn.RMSNorm()(x), mask=mask)
        hidden = nn.gelu(nn.Dense(3072, name="up")(nn.RMSNorm()(x)))
        return x + nn.Dense(768, name="down")(hidden)


class GPT(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        x = nn.Embed(50_257, 768, name="embed")(tokens)
        for _ in range(12):
            x = Block()(x)
        x = nn.RMSNorm(name="norm")(x)
        return nn.Dense(50_257, name="head")(x)


model, optimizer = GPT(), optax.adamw(3e-4)
cross_entropy = optax.softmax_cross_entropy_with_integer_labels


def loss_fn(params, tokens, targets):
    logits = model.apply(params, tokens)
    return cross_entropy(logits, targets).mean()


def train_step(params, opt_state, tokens, targets):
    loss, grads = jax.value_and_grad(loss_fn)(params, tokens, targets)
    updates, opt_state = optimizer.update(grads, opt_state, params)
    params = optax.apply_updates(params, updates)
    return params, opt_state, loss


tokens = jax.ShapeDtypeStruct((8, 1024), jnp.int32)
params = jax.eval_shape(model.init, jax.random.key(0), tokens)
opt_state = jax.eval_shape(optimizer.init, params)

graph = jpviz.draw(train_step)(params, opt_state, tokens, tokens)
