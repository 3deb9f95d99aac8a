"""A run computes what the function computes, and changes nothing."""

import gc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings

import jpviz
from jpviz._jax.run import eager
from tests import random_programs
from tests.programs import constructs
from tests.values.helpers import faults, overlay, result_of, run_and_compare

RUNNABLE = [name for name in constructs.CASES if name != "breakpoint_in_jit"]


@pytest.mark.parametrize("name", RUNNABLE)
def test_every_construct_gives_the_result_of_the_plain_call(name):
    fn, args = constructs.CASES[name]()
    program = run_and_compare(fn, *args)
    assert bool(faults(program)) == name.startswith("nan_")


@settings(max_examples=5)
@given(random_programs.programs(2))
def test_random_programs_give_the_result_of_the_plain_call(program):
    fn, args = program
    assert not faults(run_and_compare(fn, *args, oracle=jax.jit(fn)))


@pytest.mark.once
def test_compiled_loops_give_the_same_results_and_summaries(monkeypatch):
    fn = random_programs.build(("vmap", ("while_", "swap", "swap"), "swap"))
    args = jnp.array([0.3, -0.7, 1.1]), jnp.array([0.9, 0.2, 0.6])
    stepped = overlay(jpviz.run(fn)(*args)).notes
    monkeypatch.setattr(eager, "MOST_TRIPS", -1)
    compiled = overlay(run_and_compare(fn, *args)).notes
    assert {at: n.badge for at, n in compiled.items()} == {at: n.badge for at, n in stepped.items()}


def test_donated_arguments_and_settings_survive():
    x = jnp.array([-1.0, 4.0])
    with jax.debug_nans(True):
        program = jpviz.run(jax.jit(jnp.sqrt, donate_argnums=0))(x)
        assert jax.config.jax_debug_nans
    assert faults(program) and x.tolist() == [-1, 4]


def test_arrays_are_dropped_as_soon_as_they_are_dead():
    def alive():
        return sum(array.shape == (70_001,) for array in jax.live_arrays())

    def chain(x):
        for _ in range(30):
            x = jnp.sin(x)
        jax.debug.callback(lambda _: seen.append(alive()), x[0])
        return x

    seen, x = [], jnp.ones(70_001)
    program = jpviz.run(chain)(x)
    gc.collect()
    assert seen[0] <= 3 and alive() == 1 and overlay(program).notes


def test_a_saved_run_loads_equal(tmp_path):
    fn, args = constructs.nan_only_in_the_gradient()
    program = jpviz.run(fn)(*args)
    program.save(tmp_path / "run.json")
    assert jpviz.load(tmp_path / "run.json") == program


def test_a_ready_made_jaxpr_runs_on_arguments_that_fit():
    jaxpr = jax.make_jaxpr(jnp.sqrt)(jnp.ones(2))
    assert faults(jpviz.run(jaxpr)(np.float32([-1, 4])))
    with pytest.raises(TypeError, match="takes 1 arrays, but run was given 0"):
        jpviz.run(jaxpr)()
    with pytest.raises(TypeError, match=r"takes float32\[2\].*given float32\[3\]"):
        jpviz.run(jaxpr)(np.ones(3, np.float32))


def test_arguments_without_values_are_refused():
    run = jpviz.run(lambda x: x)
    with pytest.raises(TypeError, match="x is a ShapeDtypeStruct"):
        run(jax.ShapeDtypeStruct((2,), jnp.float32))
    with pytest.raises(TypeError, match="x is being traced"):
        jax.jit(run)(1.0)
    with pytest.raises(TypeError, match="closes over one that is being traced"):
        jax.jit(lambda x: jpviz.run(lambda: x * 2)())(1.0)
    gone = jnp.ones(2)
    gone.delete()
    with pytest.raises(ValueError, match="x has been deleted"):
        run(gone)


@pytest.mark.usefixtures("compiled_loops")
def test_compiled_code_works_on_a_mesh_with_explicit_axes():
    def logs(x):
        log = constructs.shard_map(jnp.log, mesh=mesh, in_specs=spec, out_specs=spec)
        return jax.lax.fori_loop(0, 3, lambda _, x: log(x), x)

    mesh = jax.make_mesh((8,), ("data",), axis_types=(jax.sharding.AxisType.Explicit,))
    sharding = jax.NamedSharding(mesh, spec := jax.sharding.PartitionSpec("data"))
    program = run_and_compare(jax.jit(logs), jax.device_put(np.ones(8, np.float32), sharding))
    assert "in the 2nd iteration, on device 0: log(0) = -Inf" in faults(program)[0].message


def test_small_arrays_are_rearranged_and_rounded_as_by_xla():
    def shuffle(x, tiny):
        turned = jax.lax.reshape(x, (4, 6), (2, 0, 1)).T[:, None].squeeze(1)
        wide = jax.lax.broadcast_in_dim(turned[:, :1], (6, 2, 5), (0, 2))
        return turned, wide.astype(jnp.bfloat16) ** 2, jnp.log(tiny * tiny), x[:0] + 1

    run_and_compare(shuffle, constructs.ramp(2, 3, 4), np.full(2, 1e-20, np.float32), rtol=0)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("impl", ["threefry2x32", pytest.param("rbg", marks=pytest.mark.once)])
def test_keys_pass_through_loops_selects_and_constants(impl):
    other = jax.random.key(1, impl=impl)

    def draws(key):
        def step(key, pair):
            key = jnp.where(jax.random.bernoulli(pair[0]), jax.random.fold_in(key, 1), other)
            return key, (pair[1], jax.random.bits(key))

        return jax.lax.scan(step, key, jax.random.split(key, (4, 2))[::-1])

    def words(leaf):
        return (leaf if leaf.dtype == np.uint32 else jax.random.key_data(leaf)).tolist()

    key = jax.random.key(0, impl=impl)
    assert jax.tree.map(words, result_of(draws, key)[0]) == jax.tree.map(words, draws(key))
