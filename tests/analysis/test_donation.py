import warnings

import jax
import jax.numpy as jnp
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jpviz
from tests.analysis.shapes import bf16, f32, i32

BIG = f32(2048, 2048)


def donations(fn, *args):
    return [finding for finding in jpviz.trace(fn)(*args).findings if finding.kind == "donation"]


def nudge(weights, images):
    return weights - 0.1 * jnp.tanh(images / 255.0).mean(0)


def test_a_donation_that_cannot_be_used_saves_nothing_and_is_a_finding():
    args = f32(1024), f32(4096, 1024)
    plain, donating = jax.jit(nudge), jax.jit(nudge, donate_argnames="images")
    assert jpviz.trace(donating)(*args).peak_bytes == jpviz.trace(plain)(*args).peak_bytes
    (finding,) = donations(jax.jit(nudge, donate_argnums=(0, 1)), *args)
    assert "donation of images" in finding.message
    assert finding.source == f"test_donation.py:{nudge.__code__.co_firstlineno}"


def test_a_donation_inside_another_jit_saves_nothing():
    inner = jax.jit(jnp.sin, donate_argnums=0)
    assert jpviz.trace(jax.jit(lambda x: inner(x)))(f32(256)).peak_bytes == 2 * 1024


RESHAPED = [(2, 3), (2, 2)] if jax.__version_info__ >= (0, 10) else []
"""An older JAX pairs only arrays of one shape."""
SHAPES = st.lists(st.sampled_from([(6,), (4,), *RESHAPED]), min_size=1, max_size=3)


@settings(max_examples=12)
@given(SHAPES, SHAPES)
def test_jax_warns_of_exactly_the_donations_that_are_findings(given_shapes, returned_shapes):
    def fn(arrays):
        total = sum(array.sum() for array in arrays)
        return [jnp.full(shape, total + at) for at, shape in enumerate(returned_shapes)]

    jitted, arrays = jax.jit(fn, donate_argnums=0), [f32(*shape) for shape in given_shapes]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        jitted.lower(arrays)
    assert bool(donations(jitted, arrays)) == any("not usable" in str(w.message) for w in caught)


ADAM = optax.adamw(1e-3)
PARAMS = {"w": BIG, "b": f32(2048)}
STATE = jax.eval_shape(ADAM.init, PARAMS)


def loss(params, x):
    return jnp.sum(jnp.tanh(x @ params["w"] + params["b"]))


def train_step(params, opt_state, x):
    updates, opt_state = ADAM.update(jax.grad(loss)(params, x), opt_state, params)
    return opt_state, optax.apply_updates(params, updates)


@pytest.mark.parametrize(
    ("donated", "says"),
    [((), "params and opt_state come back"), ((0,), "opt_state comes back"), ((0, 1), None)],
)
def test_state_that_comes_back_updated_should_be_donated(donated, says):
    args = PARAMS, STATE, f32(8, 2048)
    found = donations(jax.jit(train_step, donate_argnums=donated), *args)
    assert [says in finding.message for finding in found] == ([True] if says else [])
    for finding in found:
        assert f"{48 - 16 * len(donated)}.0 MiB" in finding.message


def test_a_cache_that_is_written_in_a_loop_should_be_donated():
    def fill(keys, row):
        return jax.lax.fori_loop(0, 4, lambda at, keys: keys.at[at].set(row), keys)

    (finding,) = donations(jax.jit(fill), BIG, f32(2048))
    assert "donate_argnames='keys'" in finding.remedy


QUIET = {
    "not_jitted": (train_step, (PARAMS, STATE, f32(8, 2048))),
    "small_state": (jax.jit(lambda state: state + 1), (f32(64, 64),)),
    "gradients": (jax.jit(jax.grad(lambda p: (p["w"] ** 2 + p["w"] * p["b"]).sum())), (PARAMS,)),
    "updates": (jax.jit(lambda p, g: ADAM.update(g, ADAM.init(p), p)[0]), (PARAMS, PARAMS)),
    "residual_block": (jax.jit(lambda x, w: x + jnp.tanh(x @ w)), (BIG, BIG)),
    "positions": (jax.jit(lambda params, x: x + params["w"]), (PARAMS, BIG)),
    "cast": (jax.jit(lambda p: jax.tree.map(jnp.float32, p)), ([bf16(2048, 2048)] * 2,)),
    "passed_through": (jax.jit(lambda p, step: (p, step + 1)), (PARAMS, i32())),
    "jaxs_own_jit": (lambda state, x: jnp.where(x > 0, state, 0), (BIG, BIG)),
    "needed_afterwards": (lambda state: (jax.jit(lambda s: s + 1)(state), state.sum()), (BIG,)),
}


@pytest.mark.parametrize("name", QUIET)
def test_what_is_not_large_state_in_a_jit_needs_no_donation(name):
    fn, args = QUIET[name]
    assert donations(fn, *args) == []


@pytest.mark.once
def test_equinox_donates_all_and_keeps_quiet_about_the_rest():
    import equinox as eqx

    assert donations(eqx.filter_jit(nudge, donate="all"), f32(1024), f32(4096, 1024)) == []


@pytest.mark.once
@pytest.mark.parametrize("is_split", [True, False])
def test_nnx_variables_that_come_back_updated_should_be_donated(is_split):
    from flax import nnx

    def build():
        return nnx.Sequential(nnx.Linear(2048, 2048, use_bias=False, rngs=nnx.Rngs(0)))

    model = nnx.eval_shape(build)
    definition, state = nnx.split(model)
    params = state if is_split else model

    def loss(params, x):
        return (nnx.merge(definition, params) if is_split else params)(x).sum()

    def step(params, opt_state, x):
        updates, opt_state = ADAM.update(jax.grad(loss)(params, x), opt_state, params)
        return optax.apply_updates(params, updates), opt_state

    (finding,) = donations(jax.jit(step), params, jax.eval_shape(ADAM.init, params), f32(8, 2048))
    assert "params and opt_state come back" in finding.message and "48.0 MiB" in finding.message


def test_state_that_comes_back_in_another_container_should_be_donated():
    def decode(cache, row):
        return cache["k"].at[0].set(row), cache["v"].at[0].set(row)

    def step(params, opt_state, x):
        return jax.tree.leaves(train_step(params, opt_state, x))

    (finding,) = donations(jax.jit(decode), {"k": BIG, "v": BIG}, f32(2048))
    assert "cache comes back" in finding.message and "32.0 MiB" in finding.message
    (finding,) = donations(jax.jit(step), PARAMS, STATE, f32(8, 2048))
    assert "params and opt_state come back" in finding.message and "48.0 MiB" in finding.message
