"""A known random edit is found, and nothing else."""

import random

import jax
import jax.numpy as jnp
import pytest
from hypothesis import given, settings
from jax import lax

import jpviz
from tests.diff.helpers import marks, overlay_of, rows
from tests.random_programs import programs

X = jax.ShapeDtypeStruct((3,), jnp.float32)
UNARY, BINARY = ("sin", "cos", "tanh"), ("sub", "div", "add", "mul")


def random_steps(rng, count):
    """Each is (name, primitive, operands); an operand is a name or a number. None is dead."""
    names, steps = ["x", "y"], []
    for number in range(count):
        kind = rng.random()
        if kind < 0.4:
            step = rng.choice(UNARY), (names[-1],)
        elif kind < 0.6:
            step = "mul", (names[-1], rng.choice([2.0, 3.0]))
        else:
            step = rng.choice(BINARY), (names[-1], rng.choice(names[-6:-1]))
        steps.append((number, *step))
        names.append(number)
    return steps


def traced(steps, wrap):
    """Every operation comes from one line, so neither names nor source can help the diff."""

    def f(x, y):
        known = {"x": x, "y": y}
        for name, primitive, operands in steps:
            known[name] = getattr(lax, primitive)(
                *(o if isinstance(o, float) else known[o] for o in operands)
            )
        return known[steps[-1][0]]

    return jpviz.trace(WRAPS[wrap](f))(X, X)


WRAPS = {
    "plain": lambda f: f,
    "jit": lambda f: lambda x, y: jax.jit(f)(jnp.exp(x), y) - y,
    "scan": lambda f: lambda x, y: lax.scan(lambda c, _: (f(c, y), c), x, length=2),
    "cond": lambda f: lambda x, y: lax.cond(x[0] > 0, f, lambda a, b: a - b, x, y),
}


def inserted(steps, at, primitive):
    """Everything that used step `at` now uses a new step that follows it."""
    old = steps[at][0]
    rest = [(n, p, tuple("new" if o is old else o for o in ops)) for n, p, ops in steps[at + 1 :]]
    return [*steps[: at + 1], ("new", primitive, (old,)), *rest]


def edited(rng, steps, at):
    """The step, changed, and the badge that says how."""
    name, primitive, operands = steps[at]
    if len(operands) == 1:
        return (name, "log", operands), f"{primitive} → log"
    if isinstance(operands[1], float):
        return (name, primitive, (operands[0], 7.0)), f"{operands[1]:.0f} → 7"
    return (name, primitive, operands[::-1]), "operands swapped"


def cases(count):
    wraps = sorted(WRAPS)
    once = pytest.mark.once
    return [pytest.param(s, wraps[s % 4], marks=[once] if s >= 4 else []) for s in range(count)]


@pytest.mark.parametrize(("seed", "wrap"), cases(24))
def test_an_insertion_and_its_removal_are_found_alone(seed, wrap):
    rng = random.Random(seed)
    steps = random_steps(rng, 25)
    primitive = rng.choice([*UNARY, "log"])
    short = traced(steps, wrap)
    long = traced(inserted(steps, rng.randrange(len(steps)), primitive), wrap)
    assert marks(short, long) == [("added", primitive, f"added {primitive}")]
    assert [row[:2] for row in rows(overlay_of(long, short), "Operations")] == [
        ("removed", primitive)
    ]
    assert [mark for mark, _, _ in marks(long, short)] == ["removed"]


@pytest.mark.parametrize(("seed", "wrap"), cases(24))
def test_edits_are_found_where_they_were_made(seed, wrap):
    rng = random.Random(seed)
    steps = random_steps(rng, 30)
    new, expected = list(steps), {}
    for at in rng.sample(range(0, 30, 3), rng.choice([1, 2, 3])):
        new[at], expected[at] = edited(rng, steps, at)
    notes = overlay_of(traced(steps, wrap), traced(new, wrap)).notes
    assert {int(place.split(".")[-1]): note.badge for place, note in notes.items()} == expected


@settings(max_examples=8)
@given(programs(depth=2))
def test_a_program_against_itself_has_no_change(program):
    fn, args = program
    overlay = overlay_of(jpviz.trace(fn)(*args), jpviz.trace(lambda *a: fn(*a))(*args))
    assert (overlay.notes, overlay.reveal, rows(overlay, "Operations")) == ({}, (), [])


@pytest.mark.once
@settings(max_examples=25)
@given(programs(depth=2))
def test_an_operation_added_before_any_program_is_all_that_is_marked(program):
    fn, args = program
    before = jpviz.trace(lambda x, y: fn(lax.erf(x), lax.erf(y)))(*args)
    after = jpviz.trace(lambda x, y: fn(lax.erf(lax.cbrt(x)), lax.erf(y)))(*args)
    assert marks(before, after) == [("added", "cbrt", "added cbrt")]


@pytest.mark.once
@settings(max_examples=25)
@given(programs(depth=2), programs(depth=2))
def test_programs_with_different_jaxprs_never_pass_for_equal(first, second):
    (f, args), (g, _) = first, second
    before, after = jpviz.trace(f)(*args), jpviz.trace(g)(*args)
    overlay = overlay_of(before, after)
    if not overlay.notes:
        assert str(jax.make_jaxpr(f)(*args)) == str(jax.make_jaxpr(g)(*args))
    assert jpviz.diff(before, after)._graph._replace(comparison=None) == after._graph
    jpviz.diff(before, after).draw()
