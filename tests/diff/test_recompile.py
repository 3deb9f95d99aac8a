"""The verdict on recompiling is checked against JAX itself."""

import dataclasses
import functools
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import jpviz
from tests.diff.calls import Layer, logged, pair_of_calls
from tests.diff.helpers import overlay_of, rows


def ones(size, dtype=np.float32):
    return np.ones(size, dtype)


def call(*args, **kwargs):
    return args, kwargs


V = ones(8)
CALLS = {
    "values": (call(V), call(V * 2), None),
    "Python numbers": (call(1.0), call(2.0), None),
    "equal statics": (call(V, (1, 2)), call(V, (1, 2)), None),
    "shape": (call(V), call(ones(16)), "x changed shape, f32[8] → f32[16]"),
    "dtype": (call(V), call(ones(8, np.int32)), "x changed dtype, f32[8] → i32[8]"),
    "weak type": (call(1.0), call(np.float32(1)), "x changed weak type, weak f32[] → f32[]"),
    "leaf": (call({"a": V}), call({"a": ones(2)}), "x['a'] changed shape, f32[8] → f32[2]"),
    "static": (call(V, "train"), call(V, "eval"), "static mode changed, 'train' → 'eval'"),
    "static's type": (call(V, 1), call(V, 1.0), "static mode changed, 1 → 1.0"),
    "new key": (call({"a": V}), call({"a": V, "b": V}), "x['b'] is new"),
    "shorter list": (call([V, V]), call([V]), "x[1] is gone"),
    "None": (call([V, None]), call([V, V]), "x[1] changed kind, None → f32[8]"),
    "container": (call([V, V]), call((V, V)), "x changed structure, list → tuple"),
    "static field": (
        call(Layer(V, "sum")),
        call(Layer(V, "max")),
        "static x.mode changed, 'sum' → 'max'",
    ),
    "keyword": (call(V), call(x=V), "x is passed differently, by position → by keyword"),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_verdict_agrees_with_jax_and_names_the_argument(name):
    *calls, reason = CALLS[name]
    traces = []

    def f(x, mode=None):
        traces.append(mode)
        return sum(jnp.sum(leaf) for leaf in jax.tree.leaves(x))

    jitted = jax.jit(f, static_argnames="mode")
    for args, kwargs in calls:
        jitted.trace(*args, **kwargs)
    assert len(traces) == (2 if reason else 1)

    summary = overlay_of(*(jpviz.trace(jitted)(*a, **k) for a, k in calls)).summary
    if reason:
        assert summary.startswith(f"JAX would recompile because {reason}")
        assert "more)" not in summary
    else:
        assert summary == "no change; JAX would not recompile for these arguments"


def summary_of(function, first, second, **options):
    traced = jpviz.trace(function, **options)
    return overlay_of(traced(*first), traced(*second)).summary


class Config:
    """Compared by identity."""


def test_a_new_static_object_recompiles_and_a_saved_one_may(tmp_path):
    traced = jpviz.trace(lambda x, config: x + 1, static_argnames="config")
    config = Config()
    first, same, other = (traced(V, one) for one in (config, config, Config()))
    assert overlay_of(first, same).summary.endswith("would not recompile for these arguments")
    assert "because static config is a new object" in overlay_of(first, other).summary
    first.save(tmp_path / "first.json")
    saved = jpviz.load(tmp_path / "first.json")
    assert saved == first == other
    assert overlay_of(saved, other).summary.endswith("unless config is a new or unequal object")


def test_a_new_optimiser_in_a_train_state_recompiles():
    optax = pytest.importorskip("optax")
    train_state = pytest.importorskip("flax.training.train_state")
    step = jax.jit(lambda state: state.apply_gradients(grads=state.params))
    first, second = (
        train_state.TrainState.create(apply_fn=None, params={"w": V}, tx=optax.sgd(0.1))
        for _ in range(2)
    )
    assert "because static state.tx.init is a new object" in summary_of(step, [first], [second])
    assert "would not recompile" in summary_of(step, [first], [first.replace(step=5)])


def test_a_changed_config_is_named_by_its_field():
    fields = [(f"option_{n}", int, 128) for n in range(32)]
    fields.insert(16, ("dropout", float, 0.1))
    Large = dataclasses.make_dataclass("Large", fields, frozen=True)
    scale = jax.jit(lambda x, config: x * config.option_0, static_argnames="config")
    assert summary_of(scale, [V, Large()], [V, Large(dropout=0.2)]) == (
        "JAX would recompile because static config.dropout changed, 0.1 → 0.2; no operation changed"
    )


def test_a_function_that_is_made_anew_recompiles():
    first, second = (jpviz.trace(lambda x: x + 1)(V) for _ in range(2))
    assert overlay_of(first, second).summary.endswith("only because it is a new function")


def test_a_setting_recompiles():
    traced = jpviz.trace(jnp.sin)
    first = traced(V)
    with jax.numpy_rank_promotion("raise"):
        summary = overlay_of(first, traced(V)).summary
    assert "because jax_numpy_rank_promotion changed, allow → raise;" in summary
    with jax.debug_key_reuse(True):
        assert "because one of JAX's settings" in overlay_of(first, traced(V)).summary


def test_a_class_with_its_own_equality_gets_no_flat_verdict():
    class Settings:
        def __init__(self, name, secret):
            self.name, self._secret = name, secret

        def __eq__(self, other):
            return self._secret == other._secret

        def __hash__(self):
            return 0

    f = jax.jit(lambda x, settings: x, static_argnums=1)
    renamed = summary_of(f, [V, Settings("a", 1)], [V, Settings("b", 1)])
    assert "settings.name changed, 'a' → 'b', unless its class's __eq__" in renamed
    assert "unless settings is" in summary_of(f, [V, Settings("a", 1)], [V, Settings("a", 2)])


def test_a_bool_is_traced_under_jit_and_may_be_elsewhere():
    def choose(x, flag):
        return jnp.where(flag, x, -x)

    assert "unless it is traced" in summary_of(choose, [V, True], [V, False])
    assert "would recompile" not in summary_of(jax.jit(choose), [V, True], [V, False])


def test_a_committed_array_recompiles_unless_it_is_unused():
    committed = jax.device_put(V, jax.devices()[0])
    summary = summary_of(jax.jit(lambda x: x * 2), [V], [committed])
    assert summary.startswith("JAX would recompile because x changed devices, uncommitted → cpu:0;")
    assert "unless" in summary_of(jax.jit(lambda x, y: y), [V, V], [committed, V])


def test_in_shardings_can_make_two_placements_one():
    committed = jax.device_put(V, jax.devices()[0])
    f = jax.jit(lambda x: x * 2, in_shardings=committed.sharding)
    f(V)
    with logged() as counts:
        f(committed)
    assert not counts["compiles"]
    assert "unless in_shardings" in summary_of(f, [V], [committed])


def test_a_traced_number_is_mentioned_but_changes_nothing():
    traced = jpviz.trace(lambda x, rate: x * rate)
    overlay = overlay_of(traced(V, 0.1), traced(V, 0.01))
    assert overlay.summary.startswith("no change; JAX would not recompile")
    assert rows(overlay, "Arguments") == [("rate", "value", "0.1 → 0.01, which is traced")]


def test_programs_of_the_first_release_are_compared_by_their_structures():
    graph = jpviz.trace(lambda x: x[0])([V])._graph._replace(call=None)
    first, second = (
        jpviz.Program(graph._replace(structures=(pair,))) for pair in (("x", "[*]"), ("x=", "(*,)"))
    )
    assert rows(overlay_of(first, second), "Arguments") == [
        ("x", "structure", "[*] → (*,)"),
        ("x", "passing", "by position → by keyword"),
    ]


def test_ready_made_jaxprs_say_what_they_assume():
    first, second = (jpviz.trace(jax.make_jaxpr(jnp.sin)(V))() for _ in range(2))
    assert "not recompile for these arguments, unless" in overlay_of(first, second).summary


@pytest.mark.parametrize("seed", range(4))
def test_verdicts_on_random_pairs_of_calls_agree_with_jaxs_own_counts(seed):
    rng, verdicts = random.Random(seed), set()
    for _ in range(15):
        first, second = pair_of_calls(rng)

        @functools.partial(jax.jit, static_argnames="config")
        def f(x, y, config):
            return jax.tree.map(jnp.sin, x), -y

        f(*first[0], **first[1])
        with logged() as counts:
            f(*second[0], **second[1])
        summary = overlay_of(*(jpviz.trace(f)(*a, **k) for a, k in (first, second))).summary
        verdicts.add(bool(counts["compiles"]))
        if counts["compiles"]:
            assert summary.startswith("JAX would recompile because"), (first, second)
        else:
            assert summary.endswith("would not recompile for these arguments"), (first, second)
    assert verdicts == {True, False}


def test_another_sharding_recompiles():
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:2]), ("i",))
    first, second = (
        jpviz.trace(jnp.sin)(jax.device_put(ones((4, 4)), NamedSharding(mesh, spec)))
        for spec in (P("i"), P(None, "i"))
    )
    assert "x changed sharding, f32[4@i,4] → f32[4,4@i]" in overlay_of(first, second).summary


def test_every_differing_argument_is_listed():
    trace = jpviz.trace(lambda x, y, z: (x, y, z))
    overlay = overlay_of(trace(V, V, V), trace(ones(2), V, ones(8, np.int32)))
    assert "(and 1 more)" in overlay.summary
    assert rows(overlay, "Arguments") == [
        ("x", "shape", "f32[8] → f32[2]"),
        ("z", "dtype", "f32[8] → i32[8]"),
    ]


def test_two_functions_get_no_verdict():
    first = jpviz.trace(lambda x: x + 1)(V)
    second = jpviz.trace(lambda x: x + 1)(ones(2))
    assert "recompile" not in overlay_of(first, second).summary
