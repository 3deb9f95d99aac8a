"""A function is called again only for a Python number that it needs as one."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jpviz

X = jnp.arange(4.0)


def counted(function):
    def model(x, a, n, b):
        model.calls += 1
        return function(x * a + b, n)

    model.calls = 0
    return model


def checked(x, n):
    if not isinstance(n, int):
        raise ValueError("a whole number is needed")
    return x


def converted(x, n):
    try:
        return x[: int(n)]
    except TypeError:
        raise ValueError("a size is needed") from None


def asserted(x, n):
    assert type(n) is int
    return x


def branching(x, n):
    before, after = (n, n) if isinstance(n, int) else n
    return x + before + after


def in_a_body(x, n):
    return lax.scan(lambda x, _: (x + jnp.ones(n + 1).sum(), None), x, length=2)[0]


def reverse_loop(x, n):
    return jax.grad(lambda x: lax.fori_loop(0, n, lambda _, x: x * x, x).sum())(x)


USES = {
    "shape": lambda x, n: x.reshape(n, -1),
    "computed shape": lambda x, n: jnp.zeros(2 * n + 1),
    "range": lambda x, n: sum(x for _ in range(n)),
    "slice": lambda x, n: x[:n],
    "key": lambda x, n: {2: x}[n],
    "list index": lambda x, n: [x, x, x][n],
    "repeat": lambda x, n: jnp.stack([x] * n),
    "branch": lambda x, n: x if n > 1 else -x,
    "math": lambda x, n: x * math.sqrt(n),
    "numpy": lambda x, n: np.ones(n),
    "format": lambda x, n: {f"{n:03d}": x},
    "method": lambda x, n: x * n.bit_length(),
    "axis": lambda x, n: x.sum(n - 2),
    "top_k": lambda x, n: lax.top_k(x, n),
    "split": lambda x, n: jax.random.split(jax.random.key(0), n),
    "length": lambda x, n: lax.scan(lambda x, _: (x, x), x, length=n),
    "static": lambda x, n: jax.jit(lambda x, n: x * n, static_argnums=1)(x, n),
    "vmap": lambda x, n: jax.vmap(lambda x: x + jnp.ones(n))(x),
    **{f.__name__: f for f in (checked, converted, asserted, branching, in_a_body, reverse_loop)},
}


@pytest.mark.parametrize("use", USES)
def test_a_needed_number_takes_one_more_call_and_the_others_stay_traced(use):
    model = counted(USES[use])
    graph = jpviz.trace(model)(X, 0.5, 2, 1.5)._graph
    assert model.calls == 2
    assert ("n", "2") in graph.statics
    if use not in ("checked", "asserted", "branching"):
        assert [leaf.name for leaf in graph.inputs] == ["x", "a", "b"]


def test_many_needed_numbers_take_few_calls():
    calls = []

    def model(sizes, config, rate):
        calls.append(None)
        return [jnp.ones(n) * rate for n in (*sizes, *config.values())]

    sizes = list(range(1, 20))
    for config, most in (({}, 2), ({str(n): n for n in sizes}, 4)):
        calls.clear()
        assert [leaf.name for leaf in jpviz.trace(model)(sizes, config, 0.1)._graph.inputs] == [
            "rate"
        ]
        assert len(calls) <= most


def test_a_number_that_passes_through_filter_jit():
    import equinox as eqx

    model = counted(eqx.filter_jit(lambda x, n: x[:n]))
    assert ("n", "2") in jpviz.trace(model)(X, 0.5, 2, 1.5)._graph.statics
    assert model.calls == 2


FAILURES = {
    "shapes": (lambda x, n: (x * n) @ jnp.ones(5), TypeError, "dot_general", 1),
    "astype": (lambda x, n: (x * n.astype(x.dtype)) @ jnp.ones(5), TypeError, "dot_general", 1),
    "handed": (lambda x, n: jnp.full((2,), n.astype(int)).reshape(3), TypeError, "reshape", 2),
    "data": (lambda x, n: x if x.sum() > n else -x, jax.errors.TracerBoolConversionError, "", 1),
    "jitted": (jax.jit(lambda x, n: x[:n]), IndexError, "static", 2),
    "after a needed number": (lambda x, n: x[:n] @ x, TypeError, "dot_general", 2),
    "after a check": (lambda x, n: checked(x, n) @ jnp.ones(5), TypeError, "dot_general", 2),
}


@pytest.mark.parametrize("name", FAILURES)
def test_the_users_error_is_the_error(name):
    function, kind, words, most = FAILURES[name]
    model = counted(function)
    with pytest.raises(kind, match=words or None) as raised:
        jpviz.trace(model)(X, 0.5, 2, 1.5)
    assert model.calls <= most
    (note,) = (note for note in raised.value.__notes__ if "jpviz" in note)
    assert 'errors="show"' in note


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
def test_an_error_that_a_second_call_would_not_raise_is_not_hidden(wrap):
    seen = {}

    def model(x, scale):
        try:
            return x * scale * seen["gain"]
        finally:
            seen["gain"] = 2.0

    with pytest.raises(KeyError, match="gain"):
        jpviz.trace(wrap(model))(X, 0.5)


def test_objects_whose_repr_raises():
    class Key:
        def __repr__(self):
            raise RuntimeError("not ready to be printed")

    @jax.tree_util.register_static
    class Config(Key):
        pass

    def model(config, table, options, x):
        held = {Key(): x * 2}
        return jax.tree.leaves((held, table))

    program = jpviz.trace(model)(Config(), {Key(): X}, {Key(), Key()}, X)
    assert program.flops == 4
    assert "table[Key]" in str(program)
