"""Real runs. A busy machine stretches any kernel, so these compare only very unequal work."""

import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import jpviz
from jpviz._api import sampling
from tests.profile.helpers import op_at, rows, seconds_by, time_of
from tests.programs import models

SQUARE = np.full((192, 192), 0.001, np.float32)


def mix(x, rounds):
    for _ in range(rounds):
        x = jnp.tanh(x @ x)
    return x


def first(x):
    return mix(x, 2)


def second(x):
    return mix(x, 20)


def third(x):
    return mix(x, 2)


def three(x):
    return third(second(first(x)))


@pytest.fixture(scope="module")
def program():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "_ALLOWANCE", 100)  # All five samples, however busy the machine.
        return jpviz.profile(three)(SQUARE)


def test_ten_times_the_work_ranks_first(program):
    seconds = seconds_by(program, "function")
    assert seconds["second"] > 0.5 * program.totals["seconds"] > seconds["first"]


def test_lines_are_ranked(program):
    slowest = next(iter(seconds_by(program, "line")))
    assert slowest.endswith(f"test_profile.py:{mix.__code__.co_firstlineno + 2}")


def test_the_stages_are_apart(program):
    stages = {row["Stage"]: row for row in rows(time_of(program), "Stages")}
    assert list(stages)[:3] == ["trace", "compile", "run"]
    assert stages["run"]["Detail"].startswith("median of 5 runs without the profiler, ")
    number, unit = stages["run"]["Detail"].split(", ")[1].split()
    rate = float(number) * {"M": 1e6, "G": 1e9, "T": 1e12}[unit[0]]
    by_hand = 24 * (2 * 192**3 + 192**2)
    assert rate * program._graph.profile.run_seconds == pytest.approx(by_hand, rel=0.02)


@pytest.mark.once
def test_every_view_shows_the_time(program, tmp_path):
    assert "%" in program.draw(color_by="time").to_string()
    assert "By function" in str(program)
    program.save(tmp_path / "three.json")
    assert jpviz.load(tmp_path / "three.json") == program


def check_sums(program):
    overlay, graph = time_of(program), program._graph
    whole = program.totals["seconds"]
    assert 0 < whole <= graph.profile.run_seconds * (1 + 1e-9)
    for by in ("line", "primitive"):
        assert sum(seconds_by(program, by).values()) == pytest.approx(whole)
    placed = sum(overlay.amounts.get(str(at), 0) for at in range(len(graph.root.ops)))
    assert placed + overlay.unplaced == pytest.approx(whole)
    for place, amount in overlay.amounts.items():
        owner = place.rsplit(".", 2)[0]
        assert 0 < amount <= overlay.amounts[owner] * (1 + 1e-9)


def test_the_parts_sum_to_the_whole(program):
    check_sums(program)


@pytest.mark.once
def test_a_train_step_is_placed_on_groups():
    function, args = models.linen_train_step(1)
    program = jpviz.profile(function)(*args)
    check_sums(program)
    assert time_of(program).unplaced <= 0.1 * program.totals["seconds"]
    assert seconds_by(program, "function")["loss_fn"] > 0.2 * program.totals["seconds"]
    assert "Transformer/Block_0/FeedForward_0" in seconds_by(program, "module")


def filled(tree):
    """Arrays for shapes, since compiling a model's initialisers takes longer than profiling it."""

    def array(leaf):
        if not isinstance(leaf, jax.ShapeDtypeStruct):
            return leaf
        if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            return jax.random.key(0)
        return jax.device_put(np.ones(leaf.shape, leaf.dtype))

    return jax.tree.map(array, tree)


@pytest.mark.once
@pytest.mark.parametrize(
    ("name", "size", "group"),
    [("equinox_mlp_grad", (2,), "layers[1]"), ("diffrax_solve", (), "pendulum")],
)
def test_models(name, size, group):
    import equinox as eqx

    function, args = eqx.filter_eval_shape(models.CASES[name], *size)
    program = jpviz.profile(function, runs=2)(*filled(args))
    check_sums(program)
    timed = [*seconds_by(program, "module"), *seconds_by(program, "function")]
    assert any(name.endswith(group) for name in timed)


