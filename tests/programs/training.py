"""Train steps in the versions that people choose between: checkpointed, donated and sharded.

`VERSIONS[name](devices)` returns `(fn, args)`. The arguments are shapes on those devices, which
may be real or compile-only; a sharded version takes four.
"""

import functools
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tests.programs import learning, models
from tests.programs.learning import spec


def _placed(tree, sharding_of):
    def place(leaf):
        if not hasattr(leaf, "shape"):
            return leaf
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding_of(leaf.shape))

    return jax.tree.map(place, tree)


def _on_one(devices, tree):
    whole = NamedSharding(Mesh(np.array(devices[:1]), ("data",)), PartitionSpec())
    return _placed(tree, lambda shape: whole)


def _split(devices, tree, axis_of):
    """Each array split four ways along `axis_of(shape)`, or replicated where that is None."""
    mesh = Mesh(np.array(devices[:4]), ("data",))

    def sharding_of(shape):
        axis = axis_of(shape)
        return NamedSharding(
            mesh, PartitionSpec(*([] if axis is None else [None] * axis + ["data"]))
        )

    return _placed(tree, sharding_of)


def _longest_axis(shape):
    return int(np.argmax(shape)) if len(shape) > 1 else None


def _laid_out(devices, state, batch, layout):
    if layout == "one":
        return _on_one(devices, (*state, *batch))
    state = _split(devices, state, _longest_axis if layout == "full" else lambda shape: None)
    return (*state, *_split(devices, batch, lambda shape: 0))


def _trained(loss, params, batch, devices, donate=False, layout="one", optimizer=None):
    optimizer = optimizer or optax.adamw(1e-3)

    def train_step(params, opt_state, *batch):
        value, grads = jax.value_and_grad(loss)(params, *batch)
        updates, opt_state = optimizer.update(grads, opt_state, params)
        return optax.apply_updates(params, updates), opt_state, value

    args = _laid_out(devices, (params, jax.eval_shape(optimizer.init, params)), batch, layout)
    results = (*jax.tree.map(lambda leaf: leaf.sharding, args[:2]), None)
    return jax.jit(train_step, donate_argnums=(0, 1) if donate else (), out_shardings=results), args


def adam_update(devices, donate=False):
    adam = optax.adam(1e-3)

    def update(params, state, grads):
        updates, state = adam.update(grads, state)
        return optax.apply_updates(params, updates), state

    params = [spec(1024, 1024)] * 16
    args = _on_one(devices, (params, jax.eval_shape(adam.init, params), params))
    return jax.jit(update, donate_argnums=(0, 1) if donate else ()), args


def gpt(devices, remat=False, **options):
    """Four layers in a Python loop, with no library."""
    width, heads, vocabulary = 1024, 8, 8192

    def norm(x, gain):
        centred = x - x.mean(-1, keepdims=True)
        return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * gain

    def block(weights, x):
        qkv = norm(x, weights["gain1"]) @ weights["qkv"]
        q, k, v = (part.reshape(*x.shape[:2], heads, -1) for part in jnp.split(qkv, 3, -1))
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5
        attention = jax.nn.softmax(jnp.where(jnp.tri(x.shape[1], dtype=bool), scores, -1e9))
        x = x + jnp.einsum("bhqk,bkhd->bqhd", attention, v).reshape(x.shape) @ weights["out"]
        hidden = jax.nn.gelu(norm(x, weights["gain2"]) @ weights["up"])
        return x + hidden @ weights["down"]

    layer = jax.checkpoint(block) if remat else block

    def loss(params, tokens, targets):
        x = params["embedding"][tokens]
        for weights in params["blocks"]:
            x = layer(weights, x)
        logits = x @ params["embedding"].T
        return optax.softmax_cross_entropy_with_integer_labels(logits, targets).mean()

    weights = {
        "gain1": spec(width),
        "qkv": spec(width, 3 * width),
        "out": spec(width, width),
        "gain2": spec(width),
        "up": spec(width, 4 * width),
        "down": spec(4 * width, width),
    }
    params = {"embedding": spec(vocabulary, width), "blocks": [weights] * 4}
    return _trained(loss, params, [spec(16, 512, dtype=jnp.int32)] * 2, devices, **options)


