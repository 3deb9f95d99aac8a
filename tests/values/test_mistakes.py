"""Silent mistakes and the causes of NaN, each beside correct programs that look like it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jpviz
from tests.values.helpers import fault, line_of, overlay

ROW = np.arange(6, dtype=np.float32)
TABLE = np.arange(32, dtype=np.float32).reshape(8, 4)
PAST = np.array([1, 11, 3])


def found(kind, fn, *args):
    return [finding for finding in jpviz.run(fn)(*args).findings if finding.kind == kind]


def shifted(row, masked):
    def step(total, at):
        ahead = row[at + 1]
        return total + (jnp.where(at < 5, ahead, 0) if masked else ahead), None

    return lax.scan(step, 0.0, jnp.arange(6))[0]


@pytest.mark.parametrize(
    ("fn", "told"),
    [
        (lambda table: table[PAST], "11 is out of bounds for axis 0 of table f32[8,4]"),
        (lambda table: table[PAST[1]], "it was clamped to 7"),
        (lambda table: jax.vmap(lambda at: table[at])(PAST), "it was clamped to 7"),
        (lambda table: table[:, -PAST], "Index -11 is out of bounds for axis 1"),
        (lambda table: jnp.take(table, PAST, 0), "table f32[8,4], which has size 8: the lookup"),
        (lambda table: table.at[PAST].add(1), "the update was dropped"),
        (lambda table: lax.dynamic_slice_in_dim(table, 6, 3), "A slice of 3 from index 6"),
        (lambda table: jax.ops.segment_sum(table[:3], PAST, 4), "the update was dropped"),
        (lambda table: jnp.where(PAST > 1, table[PAST, 0], 0), "Index 11"),
        (jax.grad(lambda table: table[PAST].sum()), "Index 11"),
    ],
)
def test_an_index_out_of_bounds(fn, told):
    (finding,) = found("out_of_bounds", fn, TABLE)
    assert told in finding.message and finding.source.startswith("test_mistakes.py:")


@pytest.mark.parametrize(
    "fn",
    [
        lambda table: table[np.array([-1, -8, 7])],
        lambda table: jnp.take(table, PAST, 0, mode="clip"),
        lambda table: table.at[PAST].get(mode="fill", fill_value=0),
        lambda table: table.at[PAST].set(0, mode="drop"),
        lambda table: jnp.where(PAST < 8, table[PAST].sum(1), 0).mean(),
        lambda table: (table[PAST] * (PAST < 8)[:, None]).T @ table[:3],
        jax.grad(lambda table: jnp.where(PAST < 8, table[PAST, 0] ** 2, 0).sum()),
        lambda table: jnp.where(PAST < 8, jnp.take(table, PAST, 0).take(0, 1), 0),
        lambda table: jax.ops.segment_sum(table[:3], np.array([0, -1, 1]), 2),
        lambda table: jnp.nonzero(table > 3, size=2),
        lambda table: jnp.repeat(table[0], PAST[0], total_repeat_length=2),
        lambda table: jax.vmap(
            lambda n: lax.fori_loop(0, n, lambda at, total: total + table[at, 0], 0.0)
        )(np.array([8, 2, 9]) % 9),
    ],
)
def test_an_index_that_is_meant_or_masked(fn):
    assert not found("out_of_bounds", fn, TABLE)


@pytest.mark.usefixtures("either_way")
def test_an_index_out_of_bounds_in_a_loop():
    (finding,) = found("out_of_bounds", lambda row: shifted(row, False), ROW)
    assert finding.source == line_of(shifted, "row[at + 1]") and "Index 6" in finding.message
    assert not found("out_of_bounds", lambda row: shifted(row, True), ROW)


def iterate(update, trips, start=1.0):
    def step(size, at):
        size = update(size, at)
        return size, None

    return lambda: lax.scan(step, jnp.asarray(start), jnp.arange(trips, dtype=jnp.float32))[0]


def diffuse(heat, _):
    return heat + 0.6 * (jnp.roll(heat, 1) - 2 * heat + jnp.roll(heat, -1))


@pytest.mark.once
@pytest.mark.usefixtures("either_way")
def test_a_carry_that_blows_up_has_a_finding_and_a_plot():
    program = jpviz.run(iterate(lambda x, at: jnp.cos(at) - 1.8 * x, 100))()
    (finding,) = program.findings
    assert finding.kind == "blow_up" and finding.message.startswith("size grows 1.8 times")
    sizes = [1.0]
    for at in range(100):
        sizes.append(np.cos(at) - 1.8 * sizes[-1])
    ((curve,),) = [plot.curves for plot in overlay(program).plots]
    assert len(curve.points) > 60 and "Carries of the scan" in str(program)
    assert [p.y for p in curve.points] == pytest.approx(
        [abs(sizes[p.x]) for p in curve.points], 1e-3
    )


@pytest.mark.once
@pytest.mark.parametrize(
    ("fn", "blows_up"),
    [
        (iterate(diffuse, 120, np.sin(np.linspace(0, 2 * np.pi, 32, endpoint=False))), True),
        (iterate(lambda x, _: x * 1.02, 2000), True),
        (iterate(lambda x, _: x * x + 1, 8), True),
        (iterate(lambda x, _: x * 3, 3000), True),
        (iterate(lambda x, _: x + 1e6, 200), False),
        (iterate(lambda x, at: x + at**4, 1000), False),
        (iterate(lambda x, _: x * 1.05, 100, 1e4), False),
        (iterate(lambda x, _: x + x * (1 - x), 200, 1e-30), False),
        (iterate(lambda x, _: jnp.minimum(x * 2, 1e9), 100), False),
        (iterate(lambda x, at: jnp.where(at == 19, 1e20, x), 20), False),
        (lambda: 1 / lax.fori_loop(1, 21, lambda n, factorial: factorial * n, 1.0), False),
        (lambda: lax.while_loop(lambda x: x < 1e12, lambda x: x * 2, 1.0), False),
    ],
)
def test_only_steady_growth_without_a_bound_is_a_blow_up(fn, blows_up):
    assert bool(found("blow_up", fn)) == blows_up


def exponential(x):
    def step(carry, n):
        power, factorial = carry[0] * x, carry[1] * n
        return (power, factorial, carry[2] + power / factorial), None

    return lax.scan(step, (1.0, 1.0, 1.0), jnp.arange(1.0, 26))[0][2]


def powers(x):
    return lax.scan(lambda power, _: (power * x, power), 1.0, length=25)[1]


def directions(x):
    return lax.scan(lambda v, _: (v * x, v / jnp.linalg.norm(v)), jnp.ones(2), length=25)[1]


@pytest.mark.once
@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("fn", "blows_up"),
    [
        (exponential, False),
        (jax.grad(exponential), False),
        (lambda x: powers(x) @ (1 / jnp.cumprod(jnp.arange(1.0, 26))), False),
        (lambda x: 1e-3 * powers(x).sum(), True),
        (lambda x: jnp.tanh(powers(x)), True),
        (directions, True),
    ],
)
def test_the_powers_of_a_series_may_grow_if_its_terms_do_not(fn, blows_up):
    assert bool(found("blow_up", fn, np.float32(5))) == blows_up


def tilt(matrix):
    return jnp.linalg.eigh(matrix)[1][0, -1] ** 2


def normalised(x, eps=1e-8):
    size = jnp.sqrt(jnp.sum(x * x)) + eps
    return x / size


def cross_entropy(chance):
    chance = jnp.clip(chance, 1e-9, 1 - 1e-9)
    return jnp.log(1 - chance)


TIMES = np.linspace(0, 1, 24, dtype=np.float32)
HALF = np.zeros(3, np.float16)


@pytest.mark.parametrize(
    ("fn", "arg", "told", "remedy"),
    [
        (jax.grad(tilt), np.diag([2.0, 2, 5]), "eigenvalues: two are equal to 2", "eigvalsh"),
        (
            jax.grad(lambda m: jnp.linalg.svd(m, False)[0].sum()),
            np.eye(2),
            "singular values",
            "Part",
        ),
        (jnp.linalg.cholesky, np.exp(-((TIMES - TIMES[:, None]) ** 2)), "in float32", "jitter"),
        (lambda m: jnp.linalg.cholesky(m), np.diag([1.0, -2]), "from -2 to 1", "how the matrix"),
        (lambda m: jnp.linalg.inv(m), np.ones((2, 2)), "is singular", "lstsq"),
        (normalised, HALF, "rounds to 0 in float16", "float32"),
        (lambda x: x / jnp.maximum(abs(x), 1e-12), HALF, "rounds to 0 in float16", "float32"),
        (lambda x: x / sum([x, x]), HALF, "0 / 0", "away from zero"),
        (cross_entropy, np.ones(2), "rounds to 1", "logits"),
        (lambda x: jnp.take(x, PAST), ROW, "the lookup filled in NaN", "within 0 to 5"),
        (lambda x: jnp.arccos(x), np.float32(1.0000001), "acos", "no more than rounding"),
        (lambda x: jnp.arccos(x), np.float32(5), "acos(5)", "must lie in [-1, 1]"),
        (lambda m: jnp.log(jnp.linalg.det(m)), np.eye(60) / 10, "log(0)", "slogdet"),
        (jax.grad(lambda x: (x**0.5).sum()), ROW, "derivative of **", "derivative is infinite"),
        (lambda x: (x + 300) ** 2, HALF, "300 ** 2 = Inf", "65,504"),
        (iterate(lambda x, _: x * 3, 100), None, "grows without bound", "feedback"),
    ],
)
def test_the_cause_of_a_nan_comes_from_the_values(fn, arg, told, remedy):
    finding = fault(jpviz.run(fn)(*([] if arg is None else [arg])))
    assert told in finding.message and remedy in finding.remedy


def test_there_is_no_remedy_where_none_is_known():
    assert fault(jpviz.run(lambda x: jax.scipy.special.digamma(x))(-ROW[1:])).remedy == ""


@pytest.mark.once
def test_adam_under_a_second_gradient_is_blamed_at_the_users_line():
    optax = pytest.importorskip("optax")

    def after_one_step(weights, adam):
        slopes = weights * np.float32([1, 0])
        updates, _ = adam.update(slopes, adam.init(weights))
        return jnp.sum((weights + updates) ** 2)

    def run(adam):
        return jpviz.run(jax.grad(lambda weights: after_one_step(weights, adam)))(np.ones(2))

    finding = fault(run(optax.adam(0.1)))
    assert finding.source == line_of(after_one_step, "adam.update")
    assert "(optax/" in finding.message and "eps_root=1e-8" in finding.remedy
    assert not run(optax.adam(0.1, eps_root=1e-8)).findings
