"""`jpviz.watch`, against JAX's own log."""

import functools
import gc
import inspect
import random
import re
import threading
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jpviz import watch
from tests.diff.calls import Options, logged, pair_of_calls

V = np.ones(4, "f4")


def here(offset=0):
    return f"test_watch.py:{inspect.currentframe().f_back.f_lineno + offset}"


def causes(log):
    return sorted(re.sub(r" \([\d.]+ \w+\)", "", finding.message) for finding in log.findings)


def test_counts_equal_those_of_jaxs_log():
    def loss(x):
        return jnp.tanh(jax.jit(lambda x: x * 3)(x)).sum()

    with logged() as counts, watch() as log:
        f = jax.jit(loss)
        for size in (3, 3, 5):
            f(jnp.arange(size * 1.0) + size)
        jax.grad(f)(V), jax.vmap(f)(V), jax.eval_shape(loss, V)
        f.lower(V[:1]).compile()
        jax.pmap(loss)(V[:2])
    assert (log.traces, log.compiles) == (counts["traces"], counts["compiles"])
    assert log.compiles > 6 and all(row["seconds"] >= 0 for row in log.table())
    f(V[:2])
    assert log.compiles == counts["compiles"]


def test_each_cause_is_one_finding_at_the_callers_line():
    @functools.partial(jax.jit, static_argnames="options")
    def step(x, count, options):
        return x * options.value, count + jnp.int32(1)

    with watch() as log:
        count = 0
        for size in (4, 4, 4, 3, 2):
            _, count = step(V[:size], count, Options(1))
        step(V, count, Options(2))
        step(V.astype("i4"), count, Options(2))
    assert causes(log) == [
        "step was compiled 2 more times because x changed shape, f32[4] → f32[3]",
        "step was compiled again because count changed weak type, weak i32[] → i32[]",
        "step was compiled again because static options.value changed, 1 → 2",
        "step was compiled again because x changed dtype, f32[4] → i32[4]",
    ]
    loop, static, dtype = here(-9), here(-8), here(-7)
    assert sorted(f.source for f in log.findings) == [loop, loop, static, dtype]
    assert all(f.kind == "recompile" and f.remedy for f in log.findings)
    assert {(r["source"], r["compiles"]) for r in log.table() if r["name"] == "step"} == {
        (loop, 4), (static, 1), (dtype, 1),
    }  # fmt: skip
    assert str(log).startswith("6 compiles and ") and "│ step(V, count, Options(2))" in str(log)


def test_arguments_that_change_together_are_one_cause():
    f = jax.jit(lambda batch, y: batch["a"] + batch["b"] + y)
    with watch() as log:
        for size in (4, 3, 2):
            f({"a": V[:size], "b": V[:size]}, V[:size])
    assert causes(log) == [
        "lambda was compiled 2 more times because batch['a'] changed shape, f32[4] → f32[3], "
        "and y changed shape, f32[4] → f32[3] (and 1 more)"
    ]


@pytest.mark.parametrize("seed", range(2))
def test_every_recompile_of_random_calls_has_a_cause(seed):
    rng = random.Random(seed)
    for _ in range(12):
        f = jax.jit(lambda x, y, config: (jax.tree.map(jnp.sin, x), -y), static_argnames="config")
        first, second = pair_of_calls(rng)
        with watch() as log:
            f(*first[0], **first[1]), f(*second[0], **second[1])
        assert bool(log.findings) == (log.compiles == 2)
        assert all("because" in finding.message for finding in log.findings)


def test_functions_made_anew_in_a_loop():
    def scaled(x, factor):
        return x * factor

    class Model:
        def __call__(self, x):
            return -x

    with watch() as log:
        for _ in range(3):
            jax.jit(Model())(V)
            jax.jit(lambda x: x + 1)(V)
            jax.jit(functools.partial(scaled, factor=2))(V)
            lax.scan(lambda c, _: (c * 2, None), V, length=2)
    assert causes(log) == [
        "Model was compiled 2 more times because it is a new function",
        "lambda was compiled 2 more times because it is a new function",
        "scaled was compiled 2 more times because it is a new function",
        "scan was compiled 2 more times because it ran outside jit, with a new body",
    ]