def mlp(devices, remat=False, **options):
    def layer(x, weights):
        return x + jax.nn.silu(x @ weights["up"] + weights["bias"]) @ weights["down"], None

    def loss(params, x, y):
        x, _ = lax.scan(jax.checkpoint(layer) if remat else layer, x, params)
        return jnp.mean((x - y) ** 2)

    params = {"up": spec(8, 1024, 4096), "bias": spec(8, 4096), "down": spec(8, 4096, 1024)}
    return _trained(loss, params, [spec(8192, 1024)] * 2, devices, **options)


def lstm(devices):
    def loss(params, xs, y):
        def cell(state, x):
            h, c = state
            i, f, g, o = jnp.split(x @ params["in"] + h @ params["back"] + params["bias"], 4, -1)
            c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
            h = jax.nn.sigmoid(o) * jnp.tanh(c)
            return (h, c), h

        _, hs = lax.scan(cell, (jnp.zeros((128, 512)),) * 2, xs)
        return jnp.mean((hs @ params["out"] - y) ** 2)

    params = {
        "in": spec(64, 2048),
        "back": spec(512, 2048),
        "bias": spec(2048),
        "out": spec(512, 8),
    }
    return _trained(loss, params, [spec(200, 128, 64), spec(200, 128, 8)], devices)


def autoencoder(devices):
    def convolve(x, kernel, stride=1):
        axes = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, kernel, (stride,) * 2, "SAME", dimension_numbers=axes)

    def loss(params, images):
        x = images
        for kernel in params["down"]:
            x = jax.nn.relu(convolve(x, kernel, 2))
        for kernel in params["up"]:
            x = jax.nn.leaky_relu(convolve(x.repeat(2, 1).repeat(2, 2), kernel))
        return jnp.abs(x - images).mean()

    widths = [(8, 64), (64, 128), (128, 256)]
    params = {
        "down": [spec(3, 3, *pair) for pair in widths],
        "up": [spec(3, 3, *pair[::-1]) for pair in widths[::-1]],
    }
    momentum = optax.sgd(0.1, momentum=0.9)
    return _trained(loss, params, [spec(64, 128, 128, 8)], devices, optimizer=momentum)


def pooled_convolutions(devices):
    def loss(kernels, x):
        for kernel in kernels:
            x = jax.nn.relu(lax.conv(x, kernel, (1, 1), "SAME"))
            x = lax.reduce_window(x, 0.0, lax.add, (1, 1, 2, 2), (1, 1, 2, 2), "VALID") / 4
        return jnp.mean(x**2)

    return _trained(loss, [spec(32, 8, 3, 3), spec(64, 32, 3, 3)], [spec(512, 8, 32, 32)], devices)


def vocabulary_parallel(devices):
    """The weights are split along the vocabulary, and every device has the whole batch."""

    def loss(params, tokens):
        logits = params["table"][tokens] @ params["head"]
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens).mean()

    params = {"table": spec(32768, 256), "head": spec(256, 32768)}
    args = _split(devices, (params, spec(4096, dtype=jnp.int32)), _longest_axis)
    return jax.jit(jax.grad(loss)), args


def wide_mlp(devices, **options):
    """Its weights are far larger than its activations."""

    def loss(weights, x):
        for matrix in weights:
            x = jax.nn.relu(x @ matrix)
        return jnp.mean(x**2)

    return _trained(loss, [spec(4096, 4096)] * 6, [spec(256, 4096)], devices, **options)


def attention(devices):
    attend = jax.jit(lambda q: jax.nn.dot_product_attention(q, q, q, is_causal=True))
    return attend, _on_one(devices, (spec(4, 2048, 8, 64),))


def moe(devices):
    apply, (params, tokens) = learning.moe_stack()

    def loss(params, tokens):
        logits, balance = apply(params, tokens)
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens).mean() + balance

    return _trained(loss, params, [tokens], devices, donate=True)