@pytest.mark.once
def test_an_nnx_module_is_left_as_it_was():
    from flax import nnx

    def state():
        return [str(leaf) for leaf in jax.tree.leaves(nnx.state(module))]

    module, args = filled(nnx.eval_shape(lambda: models.nnx_resnet(1)))
    before = state()
    check_sums(jpviz.profile(module, runs=2)(*args))
    assert state() == before


def test_a_loop_holds_its_body_and_only_the_branch_that_ran_has_time():
    def function(x, flag):
        x = jax.lax.scan(lambda c, _: (jnp.tanh(c @ c), None), x, length=30)[0]
        return jax.lax.cond(flag, lambda x: x @ x.T, lambda x: jnp.sin(x @ x), x)

    program = jpviz.profile(function, runs=2)(SQUARE, np.True_)
    amounts, cond = time_of(program).amounts, len(program._graph.root.ops) - 1
    assert amounts["0"] >= amounts["0.0.0"] + amounts["0.0.1"] - 1e-12
    assert {place.split(".")[1] for place in amounts if place.startswith(f"{cond}.")} == {"1"}


def test_donated_arguments_survive():
    step = jax.jit(lambda x, key: (x + 1, jax.random.fold_in(key, 1)), donate_argnums=(0, 1))
    x, key = jnp.arange(4.0), jax.random.key(7)
    assert time_of(jpviz.profile(step, runs=3)(x, key)).amounts
    assert x.tolist() == [0, 1, 2, 3]
    assert jax.random.key_data(key).tolist() == [0, 7]


@pytest.mark.skipif(not hasattr(jax, "new_ref"), reason="this JAX has no Refs")
def test_refs_keep_their_contents():
    given, held = jax.new_ref(jnp.zeros(2)), jax.new_ref(jnp.zeros(2))

    def bump(ref):
        ref[...] += 1
        held[...] += 1

    for function in (bump, jax.jit(bump)):
        jpviz.profile(function, runs=1)(given)
        assert given[...].tolist() == held[...].tolist() == [0, 0]


def test_effects_fire_in_the_warm_up_and_in_each_run():
    seen = []
    jpviz.profile(lambda x: jax.debug.callback(lambda x: seen.append(int(x)), x), runs=4)(3)
    assert seen == [3] * 5


def test_a_sharded_program_puts_its_collective_on_the_product():
    mesh = Mesh(np.array(jax.devices()[:2]), ("d",))
    left = jax.device_put(SQUARE, NamedSharding(mesh, P(None, "d")))
    program = jpviz.profile(lambda a, b, unused: jnp.sin(a) @ b, runs=2)(left, SQUARE, SQUARE)
    overlay = time_of(program)
    check_sums(program)
    assert "all-reduce" in overlay.notes["1"].text
    assert rows(overlay, "Stages")[1]["Detail"] == "for 2 × cpu"


