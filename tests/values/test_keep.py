"""Kept values are those that the function returns when it is edited to return them."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax

import jpviz
from jpviz._jax.run.keep import stacking
from tests.programs import constructs
from tests.values.helpers import line_of

W = np.random.default_rng(0).normal(size=(3, 3)).astype(np.float32)
X = np.float32([0.3, -0.7, 1.1])


def assert_same(kept, wanted):
    assert jax.tree.structure(kept) == jax.tree.structure(wanted)
    for ours, theirs in zip(jax.tree.leaves(kept), jax.tree.leaves(wanted)):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


# Each wrapper takes `f(x, nudge) -> (y, hidden)` and gives another. The nudge is added to `hidden`,
# so the gradient by it is the gradient by `hidden`.


def layer(x, nudge):
    hidden = jax.nn.softplus(W @ x) + nudge
    return jnp.sin(hidden) * x, hidden


def scan(f, reverse=False):
    return lambda x, nudges: lax.scan(f, x, nudges, reverse=reverse)


def vmap(f):
    def mapped(x, nudges):
        ys, rows = jax.vmap(f, (1, 0))(jnp.stack([x, -x, x * x], 1), nudges)
        return ys[0] - ys[1] * ys[2], rows

    return mapped


def python_loop(f):
    def repeated(x, nudges):
        rows = []
        for at in range(3):
            x, row = f(x, nudges[at])
            rows.append(row)
        return x, jnp.stack(rows)

    return repeated


def cond(f):
    return lambda x, nudge: lax.cond(W[0, 0] > -9, f, lambda x, nudge: (x, nudge), x, nudge)


STACKING = {"scan": scan, "reverse": lambda f: scan(f, True), "vmap": vmap}
WRAPPERS = {**STACKING, "jit": jax.jit, "checkpoint": jax.checkpoint, "cond": cond}


def check(f, axes, with_gradient):
    def loss(x, nudges):
        y, extra = f(x, nudges)
        return jnp.sum(y**2), extra

    nudges = np.zeros((3,) * (axes + 1), np.float32)
    gradient, hidden = jax.jit(jax.grad(loss, 1, has_aux=True))(X, nudges)
    unedited = lambda x: loss(x, nudges)[0]  # noqa: E731
    kept = jpviz.run(jax.grad(unedited) if with_gradient else unedited, keep="hidden")(X).kept
    assert_same(kept, {"hidden": hidden} | ({"∂hidden": gradient} if with_gradient else {}))


@settings(max_examples=6)
@given(st.lists(st.sampled_from(sorted(WRAPPERS)), min_size=1, max_size=3), st.booleans())
def test_values_and_gradients_in_random_programs(names, with_gradient):
    f = layer
    for name in names:
        f = WRAPPERS[name](f)
    check(f, sum(name in STACKING for name in names), with_gradient)


@pytest.mark.once
@pytest.mark.parametrize("f", [vmap(python_loop(layer)), python_loop(scan(layer))])
def test_a_python_loop_is_stacked_too(f):
    check(f, 2, True)


def dense(w, x):
    return jnp.tanh(x @ w)


def network(w, x):
    h = dense(w, x)
    h = h * 2
    parts = {"low": h[:1], "high": h[1:]}
    out = dense(w[:2, :2], parts["high"])
    return out.sum() + parts["low"][0]


@pytest.mark.once
def test_variables_functions_lines_and_patterns():
    first, line = dense(W, X), line_of(network, "h = dense")
    second = dense(W[:2, :2], 2 * first[1:])
    patterns = ["h", "parts", "parts['low']", "dense", "dense#2", "network/o?t", line, "w"]
    program = jpviz.run(network, keep=patterns)(W, X)
    wanted = {
        "h": 2 * first,
        "parts": {"low": 2 * first[:1], "high": 2 * first[1:]},
        "parts['low']": 2 * first[:1],
        "dense": [first, second],
        "dense#2": second,
        "out": second,
        line: first,
        "w": W,
        "dense/w": [W, W[:2, :2]],
    }
    assert_same(program.kept, wanted)
    assert program == jpviz.run(network)(W, X) and sys.gettrace() is None


@pytest.mark.once
def test_a_module_and_its_gradient():
    from flax import linen as nn

    class Net(nn.Module):
        @nn.compact
        def __call__(self, x):
            x = nn.Dense(4)(x)
            return nn.Dense(2, name="head")(jnp.tanh(x))

    params = Net().init(jax.random.key(0), X)
    loss = lambda params: jnp.sum(Net().apply(params, X) ** 2)  # noqa: E731
    program = jpviz.run(jax.jit(jax.grad(loss)), keep=["Dense_0", "head"])(params)
    seen = Net().apply(params, X, capture_intermediates=True)[1]["intermediates"]
    for name in ("Dense_0", "head"):
        assert_same(program.kept[name], seen[name]["__call__"][0])
    assert_same(program.kept["∂Dense_0"], jax.grad(loss)(params)["params"]["Dense_0"]["bias"])


@pytest.mark.usefixtures("either_way")
def test_a_while_loop_with_a_print_runs_once(capsys):
    def halve(x):
        jax.debug.print("{}", x)
        half = x / 2
        return half

    program = jpviz.run(lambda x: lax.while_loop(lambda x: x > 1, halve, x), keep="half")(8.0)
    assert program.kept["half"].tolist() == [4, 2, 1]
    assert capsys.readouterr().out.split() == ["8.0", "4.0", "2.0"]


@pytest.mark.once
def test_each_device_has_a_row():
    def local(x):
        doubled = x * 2
        return lax.psum(doubled, "data")

    spec = jax.sharding.PartitionSpec("data")
    f = constructs.shard_map(local, mesh=constructs.mesh_2x4(), in_specs=spec, out_specs=spec)
    kept = jpviz.run(f, keep="doubled")(np.arange(4.0)).kept["doubled"]
    assert kept.shape == (8, 2) and kept[[0, -1]].tolist() == [[0, 2], [4, 6]]


@pytest.mark.once
def test_an_unknown_name_and_too_much_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="keep='hiden' matches no array; did you mean 'hidden'"):
        jpviz.run(layer, keep="hiden")(X, X)
    with pytest.raises(ValueError, match=r"at least 11\.2 GiB \(hidden\), and its limit is 1\.0"):
        jpviz.run(lambda x: lax.fori_loop(0, 10**9, lambda _, x: layer(x, 0)[0], x), keep="hidden")(
            X
        )
    monkeypatch.setattr(stacking, "MOST_BYTES", 100)
    endless = lambda x: lax.while_loop(lambda _: True, lambda x: layer(x, 0)[0], x)  # noqa: E731
    with pytest.raises(ValueError, match="its limit is 100 B"):
        jpviz.run(endless, keep="hidden")(X)


def test_marking_a_function_that_jax_has_cached_leaves_no_trace():
    @jax.jit
    def noisy(x):
        jax.debug.callback(lambda: None)
        return layer(x, 0)[0]

    wanted = noisy(X)
    assert not jpviz.run(lambda x: noisy(x), keep="hidden")(X).findings
    assert "keep" not in str(jax.make_jaxpr(noisy)(X)) and (noisy(X) == wanted).all()
