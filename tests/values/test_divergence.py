"""A diff of two runs names the statement that was edited, and is quiet about a refactor."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jpviz
from tests.values.helpers import line_of

pytestmark = pytest.mark.once
X = np.random.default_rng(0).normal(size=(40, 40)).astype(np.float32)


def diverged(before, after, x=X, y=None, **options):
    runs = jpviz.run(before)(x), jpviz.run(after)(x if y is None else y)
    return [found for found in jpviz.diff(*runs, **options).findings if found.kind == "diverged"]


def variance(x):
    scaled = x * 0.5
    shifted = scaled + 100
    centred = shifted - 100
    return (centred**2).mean(0)


def test_bfloat16_parts_where_it_cancels():
    (finding,) = diverged(variance, variance, y=X.astype(jnp.bfloat16))
    assert finding.source == line_of(variance, "shifted - 100") and "centred" in finding.message
    assert "float32" in finding.remedy
    assert not diverged(variance, variance, y=X.astype(jnp.bfloat16), tolerance=0.9)
    assert diverged(variance, variance, y=X.astype(jnp.bfloat16), tolerance=1e-4)[0].place == "in0"


def test_a_variable_that_parts_is_named_though_the_result_hardly_moves():
    (finding,) = diverged(*[lambda x: variance(x) + 30] * 2, y=X.astype(jnp.bfloat16))
    assert finding.source == line_of(variance, "shifted - 100")


def attention(is_stable, order=(0, 1)):
    def attend(x):
        scores = x - x.max() if is_stable else x - x.min()
        weights = jnp.exp(scores) / jnp.exp(scores).sum(-1, keepdims=True)
        turned = lax.transpose(weights, order)
        return jnp.tanh(turned @ x)

    return attend


def test_a_difference_that_closes_again_is_passed_over():
    assert not diverged(attention(True, (1, 0)), attention(False, (1, 0)))


def test_the_same_numbers_in_another_order_are_a_difference():
    def port(axis):
        def flipped(x):
            scores = jnp.exp(x - x.max()) if axis else jnp.exp(x)
            turned = jnp.flip(scores / scores.sum(), axis)
            return turned * 2

        return flipped

    (finding,) = diverged(port(0), port(1))
    assert finding.source == line_of(port, "jnp.flip")


def test_in_a_loop_the_edit_is_named_and_not_what_it_spoils_in_the_next_trip():
    def recurrence(leak):
        def step(state, row):
            mixed = jnp.tanh(state + row)
            state = mixed * leak
            return state, mixed

        return jax.jit(lambda x: lax.scan(step, jnp.zeros(40), x)[1])

    (finding,) = diverged(recurrence(0.9), recurrence(0.5))
    assert finding.source == line_of(recurrence, "mixed * leak")


def test_a_saved_run_can_be_compared(tmp_path):
    jpviz.run(jnp.sqrt)(X**2).save(tmp_path / "before.json")
    changed = jpviz.diff(jpviz.load(tmp_path / "before.json"), jpviz.run(jnp.sqrt)(X.T**2))
    changed.save(tmp_path / "diff.json")
    assert [found.place for found in jpviz.load(tmp_path / "diff.json").findings] == ["in0"]
