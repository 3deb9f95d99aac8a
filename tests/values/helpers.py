"""Running a function both ways, and reading the answer as a user does."""

import inspect
import re

import jax
import numpy as np

from jpviz._ir import ops_along, path_of
from jpviz._jax.capture import tracing
from jpviz._jax.run import executed
from jpviz._program import Program


def result_of(fn, *args):
    """What a run computes, and its program."""
    traced = tracing.trace(fn, args, {})
    graph, outputs = executed(traced)
    return traced.rebuild_result(outputs), Program(graph)


def run_and_compare(fn, *args, oracle=None, rtol=1e-4):
    """The program, once its results are seen to be those of the plain call."""
    got, program = result_of(fn, *args)
    wanted = (oracle or fn)(*args)
    assert jax.tree.structure(got) == jax.tree.structure(wanted)
    for ours, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(wanted)):
        assert (np.shape(ours), ours.dtype) == (np.shape(theirs), jax.typeof(theirs).dtype)
        np.testing.assert_allclose(np.float64(ours), np.float64(theirs), rtol=rtol, atol=1e-5)
    return program


def overlay(program):
    return program._facts.overlay("values")


def primitive_at(program, place):
    path = path_of(place)
    return ops_along(program._graph, path)[-1][2].primitive if path else place


def notes_of(program, primitive):
    notes = overlay(program).notes
    return [note for place, note in notes.items() if primitive_at(program, place) == primitive]


def marked(program, mark):
    notes = overlay(program).notes
    return {primitive_at(program, place) for place, note in notes.items() if note.mark == mark}


def faults(program):
    return [finding for finding in program.findings if finding.kind in ("nan", "inf")]


def fault(program):
    (finding,) = faults(program)
    return finding


def line_of(function, text):
    """`file.py:12` for the one line of a function that has this text."""
    function = inspect.unwrap(function)
    lines, first = inspect.getsourcelines(function)
    (at,) = [at for at, line in enumerate(lines) if text in line and "line_of" not in line]
    return f"{inspect.getfile(function).rpartition('/')[2]}:{first + at}"


def figures_in(text):
    """The figures of a summary, by name."""
    found = re.findall(r"(min|max|mean) (-?[\d.]+(?:e[+-]\d+)?)", text)
    counts = re.findall(r"([\d,]+) (NaN|Inf)", text)
    return {name: float(figure) for name, figure in found} | {
        name: int(count.replace(",", "")) for count, name in counts
    }
