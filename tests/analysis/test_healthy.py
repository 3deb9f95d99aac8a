"""A finding that cries wolf is a fault: none of these programs has one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
import pytest
from jax import lax

import jpviz
from tests.analysis.shapes import bf16, f32, i32
from tests.analysis.traced import model
from tests.programs import constructs, learning, models, science

FAULTY = {
    "accidental_upcast",
    "accidental_broadcast",
    "unrolled_python_loop",
    "passthrough_literal_and_unused",
}
X, W = f32(64, 64), f32(64, 64)
HALF = (bf16(32, 64), bf16(64, 64))


def rms_norm(x, gain):
    wide = x.astype(jnp.float32)
    return (x * lax.rsqrt(jnp.mean(wide**2, -1, keepdims=True)) * gain).astype(x.dtype)


def attention(q, k):
    logits = jnp.dot(q, k, preferred_element_type=jnp.float32)
    return jax.nn.softmax(logits).astype(q.dtype) @ k


def rotary(x, w):
    angles = jnp.arange(32)[:, None] * 10_000 ** (-jnp.arange(64) / 64)
    return (x * jnp.cos(angles) + x * jnp.sin(angles)).astype(x.dtype) @ w


def mlp(weights, x):
    for w in weights:
        x = jnp.tanh(x @ w)
    return x


def newton(x):
    for _ in range(20):
        x = x - (x * x - 2) / (2 * x)
    return x


def gaussian_process(x, y):
    kernel = jax.vmap(jax.vmap(lambda a, b: jnp.exp(-jnp.sum((a - b) ** 2)), (None, 0)), (0, None))
    factor = jax.scipy.linalg.cho_factor(kernel(x, x) + jnp.eye(64))
    return y @ jax.scipy.linalg.cho_solve(factor, y)


def last_turn_is_not_needed(x):
    total = 0
    for _ in range(3):
        total += x.sum()
        x = x @ x
    return total


def distances(column, row):
    return jax.jit(lambda a, b: jnp.abs(2 * a - b))(column[:, None], row)


def readouts_in_a_scan(h, w, xs):
    def step(h, x):
        readout = x @ w
        return jnp.tanh(h + x), readout

    h, readouts = lax.scan(step, h, xs)
    return h.sum() + readouts.sum()


def two_heads(x, w):
    hidden = jnp.tanh(x @ w)
    policy = hidden @ w
    extras = {"gram": hidden @ hidden.T}
    return hidden.sum(), policy, extras


def value_only(x, w):
    value, _, _ = two_heads(x, w)
    return value


def penalised(w, x):
    penalty = x @ x
    total = w + penalty
    return total


class Particle(NamedTuple):
    position: jax.Array
    force: jax.Array


HEALTHY = {
    "grad_drops_from_a_scan": (jax.grad(readouts_in_a_scan), (X, W, f32(10, 64, 64))),
    "caller_drops_results": (value_only, (X, W)),
    "caller_drops_results_of_a_jit": (lambda x, w: jax.jit(two_heads)(x, w)[0], (X, W)),
    "jacfwd_drops_the_value": (jax.jacfwd(penalised), (f32(), X)),
    "field_that_is_only_written": (
        lambda p: Particle(p.position + 1, -p.position),
        (Particle(X, X),),
    ),
    "argument_that_a_library_ignores": (
        lambda grads, params: optax.scale(2).update(grads, (), params)[0],
        (W, W),
    ),
    "cast_then_multiply": (lambda x, w: (x @ w).astype(jnp.float32) @ w, HALF),
    "cast_both": (lambda x, w: x.astype("float32") @ jnp.asarray(w, jnp.float32), HALF),
    "cast_then_scale": (lambda x, w, s: (jnp.float32(x) * s) @ w, (*HALF, f32(64))),
    "python_number": (lambda x, w: (x * 0.125) @ w, HALF),
    "wide_norm": (lambda x, w, gain: rms_norm(x, gain) @ w, (*HALF, f32(64))),
    "wide_loss": (lambda x, w, y: jnp.mean((x @ w - y) ** 2), (*HALF, f32(32, 64))),
    "wide_loss_grad": (jax.grad(lambda x, w, y: ((x @ w - y) ** 2).sum()), (*HALF, f32(32, 64))),
    "reductions_of_halves": (lambda x, w: (x - x.mean(0)) / x.std(0) @ w, HALF),
    "wide_logits": (jax.grad(lambda q, k: attention(q, k).sum(), (0, 1)), HALF),
    "rotary": (rotary, HALF),
    "narrow_bias": (lambda x, w, b: (x + b) @ w, (X, W, bf16(64))),
    "jax_attention": (lambda q: jax.nn.dot_product_attention(q, q, q), (bf16(2, 32, 4, 16),)),
    "pairwise": (lambda x: x[:, None] - x[None, :], (f32(4096),)),
    "huge_pairwise": (lambda x: x[:, None] - x[None, :], (f32(40_000),)),
    "pairwise_across_a_call": (distances, (f32(256), f32(256))),
    "pairwise_by_reshape": (lambda x: x.reshape(-1, 1) * x, (f32(256),)),
    "pairwise_by_transpose": (lambda x: x - x.T, (f32(256, 1),)),
    "pairwise_by_vmap": (lambda x: jax.vmap(lambda a: a - x)(x), (f32(256),)),
    "squared_distances": (lambda x: (x**2).sum(1)[:, None] + (x**2).sum(1) - x @ x.T, (X,)),
    "squared_distances_keepdims": (
        lambda x, y: (x**2).sum(1, keepdims=True) + (y**2).sum(1) - 2 * x @ y.T,
        (X, X),
    ),
    "fourier_features": (lambda t, bands: jnp.sin(t * bands), (f32(256, 1), f32(64))),
    "outer_and_one_hot": (lambda x, i: jnp.outer(x, x) * jax.nn.one_hot(i, 64), (f32(64), i32(64))),
    "causal_mask": (lambda x: jnp.where(jnp.arange(64)[:, None] >= jnp.arange(64), x, 0), (X,)),
    "gaussian_process": (jax.grad(gaussian_process), (f32(64, 1), f32(64))),
    "layers": (mlp, ([W] * 48, X)),
    "short_loop": (newton, (f32(4),)),
    "tree_map": (lambda tree: jax.tree.map(lambda a: a * 2 + 1, tree), ([f32(4)] * 120,)),
    "tree_norm": (lambda tree: sum((a * a).sum() for a in tree), ([f32(4)] * 120,)),
    "grad_drops_the_loss": (jax.grad(lambda w, b, x: (x @ w + b).sum()), (W, f32(64), X)),
    "grad_drops_a_constant_term": (jax.grad(lambda w, x: w.sum() + (x @ x).sum()), (W, X)),
    "grad_of_jit": (jax.grad(jax.jit(lambda w, b, x: (x @ w + b).sum())), (W, f32(64), X)),
    "grad_of_remat": (jax.grad(jax.checkpoint(lambda w, b: (w @ w + b).sum())), (W, f32(64))),
    "grad_of_scan": (
        jax.grad(lambda w, b: lax.scan(lambda h, _: (h @ w, None), w, length=3)[0].sum() + b),
        (W, f32()),
    ),
    "per_example_grads": (jax.vmap(jax.grad(lambda x, w: (x @ w).sum()), (0, None)), (X, W)),
    "jacfwd": (
        jax.jacfwd(lambda x, w, b: jnp.tanh(x @ w) @ w + b),
        (f32(256), *[f32(256, 256)] * 2),
    ),
    "hessian": (jax.hessian(lambda x, w: jnp.tanh(x @ w).sum()), (f32(256), f32(256, 256))),
    "vjp": (lambda x, w, g: jax.vjp(lambda x: x @ w, x)[1](g), (X, W, X)),
    "vjp_of_an_update": (lambda x, g: jax.vjp(lambda x: x.at[0].set(1), x)[1](g * x), (X, X)),
    "grad_of_an_update": (jax.grad(lambda x: (x * x).at[0].set(1).sum()), (X,)),
    "last_turn": (last_turn_is_not_needed, (X,)),
    "part_of_a_decomposition": (lambda x: jnp.linalg.svd(x)[0] @ jnp.linalg.qr(x)[0], (X,)),
    "underscore": (lambda x, _key: x, (X, X)),
    "counter_in_a_state": (lambda state: state["w"] * 2, ({"w": W, "step": i32()},)),
    "template": (lambda x: jnp.zeros_like(x), (X,)),
    "optimizer_init": (lambda params: optax.adam(1e-3).init(params), ({"w": W, "b": f32(64)},)),
    "printed_only": (lambda x: jax.debug.print("{}", x @ x), (X,)),
}


def findings_of(fn, args):
    return [(f.kind, f.source, f.message) for f in jpviz.trace(fn)(*args).findings]


def halved(tree):
    def halve(leaf):
        return bf16(*leaf.shape) if getattr(leaf, "dtype", None) == jnp.float32 else leaf

    return jax.tree.map(halve, tree)


@pytest.mark.parametrize("name", HEALTHY)
def test_idioms(name):
    assert findings_of(*HEALTHY[name]) == []


@pytest.mark.once
@pytest.mark.parametrize("name", sorted(constructs.CASES.keys() - FAULTY))
def test_constructs(name):
    assert findings_of(*constructs.CASES[name]()) == []


@pytest.mark.once
@pytest.mark.parametrize("name", models.CASES)
def test_models(name):
    assert model(name)[2].findings == ()


@pytest.mark.once
def test_the_transformer_in_bfloat16():
    for fn, args in (models.linen_transformer(2), models.linen_train_step(2)):
        assert findings_of(fn, halved(args)) == []


@pytest.mark.once
def test_mixed_precision_with_wide_parameters_norms_and_logits():
    import flax.linen as nn

    class Model(nn.Module):
        def setup(self):
            self.head = nn.Dense(512, dtype=jnp.float32)

        @nn.compact
        def __call__(self, ids):
            x = nn.Embed(512, 64, dtype=jnp.bfloat16)(ids)
            for _ in range(2):
                normed = nn.LayerNorm(dtype=jnp.float32)(x)
                x += nn.MultiHeadDotProductAttention(4, dtype=jnp.bfloat16)(normed)
                x += nn.Dense(64, dtype=jnp.bfloat16)(nn.RMSNorm()(x))
            return self.head(x)

    net, ids = Model(), i32(2, 32)
    params = jax.eval_shape(net.init, jax.random.key(0), ids)
    optimizer = optax.chain(optax.clip_by_global_norm(1), optax.adafactor(1e-3))

    def step(params, state, ids):
        grads = jax.grad(lambda params: net.apply(params, ids).mean())(params)
        return optimizer.update(grads, state, params)

    assert findings_of(net.apply, (params, ids)) == []
    assert findings_of(step, (params, jax.eval_shape(optimizer.init, params), ids)) == []


@pytest.mark.once
def test_a_module_with_state_that_this_call_does_not_read():
    from flax import nnx

    net, (images,) = nnx.eval_shape(lambda: models.nnx_resnet(1))
    net.eval()
    assert findings_of(net, (images,)) == []
    assert findings_of(nnx.grad(lambda net, x: net(x).sum()), (net, images)) == []


@pytest.mark.once
def test_a_mask_that_is_broadcast_into_a_flax_scan():
    assert findings_of(*learning.moe_stack(2)) == []


@pytest.mark.once
@pytest.mark.parametrize(
    ("build", "library"),
    [
        (learning.haiku_resnet50_train_step, "haiku"),
        (learning.ppo_update, "gymnax"),
        (learning.kv_cache_decode, "jax"),
        (learning.nnx_llama_train_step, "flax"),
        (science.hamiltonian_chain, "blackjax"),
        (science.curve_fit, "optimistix"),
        (science.molecular_dynamics, "jax"),
    ],
)
def test_programs_of_researchers_lack_at_most_a_donation(build, library):
    pytest.importorskip(library)
    expected = ["donation"] if "train_step" in build.__name__ else []
    assert [kind for kind, _, _ in findings_of(*build())] == expected
