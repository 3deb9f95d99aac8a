"""Summaries agree with NumPy, and branches and trips with a count in plain Python."""

import contextlib
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jpviz
from jpviz._jax import run as values
from jpviz._jax.run import host, summaries
from tests.programs import constructs
from tests.values.helpers import figures_in, notes_of, overlay

DATA = np.random.default_rng(0).normal(1, 3, (8, 5)).astype(np.float32)
DATA[1, 2] = DATA[6, 0] = np.nan
DATA[3, 3], DATA[7, 1], DATA[7, 2] = np.inf, -np.inf, np.inf


def by_numpy(array):
    array = np.asarray(array, np.float64)
    finite = array[np.isfinite(array)]
    figures = {"min": finite.min(), "max": finite.max(), "mean": finite.mean()}
    counts = {"NaN": np.isnan(array).sum(), "Inf": np.isinf(array).sum()}
    return pytest.approx(figures | {k: count for k, count in counts.items() if count}, rel=1e-3)


def square(x):
    return x * x


def with_own_derivative(decorator):
    function = decorator(square)
    if decorator is jax.custom_jvp:
        function.defjvp(lambda x, dx: (square(*x), *dx))
    else:
        function.defvjp(lambda x: (square(x), None), lambda _, dy: (dy,))
    return function


AROUND = {
    "jit": lambda: jax.jit(square),
    "scan": lambda: lambda x: lax.map(square, x),
    "while": lambda: (
        lambda x: lax.while_loop(lambda s: s[0], lambda s: (False, square(s[1])), (True, x))
    ),
    "cond": lambda: lambda x: lax.cond(x[0, 0] > 0, square, jnp.cos, x),
    "checkpoint": lambda: jax.checkpoint(square),
    "custom_jvp": lambda: with_own_derivative(jax.custom_jvp),
    "custom_vjp": lambda: with_own_derivative(jax.custom_vjp),
    "vmap": lambda: jax.vmap(square),
}


@pytest.mark.parametrize("name", AROUND)
def test_a_value_is_summarised_inside_every_construct(name):
    (note,) = notes_of(jpviz.run(AROUND[name]())(DATA), "mul")
    assert figures_in(note.text) == by_numpy(DATA * DATA)


@pytest.mark.once
@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16, jnp.float32])
@pytest.mark.parametrize("on_device", [False, True])
def test_any_float_is_summarised_on_the_host_or_on_its_device(dtype, on_device, monkeypatch):
    monkeypatch.setattr(summaries, "LARGE", 0 if on_device else DATA.size)
    monkeypatch.setattr(host, "SMALL", 0)
    x = jax.device_put(DATA.astype(dtype))
    note = overlay(jpviz.run(lambda x: None)(x)).notes["in0"]
    assert figures_in(note.text) == by_numpy(x) and note.badge == "2 NaN, 3 Inf"


@pytest.mark.parametrize(
    ("value", "text", "badge"),
    [
        (np.float32(1 / 3), "= 0.33333334", "= 0.3333"),
        (np.int32(2**31 - 1), "= 2147483647", "= 2147483647"),
        (np.array([3, -4, 7], np.int8), "min -4, max 7, mean 2", "-4 … 7"),
        (np.array([True, False, True]), "2 of 3 true", "2 of 3 true"),
        (np.complex64([3 + 4j, 1]), "magnitude min 1, max 5, mean 3", "magnitude 1 … 5"),
        (np.zeros(4, np.float32), "all 0", "all 0"),
        (np.zeros(0, np.float32), "f32[0]", ""),
    ],
)
def test_scalars_are_given_in_full_and_other_types_in_their_own_terms(value, text, badge):
    note = overlay(jpviz.run(lambda x: x)(value)).notes["in0"]
    assert note.text.endswith(text) and note.badge == badge


@pytest.mark.once
def test_branches_and_trips_are_counted():
    fn, (starts,) = constructs.cond_in_while_in_scan()
    parities = []
    for n in starts.tolist():
        parities.append([])
        while n != 1:
            parities[-1].append(n % 2)
            n = 3 * n + 1 if n % 2 else n // 2
    trips, odd = list(map(len, parities)), sum(map(sum, parities))
    program = jpviz.run(fn)(starts)
    (loop,), (branch,) = notes_of(program, "while"), notes_of(program, "cond")
    assert loop.badge == f"{min(trips)} to {max(trips)} trips, {sum(trips)} in all"
    assert branch.badge == f"took false ×{odd}, true ×{sum(trips) - odd}"


def test_a_branch_that_is_not_taken_has_no_values():
    fn, args = constructs.switch()
    program = jpviz.run(fn)(*args)
    assert notes_of(program, "cond")[0].badge == "took case 2" and not notes_of(program, "sin")


@pytest.mark.once
def test_a_long_loop_is_summarised_and_reports_progress(monkeypatch):
    @contextlib.contextmanager
    def progress(label, total):
        yield lambda amount=1: steps.append(amount / total)

    steps = []
    monkeypatch.setattr(values, "progress", progress)
    xs = np.resize(DATA, 4000)
    (note,) = notes_of(jpviz.run(lambda xs: lax.map(square, xs) + 1)(xs), "mul")
    assert figures_in(note.text) == by_numpy(xs * xs) and "ran 4,000 times" in note.text
    assert sum(steps) == pytest.approx(1) and max(steps) < 0.02


def test_a_closed_group_shows_the_value_that_it_hands_on(tmp_path):
    def power(x):
        return jnp.sum((x + 1) ** 2)

    def pair(x):
        return x + 1, x + 2

    def loss(x):
        return power(jnp.multiply(*pair(x)))

    program = jpviz.run(jax.jit(jax.value_and_grad(loss)))(jnp.array([0.0, 1.0]))
    program.save(tmp_path / "run.json")
    for each in (program, jpviz.load(tmp_path / "run.json")):
        paired, powered = (line for line in str(each).splitlines() if re.search("[├└] p", line))
        assert "power" in powered and powered.endswith(f"= {3**2 + 7**2}")
        assert paired.endswith("2 operations")


def test_a_call_under_grad_shows_its_result_and_not_its_residuals():
    program = jpviz.run(jax.grad(lambda x: jnp.triu(x).sum()))(jnp.full((2, 2), 3.0))
    forward = next(line for line in str(program).splitlines() if "jnp.triu" in line)
    assert forward.endswith("0 … 3")
