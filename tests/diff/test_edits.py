"""Edits to constants and to lines of source, as users make them."""

import functools
import random
import runpy

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jpviz
from tests.diff.helpers import marks, overlay_of, rows

X = jax.ShapeDtypeStruct((4, 4), jnp.float32)
WRAPS = {
    "plain": lambda f: f,
    "jit": jax.jit,
    "scan": lambda f: lambda x: lax.scan(lambda c, _: (f(c), None), x, length=2)[0],
    "grad": lambda f: jax.grad(lambda x: jnp.sin(f(x)).sum()),
}
CONSTANTS = {
    "number": (0.1, 0.01, "0.1 → 0.01"),
    "scalar array": (jnp.float32(0.1), jnp.float32(0.01), "0.1 → 0.01"),
    "JAX array": (jnp.ones(4), jnp.ones(4).at[3].set(2), "has other values"),
    "NumPy array": (np.eye(4, dtype="f4"), np.eye(4, dtype="f4")[::-1], "has other values"),
}


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("kind", CONSTANTS)
def test_a_changed_closure_is_seen_and_an_equal_one_is_not(kind, wrap):
    rate, other, said = CONSTANTS[kind]
    traced = jpviz.trace(WRAPS[wrap](lambda x: x * rate))
    before = traced(X)
    rate = rate + 0
    assert overlay_of(before, traced(X)).summary.startswith("no change;")
    rate = other
    found = marks(before, traced(X))
    assert found and all(mark == "changed" and said in badge for mark, _, badge in found)


def test_a_changed_learning_rate_is_seen():
    optax = pytest.importorskip("optax")

    @jax.jit
    def step(w):
        return optax.apply_updates(w, optimiser.update(w, optimiser.init(w))[0])

    optimiser = optax.adam(1e-3)
    before = jpviz.trace(step)(X)
    optimiser = optax.adam(3e-4)
    assert [badge for *_, badge in marks(before, jpviz.trace(step)(X))] == ["-0.001 → -0.0003"]


def test_an_edit_in_a_python_loop_is_one_row():
    def repeated(factor):
        return jpviz.trace(lambda x: functools.reduce(lambda h, _: h * factor, range(3), x))(X)

    ((_, what, how, *_),) = rows(overlay_of(repeated(2), repeated(3)), "Operations")
    assert (what, how) == ("mul", "literal: 2 → 3 (and 2 more)")


def test_a_changed_key_is_seen():
    def noisy(seed):
        key = jax.random.key(seed)
        return jpviz.trace(lambda x: x + jax.random.normal(key, x.shape))(X)

    assert [badge for *_, badge in marks(noisy(0), noisy(1))] == ["key has other values"]


def test_constants_that_could_not_be_read_are_owned_up_to():
    table = jnp.arange(4.0)
    jaxpr = jax.make_jaxpr(lambda x: x * table)(X)
    table.delete()
    summary = overlay_of(*(jpviz.trace(jaxpr)() for _ in range(2))).summary
    assert summary.startswith("no change, but the values of 1 constant were not compared")


def test_compiled_programs_compare_what_xla_reserves():
    functions = [jax.jit(lambda x: x @ x), jax.jit(lambda x: jnp.tanh(x @ x) @ x @ x)]
    sizes = [f.lower(X).compile().memory_analysis() for f in functions]
    expected = [
        f"{s.argument_size_in_bytes + s.output_size_in_bytes + s.temp_size_in_bytes} B"
        for s in sizes
    ]
    overlay = overlay_of(*(jpviz.trace(f, compiled=True)(X) for f in functions))
    assert "XLA's memory {} → {}".format(*expected) in overlay.summary
    assert ("XLA's memory", *expected) in [row[:3] for row in rows(overlay, "Totals")]


def test_two_runs_are_compared_by_value_through_calls_and_loops():
    def model(shift):
        def step(carry, _):
            scaled = carry * 2
            return jax.jit(jnp.tanh)(scaled + shift), None

        return jpviz.run(lambda x: lax.scan(step, jnp.sin(x), length=2)[0])(jnp.arange(4.0))

    before, after = model(0.5), model(0.6)
    (finding,) = jpviz.diff(before, after).findings
    line = model.__code__.co_firstlineno + 3
    assert (finding.kind, finding.source) == ("diverged", f"test_edits.py:{line}")
    assert overlay_of(before, after).summary.startswith(f"values part at {finding.source}; ")
    assert not jpviz.diff(before, after, tolerance=0.9).findings
    with pytest.raises(ValueError, match="at least 0"):
        jpviz.diff(before, after, tolerance=-1)
    with pytest.raises(ValueError, match=r"jpviz\.run"):
        jpviz.diff(jpviz.trace(jnp.sin)(X), after, tolerance=0.1)


LINES = [
    ("h = jax.nn.gelu(h)", "h = jax.nn.relu(h)"),
    ("h = jax.nn.silu(h)", "h = jnp.tanh(h)"),
    ("h = jax.nn.softmax(h @ w)", "h = jax.nn.elu(h @ w)"),
    ("h = h * 0.5", "h = h * 0.25"),
    ("h = x + 3 * h", "h = x + 4 * h"),
    ("h = h @ w / 8", "h = h @ w / 16"),
    ("h = h - h.mean(0)", "h = h - h.mean(1)"),
]


def traced_lines(lines, file, wrap):
    body = "".join(f"    {line}\n" for line in ["h = x @ w", *lines, "return h"])
    file.write_text(f"import jax, jax.numpy as jnp\ndef model(x):\n    w = x.T\n{body}")
    return jpviz.trace(WRAPS[wrap](runpy.run_path(str(file))["model"]))(X)


@pytest.mark.once
@pytest.mark.parametrize("seed", range(24))
def test_every_edit_of_adjacent_lines_is_shown_with_its_text(seed, tmp_path):
    rng, wrap = random.Random(seed), sorted(WRAPS)[seed % 4]
    chosen = rng.sample(LINES, rng.randint(2, 5))
    if rng.random() < 0.5:
        chosen = [pair[::-1] for pair in chosen]
    olds, news = zip(*chosen)
    overlay = overlay_of(
        traced_lines(olds, tmp_path / "old.py", wrap), traced_lines(news, tmp_path / "new.py", wrap)
    )
    shown = {line for _, line in rows(overlay, "Edited lines")}
    assert shown == {f"- {old}" for old in olds} | {f"+ {new}" for new in news}
    badges = {note.badge for note in overlay.notes.values()}
    for old, new in ((old.split(), new.split()) for old, new in chosen):
        for number, other in zip(old, new):
            if number != other and number[0].isdigit():
                assert f"{number} → {other}" in badges


@pytest.mark.once
def test_a_removed_line_is_quoted_unless_the_source_is_left_out(tmp_path):
    before = traced_lines(["h = jnp.cos(h)", "h = -h"], tmp_path / "old.py", "plain")
    after = traced_lines(["h = -h"], tmp_path / "new.py", "plain")
    (note,) = overlay_of(before, after).notes.values()
    assert note.text.endswith("from old.py:5\n- h = jnp.cos(h)")
    jpviz.diff(before, after).save(tmp_path / "bare.json", source=False)
    assert "jnp.cos(h)" not in (tmp_path / "bare.json").read_text()