def ragged_experts(devices):
    def loss(params, x, sizes):
        hidden = jax.nn.gelu(lax.ragged_dot(x, params["up"], sizes))
        return jnp.sum(lax.ragged_dot(hidden, params["down"], sizes) ** 2)

    params = {"up": spec(8, 512, 2048), "down": spec(8, 2048, 512)}
    return _trained(loss, params, [spec(8192, 512), spec(8, dtype=jnp.int32)], devices)


def ragged_product(devices):
    args = spec(4096, 256), spec(16, 256, 1024), spec(16, dtype=jnp.int32)
    return jax.jit(lax.ragged_dot), _on_one(devices, args)


def scaled_product(devices):
    values = [spec(1, rows, 4096, dtype=jnp.float8_e4m3fn) for rows in (512, 4096)]
    scales = [spec(1, rows, 128, dtype=jnp.float8_e8m0fnu) for rows in (512, 4096)]
    return jax.jit(jax.nn.scaled_matmul), _on_one(devices, (*values, *scales))


def spectral_filter(devices):
    filtered = jax.jit(lambda x: jnp.fft.irfft2(jnp.fft.rfft2(x) ** 2))
    return filtered, _on_one(devices, (spec(64, 256, 256),))


def llama(devices, remat=True, donate=False, layout="one"):
    from flax import nnx

    step, (model, optimizer, tokens) = learning.nnx_llama_train_step()

    def train_step(model, optimizer, tokens):
        with mock.patch.object(nnx, "remat", nnx.remat if remat else lambda layer: layer):
            return step.__wrapped__(model, optimizer, tokens)

    args = _laid_out(devices, (model, optimizer), (tokens,), layout)
    return nnx.jit(train_step, donate_argnums=(0, 1) if donate else ()), args


def _sample(build, devices, donate=()):
    fn, args = build()
    return jax.jit(fn.__wrapped__, donate_argnums=donate) if donate else fn, _on_one(devices, args)


def _inference(build, devices):
    fn, args = build()
    return jax.jit(fn), _on_one(devices, args)


_version = functools.partial
VERSIONS = {
    "adam_update": adam_update,
    "adam_update, donated": _version(adam_update, donate=True),
    "mlp": mlp,
    "mlp, remat": _version(mlp, remat=True),
    "mlp, donated": _version(mlp, donate=True),
    "mlp, fully sharded": _version(mlp, layout="full"),
    "nnx_llama_train_step": llama,
    "nnx_llama_train_step, no remat": _version(llama, remat=False),
    "gpt": gpt,
    "gpt, remat": _version(gpt, remat=True),
    "linen_train_step": _version(_sample, models.linen_train_step),
    "ppo_update": _version(_sample, learning.ppo_update),
    "haiku_resnet50_train_step": _version(_sample, learning.haiku_resnet50_train_step),
    "hf_bert_train_step": _version(_sample, learning.hf_bert_train_step),
    "nnx_llama_train_step, donated": _version(llama, donate=True),
    "gpt, fully sharded": _version(gpt, layout="full"),
    "gpt, data parallel": _version(gpt, layout="data"),
    "nnx_llama_train_step, fully sharded": _version(llama, layout="full"),
    "gpt, donated": _version(gpt, donate=True),
    "wide_mlp": wide_mlp,
    "wide_mlp, donated": _version(wide_mlp, donate=True),
    "wide_mlp, fully sharded": _version(wide_mlp, layout="full"),
    "wide_mlp, donated with adafactor": _version(
        wide_mlp, donate=True, optimizer=optax.adafactor(0.1)
    ),
    "attention": attention,
    "lstm": lstm,
    "autoencoder": autoencoder,
    "pooled_convolutions": pooled_convolutions,
    "vocabulary_parallel": vocabulary_parallel,
    "moe": moe,
    "ragged_experts": ragged_experts,
    "ragged_product": ragged_product,
    "scaled_product": scaled_product,
    "spectral_filter": spectral_filter,
    "kv_cache_decode": _version(_sample, learning.kv_cache_decode),
    "hf_gpt2": _version(_inference, learning.hf_gpt2),
    "linen_train_step, donated": _version(_sample, models.linen_train_step, donate=(0, 1)),
    "hf_bert_train_step, donated": _version(_sample, learning.hf_bert_train_step, donate=(0,)),
}
