"""Labels hold the name that was called, show arguments truly, and are never placeholders."""

import inspect
import re
import warnings

import jax
import jax.numpy as jnp
import jax.scipy.optimize
import numpy as np
import pytest

import jpviz
from jpviz._view.labels import call_label, label
from tests.programs import science

CRYPTIC = re.compile(
    r"#\d|(^|[ (])…|<\w+>|^lambda$|^weak |\bsum \d.*·|^broadcast\(|^(wrapped|wrapper|__call__)$"
)
X, M = np.ones(4, "float32"), np.eye(4, dtype="float32")
INTS, KEY = np.arange(4, dtype="int32"), jax.random.key(0)
ARGUMENTS = [
    (M,), (M, M), (INTS,), (INTS, INTS), (X,), (X, X), (M, 1), (M, 2, 3), (X, 2.0, 3.0), (M, M, M),
    (2.0, 3.0, 5), (4,), ([X, X],), (M > 0, M, M), (M, (2, 8)),
]  # fmt: skip
RANDOM = [(KEY,), (KEY, X), (KEY, 2), (KEY, (4,)), (KEY, 2.0, 3.0), (KEY, (4,), 2, 3), (KEY, X, M)]
MODULES = [
    jnp, jnp.fft, jnp.linalg, jax.nn, jax.lax, jax.lax.linalg, jax.random, jax.scipy.special,
    jax.scipy.linalg, jax.scipy.signal, jax.scipy.fft, jax.scipy.stats.norm,
]  # fmt: skip
NOT_PURE = re.compile("save|load|fromfile|iter|print|_token|feed")
"""They would use files or settings."""


def labels_of(graph, body_index=-1):
    """The label of each step of a body, where a call into JAX is one step."""
    body_index %= len(graph.bodies)
    body, at, found = graph.bodies[body_index], 0, []
    stops = {group.start: group.stop for group in body.groups[::-1] if group.kind == "primitive"}
    while at < len(body.ops):
        op = body.ops[at]
        if at in stops or op.form == "call":
            found.append(call_label(graph, body_index, at, stops.get(at, at + 1)))
        else:
            operands, results = ([body.values[v] for v in vs] for vs in (op.operands, op.results))
            found.append(label(op, operands, results, True))
        at = stops.get(at, at + 1)
    return found


def texts(function, *args):
    graph = jpviz.trace(function)(*args)._graph
    return [f"{title} {detail}".strip() for title, detail, _ in labels_of(graph)]


def first_call(function, choices):
    """The labels and arguments of the first call that it accepts; its numbers stay literals."""
    for args in choices:

        def call(*arrays, args=args):
            rest = iter(arrays)
            return function(*(next(rest) if hasattr(a, "shape") else a for a in args))

        try:
            inspect.signature(function).bind(*args)
            return texts(call, *(a for a in args if hasattr(a, "shape"))), args
        except Exception:
            continue
    return [], ()


@pytest.mark.once
@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_public_function_is_labelled_by_its_name(module):
    functions = {
        name: function
        for name, function in vars(module).items()
        if callable(function) and not isinstance(function, type)
        if name[0].islower() and not NOT_PURE.search(name)
    }
    faults, seen = {}, 0
    for name, function in functions.items():
        with warnings.catch_warnings(action="ignore"):
            shown, args = first_call(function, RANDOM if module is jax.random else ARGUMENTS)
        if not shown:
            continue
        seen += 1
        aliases = [other for other in functions if functions[other] is function]
        names = "|".join([*aliases, getattr(function, "__name__", name)])
        if not all(re.search(rf"\b({names})\b", t) and not CRYPTIC.search(t) for t in shown):
            faults[name] = shown
        for keyword, value in re.findall(r"(\w+)=([\d.]+)(?:,|$)", shown[0]):
            given = dict(zip(inspect.signature(function).parameters, args)).get(keyword)
            if isinstance(given, float) and given != float(value):
                faults[name] = shown
    assert faults == {}
    assert seen >= len(functions) / 3


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: jnp.fft.ifftn(x), ["jnp.fft.ifftn"]),
        (lambda x: jnp.roll(x, 1), ["jnp.roll"]),
        (lambda x: jax.nn.swish(x), ["jax.nn.swish"]),
        (lambda x: x.clip(0, 100), ["x.clip min=0, max=100"]),
        (lambda x: jnp.logspace(0, 2, 50), ["jnp.logspace start=0, stop=2, base=10"]),
        (lambda x: x[x.argmax()], ["argmax axis=0", "x[x.argmax()]"]),
        (lambda x: x.at[1].set(0.0), ["x.at[1].set"]),
        (lambda x: 1 / (jnp.sin(x) - 2), ["sin", "− 2", "1 / value"]),
        (lambda x: jnp.sin(x) / jnp.cos(x), ["sin", "cos", "left / right"]),
        (lambda x: jax.nn.sigmoid(x) * 2, ["sigmoid", "* 2"]),
    ],
)
def test_labels_read_as_the_call(function, expected):
    assert texts(function, X) == expected


@pytest.mark.parametrize("subscripts", ["ij,kj->ik", "bij,bkj->bik", "ibj,bk->bijk", "i,j->ij"])
def test_a_contraction_reads_as_the_einsum_that_computes_it(subscripts):
    sizes = {"i": 2, "j": 3, "k": 4, "b": 5}
    random = np.random.default_rng(0)
    arrays = [random.random([sizes[c] for c in s]) for s in subscripts.split("->")[0].split(",")]
    graph = jpviz.trace(lambda a, b: jnp.einsum(subscripts, a, b))(*arrays)._graph
    ((body, op),) = [(b, op) for b in graph.bodies for op in b.ops if op.primitive == "dot_general"]
    operands = [body.values[value] for value in op.operands]
    arrays = [next(a for a in arrays if a.shape == value.type.shape) for value in operands]
    written = label(op, operands, [], True).detail.split()[-1].replace("→", "->")
    expected = jax.lax.dot_general(*arrays, op.param("dimension_numbers"))
    np.testing.assert_allclose(np.einsum(written, *arrays), expected, rtol=1e-5)


def test_a_derivative_is_not_labelled_as_its_function():
    graph = jpviz.trace(jax.grad(jax.checkpoint(lambda x: jax.nn.sigmoid(jnp.sin(x)).sum())))(
        X
    )._graph
    called = {(op.primitive, op.called) for body in graph.bodies for op in body.ops if op.called}
    assert {pair for pair in called if pair[0] in ("cos", "mul", "sub")} == set()


@pytest.mark.parametrize(
    "case", ["lecture_reverse_mode", "lecture_forward_mode", "per_example_gradients", "lstm"]
)
def test_no_label_or_name_is_a_placeholder(case):
    function, args = science.CASES[case]()
    graph = jpviz.trace(function)(*args)._graph
    words = ["".join(keys) for keys in graph.output_names]
    for number, body in enumerate(graph.bodies):
        words += [body.name, *(group.name for group in body.groups)]
        words += [text for one in labels_of(graph, number) for text in one[:2]]
    assert [word for word in words if CRYPTIC.search(word)] == []