@pytest.mark.once
def test_a_long_loop_is_recorded_in_part_and_scaled_up(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_KERNELS", 20)
    seen = []

    def step(x, _):
        jax.debug.callback(lambda: seen.append(time.sleep(0.01)))
        return jnp.sin(x), None

    overlay = time_of(jpviz.profile(lambda x: jax.lax.scan(step, x, length=60), runs=1)(1.0))
    assert "estimated from the start of a call" in overlay.summary
    assert overlay.amounts["0.0.0"] >= 0.5  # 60 sleeps, of which a third at most were recorded.
    assert len(seen) == 120


def test_shapes_alone_are_refused():
    with pytest.raises(TypeError, match="x is a ShapeDtypeStruct, which has no values"):
        jpviz.profile(three)(jax.ShapeDtypeStruct((2, 2), "float32"))


def test_tracers_are_refused():
    with pytest.raises(TypeError, match="x is a tracer"):
        jax.eval_shape(jpviz.profile(first), SQUARE)


def test_a_closed_over_tracer_is_refused():
    with pytest.raises(TypeError, match="closes over a tracer"):
        jax.grad(lambda scale: jpviz.profile(lambda x: x * scale)(SQUARE))(2.0)


def test_real_arrays_are_profiled_even_while_something_else_is_traced():
    found = []
    jax.make_jaxpr(lambda: found.append(jpviz.profile(first, runs=1)(SQUARE)))()
    assert found[0].totals["seconds"] > 0


@pytest.mark.parametrize("mode", [jax.debug_nans, jax.debug_infs, jax.disable_jit])
def test_debugging_modes_are_set_aside_and_put_back(mode):
    def function(x):
        return jax.lax.scan(lambda c, _: (jnp.log(-c) @ c, 1 / (c - c)), x, length=3)

    with mode(True):
        before = dict(jax.config.values)
        program = jpviz.profile(function, runs=1)(SQUARE)
        assert dict(jax.config.values) == before
    assert "dot_general" in seconds_by(program, "primitive")
    assert [op.primitive for op in program._graph.root.ops] == ["scan"]


def test_the_profiler_s_own_cost_is_not_charged_to_small_kernels():
    def function(key, w):
        def step(key, _):
            key, draw = jax.random.split(key)
            return key, jax.random.normal(draw, (256,))

        return jax.lax.scan(step, key, length=200)[1], w @ w

    program = jpviz.profile(function, runs=4)(jax.random.key(0), jnp.ones((512, 512)))
    check_sums(program)
    assert "dot_general" in seconds_by(program, "primitive")


def test_a_jaxpr_needs_its_arguments():
    jaxpr = jax.make_jaxpr(jax.lax.sin)(SQUARE)
    with pytest.raises(TypeError, match="needs 1 argument"):
        jpviz.profile(jaxpr)()
    assert list(time_of(jpviz.profile(jaxpr, runs=1)(SQUARE)).amounts) == ["0"]


def test_a_running_profiler_is_left_running(tmp_path):
    with jax.profiler.trace(tmp_path), pytest.raises(RuntimeError, match="already running"):
        jpviz.profile(jax.lax.sin)(1.0)
    assert list(tmp_path.rglob("*.xplane.pb"))


def test_the_profiler_is_stopped_when_a_run_fails():
    calls = []

    def fail_later(x):
        calls.append(x)
        if len(calls) > 1:
            raise ValueError("second call")
        return x

    def function(x):
        return jax.pure_callback(fail_later, jax.typeof(x), x)

    with pytest.raises(Exception, match="second call"):
        jpviz.profile(function)(np.float32(1))
    with pytest.raises(RuntimeError, match="No profile started"):
        jax.profiler.stop_trace()


def test_a_rewritten_convolution_goes_to_its_equation_and_not_to_what_uses_it():
    def loss(kernel, images):
        layout = ("NHWC", "HWIO", "NHWC")
        return (
            jax.lax.conv_general_dilated(images, kernel, (1, 1), "SAME", None, None, layout) ** 3
        ).sum()

    def step(kernel, images):
        return jax.jit(jnp.square)(jax.jit(jax.grad(loss))(kernel, images))

    program = jpviz.profile(step)(jnp.ones((3, 3, 4, 8)), jnp.ones((8, 64, 64, 4)))
    kernels = [row for row in rows(time_of(program), "By kernel") if "conv" in row["Kernel"]]
    heaviest = kernels[:2]
    assert [op_at(program._graph, row["place"]).primitive for row in heaviest] == [
        "conv_general_dilated"
    ] * 2
    assert heaviest[0]["place"] != heaviest[1]["place"]