def test_what_is_compiled_once_is_no_finding():
    def make(sign):
        return jax.jit(lambda x: jnp.sum(x * sign))

    def square(x):
        return jnp.sum(x * x)

    with watch() as log:
        for size in range(11, 14):
            jax.jit(square)(V), jnp.ones(size).sum()
        plus, minus = make(1), make(-1)
        plus(V)
        minus(V)
        jax.grad(plus)(V), jax.vmap(plus)(V), jax.jit(jax.grad(square))(V)
    assert log.findings == ()
    (eager,) = (r for r in log.table() if r["kind"] == "eager" and r["source"] == here(-6))
    assert eager["compiles"] >= 6 and "reduce_sum" in eager["name"]


def test_shapes_are_seen_under_vmap_and_ahead_of_time():
    f = jax.jit(lambda x: x * 5)
    with watch() as log:
        for size in (2, 3):
            jax.vmap(f, axis_name="lane")(V[:size])
            f.lower(V[: size + 1]).compile()
    assert causes(log) == [
        "lambda was compiled again because x changed shape, f32[2] → f32[3]",
        "lambda was compiled again because x changed shape, f32[3] → f32[4]",
    ]


def test_a_recompile_of_equal_calls_says_where_to_look():
    f = jax.jit(lambda x: x + 2)
    with watch() as log:
        for _ in range(2):
            f(V), f.clear_cache()
    assert causes(log) == ["lambda was compiled again although its arguments were alike"]


def test_the_jits_of_libraries_name_the_users_arguments():
    eqx, nnx = pytest.importorskip("equinox"), pytest.importorskip("flax.nnx")
    dropout = nnx.Dropout(0.5, rngs=nnx.Rngs(0))

    @eqx.filter_jit
    def scale(x, factor):
        return x * factor

    @nnx.jit
    def apply(layer, x):
        return layer(x)

    with watch() as log:
        scale(V, 1), scale(V, 2)
        apply(dropout, V), dropout.eval(), apply(dropout, V)
    assert causes(log) == [
        "apply was compiled again because static layer.deterministic changed, False → True",
        "scale was compiled again because static factor changed, 1 → 2",
    ]


def test_it_sees_other_threads_survives_errors_and_keeps_no_array():
    class Awkward:
        def __repr__(self):
            raise RuntimeError

    table = jnp.arange(4.0)
    alive = weakref.ref(table)
    f = jax.jit(lambda x, config, table=table: x * table, static_argnums=1)
    with pytest.raises(TypeError), watch() as log:
        thread = threading.Thread(target=f, args=(V, Awkward()))
        thread.start(), thread.join()
        f(V[:3], Awkward())
    assert log.compiles == 1
    del f, table, thread
    jax.clear_caches(), gc.collect()
    assert alive() is None


@pytest.mark.once
def test_the_page_holds_each_program_and_diff_and_the_viewer_once(tmp_path):
    f = jax.jit(lambda x, name: x + 1, static_argnums=1)
    with watch() as log:
        f(V, "</script><b>"), f(V, "$plain"), f(V[:2], "$plain")
    log.save(tmp_path / "log.html"), log.save(tmp_path / "log.txt", source=False)
    page = (tmp_path / "log.html").read_text()
    assert re.findall(r"<button data-page=.*?>(.*?)<", page) == [
        "Program", "Program", "Diff from #1", "Program", "Diff from #2",
    ]  # fmt: skip
    assert "<b>" not in page and page.count("data-engine") <= 2
    assert "f(V[:2]" not in (tmp_path / "log.txt").read_text()
    with pytest.raises(ValueError, match=r"end its name with \.html or \.txt"):
        log.save(tmp_path / "log.png")
