"""A call that fails while it runs gives its exception, or with errors="show" a program."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import checkify

import jpviz
from tests.pictures import Picture
from tests.values.helpers import fault, faults, line_of, notes_of, overlay

COSTS = np.float32([1, 1, 1, 1, 1])


def error_of(program):
    (finding,) = [finding for finding in program.findings if finding.kind == "error"]
    return finding


def spending(guard):
    def spend(left, cost):
        left = left - cost
        left = guard(left)
        return left, jnp.sqrt(left)

    return jax.jit(lambda costs: lax.scan(spend, jnp.float32(2.5), jnp.exp(costs - 1))[1])


def by_equinox(left):
    import equinox as eqx

    return eqx.error_if(left, left < 0, "the budget is spent")


def by_checkify(left):
    checkify.check(left >= 0, "the budget is spent")
    return left


def refuse(left):
    if left < 0:
        raise ArithmeticError("the budget is spent")
    return left


def by_callback(left):
    return jax.pure_callback(refuse, left, left)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("guard", "call"),
    [(by_equinox, "eqx.error_if"), (by_checkify, "checkify.check"), (by_callback, "pure_callback")],
)
def test_the_failing_statement_and_its_iteration_are_named(guard, call):
    if guard is by_equinox:
        pytest.importorskip("equinox")
    program = jpviz.run(spending(guard), errors="show")(COSTS)
    finding = error_of(program)
    assert finding.source == line_of(guard, call)
    assert "in the 3rd iteration: the budget is spent" in finding.message
    assert "`left` is f32[]" in finding.message
    assert notes_of(program, "exp")[0].badge == "all 1" and "out0" not in overlay(program).notes
    assert any(finding.badge in text for text in Picture(program.draw()).texts())


def test_by_default_the_exception_is_raised_with_one_note():
    with pytest.raises(Exception, match="the budget is spent") as caught:
        jpviz.run(spending(by_checkify))(COSTS)
    (note,) = [note for note in caught.value.__notes__ if "jpviz" in note]
    assert line_of(by_checkify, "checkify.check") in note and 'errors="show"' in note


def test_values_up_to_the_failure_are_kept(tmp_path):
    program = jpviz.run(spending(by_callback), errors="show", keep="cost")(COSTS)
    assert program.kept["cost"].tolist() == [1, 1, 1]
    assert notes_of(program, "sub")[-1].badge == "-0.5 … 1.5"
    program.save(tmp_path / "run.json")
    assert jpviz.load(tmp_path / "run.json") == program


def test_an_error_that_checkify_returns_is_a_finding():
    checked = checkify.checkify(spending(by_checkify))
    finding = error_of(jpviz.run(checked)(COSTS))
    assert finding.source == line_of(by_checkify, "checkify.check")
    assert "the budget is spent" in finding.message
    assert not jpviz.run(checked)(COSTS[:2]).findings


def solve(y0, **options):
    diffrax = pytest.importorskip("diffrax")
    options = {"saveat": diffrax.SaveAt(ts=[0.0, 0.5, 1.0]), "max_steps": 4, **options}
    term = diffrax.ODETerm(lambda t, y, args: -y)
    return diffrax.diffeqsolve(term, diffrax.Euler(), 0.0, 1.0, 0.1, y0, **options).ys


@pytest.mark.once
def test_a_solve_that_throws_tells_of_max_steps():
    finding = error_of(jpviz.run(solve, errors="show")(COSTS))
    assert "max_steps" in finding.message and finding.source == line_of(solve, "diffeqsolve")


@pytest.mark.once
def test_the_inf_of_a_failed_solve_is_a_finding_and_padding_is_not():
    import diffrax

    finding = fault(jpviz.run(lambda y0: jnp.mean(solve(y0, throw=False) ** 2))(COSTS))
    assert (finding.kind, finding.source) == ("inf", line_of(solve, "diffeqsolve"))
    assert "max_steps" in finding.message
    spread = fault(jpviz.run(lambda y0: jnp.std(solve(y0, throw=False)))(COSTS))
    assert "the failed solve at" in spread.message
    options = {"saveat": diffrax.SaveAt(steps=True), "max_steps": 16, "throw": False}
    padded = jpviz.run(lambda y0: solve(y0, **options))(COSTS)
    assert "Inf" in overlay(padded).notes["out0"].badge and not faults(padded)
