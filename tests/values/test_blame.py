"""The cause of a NaN or Inf in the result, and nothing else, is blamed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from jax import lax

import jpviz
from jpviz._report.values.remedies import REMEDIES
from tests import random_programs
from tests.pictures import Picture
from tests.programs import constructs
from tests.values.helpers import fault, faults, line_of, marked, overlay, primitive_at

X = np.float32([-1, 4])


def test_log_is_blamed_in_the_fourth_iteration():
    fn, args = constructs.nan_in_fourth_iteration()
    program = jpviz.run(fn)(*args)
    finding = fault(program)
    assert (finding.kind, finding.source) == ("nan", line_of(fn, "jnp.log"))
    assert "in the 4th iteration: log(-0.5) = NaN" in finding.message
    assert marked(program, "alert") == {"log"} and marked(program, "path") == {"reduce_sum", "out0"}
    assert any("4th iteration" in text for text in Picture(program.draw()).texts("op"))
    assert finding.source in str(program).splitlines()[1]


def test_sqrt_is_blamed_for_the_gradient_with_its_way_through_the_backward_pass():
    fn, args = constructs.nan_only_in_the_gradient()
    program = jpviz.run(fn)(*args)
    finding = fault(program)
    assert finding.source == line_of(constructs.nan_only_in_the_gradient, "jnp.sqrt")
    assert "sqrt(-1) = NaN" in finding.message and "escapes through the backward" in finding.message
    assert marked(program, "alert") == {"sqrt"} and marked(program, "warning") == {"select_n"}
    operands, way = overlay(program).tables
    assert operands.rows[0].cells == ("x", "f32[2]", "min -1, max 4, mean 1.5")
    assert [row.cells[:2] for row in way.rows] == [("div", "forward"), ("mul", "backward")]


def guarded(function):
    return lambda x: jnp.where(x > 0, function(x), 0.0).sum()


@pytest.mark.parametrize(
    ("loss", "x", "remedy"),
    [
        (jax.checkpoint(guarded(jnp.sqrt)), X, REMEDIES["masked"]),
        (lambda x: lax.map(guarded(jnp.sqrt), x).sum(), X, REMEDIES["masked"]),
        (guarded(lambda x: x * jnp.log(x)), X + 1, REMEDIES["masked"]),
        (guarded(lambda x: jnp.sqrt(x)), X + 1, REMEDIES["steep_root"]),
        (lambda x: jnp.linalg.norm(x), X * 0, REMEDIES["steep_root"]),
        (lambda x: jnp.std(x), X * 0, REMEDIES["steep_root"]),
    ],
)
def test_each_trap_of_gradients_gets_its_remedy(loss, x, remedy):
    assert not faults(jpviz.run(loss)(x))
    assert fault(jpviz.run(jax.grad(loss))(x)).remedy == remedy


@pytest.mark.parametrize(
    "loss",
    [
        lambda x, y: jnp.where(jnp.isnan(y), 0, (x - y) ** 2).sum(),
        lambda x, y: jnp.nanmean((x - y) ** 2),
    ],
)
def test_missing_labels_that_only_the_loss_leaves_out(loss):
    labels = jnp.array([1.0, jnp.nan])
    program = jpviz.run(jax.value_and_grad(loss))(X, labels)
    finding = fault(program)
    assert finding.place == "in1" and "escapes through the backward pass" in finding.message
    assert finding.remedy == REMEDIES["masked"] and marked(program, "warning") == {"select_n"}
    unmasked = jpviz.run(jax.grad(lambda x, y: ((x - y) ** 2).sum()))(X, labels)
    assert "Look at what made y" in fault(unmasked).remedy


def test_a_where_inside_a_method_is_not_the_users():
    assert not marked(jpviz.run(jax.grad(lambda x: x[:2].std()))(X * 0), "warning")


def masked_logs(x):
    return jax.nn.log_softmax(jnp.where(x > 0, x, -jnp.inf))


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda x: jnp.exp(masked_logs(x)) * masked_logs(x), "a product cannot mask"),
        (lambda x: jnp.exp(masked_logs(x)) @ masked_logs(x), "a product cannot mask"),
        (lambda x: jnp.maximum(x, 0) * -jnp.inf, "a product cannot mask"),
        (lambda x: masked_logs(-abs(x)), "a whole row is masked"),
        (lambda x: jnp.log(jax.nn.softmax(x * 100)), "log_softmax"),
        (lambda x: (x * 1e30) ** 2, "too large"),
        (lambda x: abs(x) ** 100.5, "too large"),
        (lambda x: jnp.cumprod(x * 1e30), "too large"),
        (lambda x: (x + 1) ** -2, "away from zero"),
        (lambda x: x**0.5, "Keep the base above zero"),
        (lambda x: jnp.var(x[:1], ddof=1), REMEDIES["literal"]),
    ],
)
def test_the_remedy_fits_the_operands(function, advice):
    assert advice in fault(jpviz.run(function)(X)).remedy


def test_the_remedy_for_where_works():
    assert not faults(jpviz.run(jax.grad(guarded(lambda x: jnp.sqrt(jnp.where(x > 0, x, 1)))))(X))


def test_a_where_is_not_said_to_mask_what_also_goes_round_it():
    def loss(x):
        root = jnp.sqrt(x)
        return jnp.where(x > 0, root, 0.0).sum() + root.sum()

    assert "masks" not in fault(jpviz.run(jax.grad(loss))(X)).message
    message = fault(jpviz.run(jax.value_and_grad(loss))(X)).message
    assert message.endswith("It reaches result[0] and 1 other output.")


def test_a_backward_rule_is_blamed():
    root = jax.custom_vjp(lambda x: x)
    root.defvjp(lambda x: (x, x), lambda x, dy: (dy * jnp.log(x),))
    message = fault(jpviz.run(jax.grad(lambda x: root(x).sum()))(X)).message
    assert message.startswith("log made the first NaN in the backward pass")


def test_an_overflow_is_blamed_for_the_nan_that_it_becomes():
    def softmax(x):
        weights = jnp.exp(x * 100)
        return weights / weights.sum()

    finding = fault(jpviz.run(softmax)(X))
    assert (finding.kind, finding.source) == ("nan", line_of(softmax, "exp"))
    assert f"Inf. It becomes NaN in div at {line_of(softmax, 'return')}" in finding.message


def test_a_nan_and_an_inf_of_different_causes_are_both_found():
    program = jpviz.run(lambda x: (1 / (x + 1), jnp.sqrt(x)))(X)
    found = {(finding.kind, primitive_at(program, finding.place)) for finding in faults(program)}
    assert found == {("nan", "sqrt"), ("inf", "div")}


def test_a_nan_that_came_in_is_blamed_on_its_input():
    params = {"unused": X * np.nan, "w": np.float32([1, np.nan])}
    program = jpviz.run(lambda params, x: jnp.log(params["w"]) @ x)(params, X)
    assert "input params['w'] (1 NaN of 2)" in fault(program).message
    assert marked(program, "alert") == {"in1"}


def test_a_nan_in_a_closed_over_array_is_named():
    table = np.float32([1, np.nan])
    assert "holds NaN" in fault(jpviz.run(lambda x: x * table)(X)).message


@pytest.mark.parametrize(
    ("fn", "args"),
    [
        (guarded(jnp.log), ()),
        (lambda x: jnp.sqrt(x)[1], ()),
        (lambda x: jnp.nansum(jnp.sqrt(x)), ()),
        (lambda x: jax.nn.log_softmax(jnp.where(x > 0, x, -jnp.inf)), ()),
        (lambda x, mask: jax.nn.log_softmax(x + mask), (np.float32([0, -np.inf]),)),
    ],
)
def test_what_is_discarded_or_is_a_mask_is_not_blamed(fn, args):
    program = jpviz.run(fn)(X, *args)
    assert not faults(program) and overlay(program).summary.startswith("no NaN")


def test_a_row_that_is_all_mask_is_blamed_where_it_becomes_nan():
    program = jpviz.run(lambda x: jax.nn.softmax(jnp.where(x > 9, x, -jnp.inf)))(X)
    assert "-Inf - -Inf = NaN" in fault(program).message


@pytest.mark.once
@pytest.mark.usefixtures("either_way")
def test_the_iteration_is_that_of_the_nan_which_is_kept():
    def last_roots(xs):
        return lax.map(jnp.sqrt, xs)[3:]

    message = fault(jpviz.run(last_roots)(np.float32([1, -1, 1, 1, -4, -9]))).message
    assert "in the 5th iteration" in message


@pytest.mark.once
def test_iterations_are_counted_across_the_change_to_compiled_code():
    def grow(x):
        return lax.while_loop(lambda s: s[0] < 2000, lambda s: (s[0] + 1, s[1] * 1.1), (0, x))[1]

    with np.errstate(over="ignore"):
        powers = np.cumprod(np.full(2000, 1.1, np.float32))
    assert np.isinf(powers).argmax() + 1 == 931
    assert "in the 931st iteration" in fault(jpviz.run(grow)(1.0)).message


@pytest.mark.skipif(not hasattr(jax, "new_ref"), reason="needs Refs")
def test_a_nan_is_followed_through_a_ref():
    def stored(x):
        ref = jax.new_ref(x)
        ref[...] = jnp.sqrt(x)
        return ref[...]

    program = jpviz.run(stored)(X)
    assert marked(program, "alert") == {"sqrt"} and "get" in marked(program, "path")


MIXERS = {
    "product": lambda a, b: a @ b,
    "sum": lambda a, b: (a + b).sum(0),
    "running sum": lambda a, b: jnp.cumsum(a + b, 1),
    "concatenate": lambda a, b: jnp.concatenate([a.T, b[::-1]]),
    "gather": lambda a, b: (a + b)[np.array([1, 1, 0])],
    "scatter": lambda a, b: a.at[np.array([1, 0])].add(b),
    "sort": lambda a, b: lax.sort((-jnp.arange(4.0), (a + b).ravel()), num_keys=1)[1],
}


@pytest.mark.once
@pytest.mark.parametrize("name", MIXERS)
def test_each_element_is_blamed_on_the_input_that_spoils_it_alone(name):
    mix, clean = MIXERS[name], np.ones((2, 2), np.float32)
    a, b = np.float32([[1, np.nan], [1, 1]]), np.float32([[1, 1], [np.nan, 1]])
    by_a, by_b = np.isnan(mix(jnp.array(a), clean)), np.isnan(mix(jnp.array(clean), b))
    assert (by_b & ~by_a).any()
    for at in range(by_a.size):
        program = jpviz.run(lambda a, b, at: mix(a, b).ravel()[at])(a, b, at)
        wanted = ["in0"] if by_a.flat[at] else ["in1"] if by_b.flat[at] else []
        assert [finding.place for finding in faults(program)] == wanted


@pytest.mark.once
@settings(max_examples=4)
@given(random_programs.programs(2))
def test_a_planted_nan_is_found_after_a_decoy_in_any_program(program):
    fn, args = program

    def planted(x, y):
        x = jnp.where(x > 9, jnp.log(x - 9), x)
        return fn(x, y + jnp.arccos(y * np.float32([0, 99, 0])))

    is_spoiled = any(np.isnan(result).any() for result in jax.jit(planted)(*args))
    sources = [finding.source for finding in faults(jpviz.run(planted)(*args))]
    assert sources == ([line_of(planted, "arccos")] if is_spoiled else [])
