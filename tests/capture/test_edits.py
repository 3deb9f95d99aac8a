"""After an edit, jpviz shows what a real call would run, or says that JAX's cache is stale."""

import gc
import random
import threading
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental.ode import odeint

import jpviz
from jpviz._jax.capture.tracing import trace
from tests.values.helpers import result_of

X = jnp.array([0.3, 0.7])


def custom_jvp(f):
    wrapped = jax.custom_jvp(lambda x: f(x))
    wrapped.defjvp(lambda xs, ts: (f(*xs), ts[0] * 2))
    return wrapped


def custom_vjp(f):
    wrapped = jax.custom_vjp(lambda x: f(x))
    wrapped.defvjp(lambda x: (f(x), None), lambda _, g: (g * 2,))
    return wrapped


def jvp_rule(f):
    """`f` is called only by the derivative."""
    wrapped = jax.custom_jvp(lambda x: x + 1)
    wrapped.defjvp(lambda xs, ts: (xs[0] + 1, ts[0] * f(xs[0])))
    return wrapped


def vjp_rule(f):
    wrapped = jax.custom_vjp(lambda x: x + 1)
    wrapped.defvjp(lambda x: (x + 1, x), lambda x, g: (g * f(x),))
    return wrapped


def scan(f):
    def step(x, _):
        return f(x), None

    return lambda x: lax.scan(step, x, length=2)[0]


def fori_loop(f):
    def step(_, x):
        return f(x)

    return lambda x: lax.fori_loop(0, 2, step, x)


def while_loop(f):
    def go_on(state):
        return state[0] < 1

    def step(state):
        return state[0] + 1, f(state[1])

    return lambda x: x + lax.while_loop(go_on, step, (0, lax.stop_gradient(x)))[1]


def cond(f):
    return lambda x: lax.cond(x[0] > -100, f, jnp.negative, x)


def static_argument(f):
    apply = jax.jit(lambda g, x: g(x), static_argnums=0)
    return lambda x: apply(f, x)


def piecewise(f):
    return lambda x: jnp.piecewise(x, [x > -100], [f, 0.0])


def ode(f):
    def slope(y, _):
        return f(y)

    return lambda x: odeint(slope, x, jnp.array([0.0, 0.5]))[1]


CACHING = [jax.jit, jax.checkpoint, scan, fori_loop, while_loop, cond, static_argument]
RULES = [custom_jvp, custom_vjp, jvp_rule, vjp_rule]


def stale(program):
    return [finding for finding in program.findings if finding.kind == "stale_cache"]


def primitives(program):
    return {op.primitive for body in program._graph.bodies for op in body.ops}


def editable(wrap):
    helpers = {"activation": jnp.tanh}

    def block(x):
        return helpers["activation"](x)

    return wrap(block), helpers


@pytest.mark.parametrize("wrap", [*CACHING, *RULES[:2], piecewise, ode])
def test_an_edit_shows_and_drawing_leaves_nothing_in_jaxs_cache(wrap):
    model, helpers = editable(wrap)
    assert "tanh" in primitives(jpviz.trace(model)(X))
    helpers["activation"] = jnp.cos
    program = jpviz.trace(model)(X)
    assert primitives(program) & {"tanh", "cos"} == {"cos"}
    assert not stale(program)
    assert "tanh" not in str(jax.make_jaxpr(lambda x: model(x))(X))


@pytest.mark.parametrize("wrap", [*CACHING, piecewise, ode])
def test_a_body_that_jax_cached_before_an_edit_is_a_finding(wrap):
    model, helpers = editable(wrap)
    jax.make_jaxpr(lambda x: model(x))(X)
    assert not stale(jpviz.trace(model)(X))
    helpers["activation"] = jnp.cos
    assert "tanh" in str(jax.make_jaxpr(lambda x: model(x))(X))
    program = jpviz.trace(model)(X)
    (finding,) = stale(program)
    assert "stale" in program.draw().to_string()
    assert "jax.clear_caches()" in finding.remedy


@pytest.mark.parametrize("edit", [10.0, jnp.array([1.0, 2.0]), np.array([1.0, 2.0], np.float32)])
def test_the_finding_names_the_function_and_its_remedy_works(edit):
    shift = edit * -1

    @jax.jit
    def model(x):
        return jnp.log(x + shift)

    model(X)
    shift = edit * -1
    assert not stale(jpviz.trace(model)(X))
    shift = edit
    assert jnp.isnan(model(X)).all()
    (finding,) = stale(jpviz.run(model)(X))
    assert "version of model," in finding.message
    assert finding.source.startswith("test_edits.py:")
    assert "stale" in jpviz.draw(model)(X).to_string()
    assert not stale(jpviz.trace(model)(jnp.ones((3, 2))))  # JAX has cached no such call.
    model.clear_cache()
    assert not stale(jpviz.trace(model)(X))


def test_run_forgets_a_nan_that_was_fixed_and_diff_sees_the_edit():
    model, helpers = editable(scan)
    helpers["activation"] = lambda x: jnp.log(x - 10)
    before = jpviz.run(model)(X)
    helpers["activation"] = jnp.cos
    after = jpviz.run(model)(X)
    assert ([finding.kind for finding in before.findings], after.findings) == (["nan"], ())
    assert "cos" in jpviz.diff(before, after).draw().to_string()


@pytest.mark.parametrize("seed", range(24))
def test_random_edits_are_shown_or_said_to_be_stale(seed):
    rng = random.Random(seed)
    choices = [jnp.tanh, jnp.sin, jnp.cos, lambda x: x * 0.5, lambda x: x * 0.25]
    helpers = [rng.choice(choices) for _ in range(rng.randint(1, 3))]
    model = jnp.negative
    for level in range(len(helpers)):

        def nested(inner=model, level=level):
            return lambda x: helpers[level](inner(x))

        model = rng.choice(CACHING + RULES if level == 0 else CACHING)(nested())
    function = jax.grad(lambda x: model(x).sum()) if rng.random() < 0.5 else model

    for _ in range(4):
        action = rng.choice(["call", "draw", "both", "both"])
        if action != "call":
            shown, program = result_of(function, X)
        if action != "draw":
            real = function(X)
        if action == "both":
            assert np.allclose(shown, real, rtol=1e-5) or stale(program)
        helpers[rng.randrange(len(helpers))] = rng.choice(choices)


@pytest.mark.parametrize("rule", [jvp_rule, vjp_rule])
def test_a_derivative_that_jax_cached_before_an_edit_is_a_finding(rule):
    model, helpers = editable(rule)
    gradient = jax.grad(jax.jit(lambda x: model(x).sum()))
    before = gradient(X)
    assert not stale(jpviz.trace(gradient)(X))
    helpers["activation"] = jnp.cos
    assert bool(stale(jpviz.trace(gradient)(X))) == bool(np.allclose(gradient(X), before))


def test_a_method_is_traced_again_for_each_loop_as_in_a_real_call():
    class Model:
        def step(self, x, _):
            return x * self.rate, None

        def __call__(self, x):
            for self.rate in (2.0, 3.0):
                x = lax.scan(self.step, x, length=1)[0]
            return x

    assert np.allclose(result_of(Model(), X)[0], Model()(X))


def test_drawing_calls_each_function_once_and_keeps_the_users_entries():
    calls = []

    def step(x, _):
        calls.append("step")
        return jnp.sin(x), None

    @jax.jit
    def model(x):
        calls.append("model")
        return lax.scan(step, x, length=2)[0]

    model(X)
    for _ in range(3):
        jpviz.trace(model)(X)
        model(X)
        jax.make_jaxpr(model)(X)
    assert calls == ["model", "step"] * 4


def test_drawing_again_and_again_keeps_nothing():
    inner, _ = editable(lambda f: jax.checkpoint(scan(cond(jax.jit(custom_vjp(f))))))
    model = jax.jit(jax.grad(lambda x: jax.nn.softmax(inner(x))[0]))
    model(X)

    def held_after(count):
        for _ in range(count):
            last = weakref.ref(trace(model, (X,), {}).jaxpr)
        for _ in range(3):  # An entry that dies frees the keys of others.
            gc.collect()
        assert last() is None
        return sum(type(thing) is jax.extend.core.Jaxpr for thing in gc.get_objects())

    assert held_after(2) >= held_after(10)


def test_another_thread_uses_jaxs_cache_while_one_draws():
    calls = []
    other = jax.jit(lambda x: calls.append(None) or x)
    other(X)

    def model(x):
        thread = threading.Thread(target=lambda: jax.eval_shape(lambda: other(X)))
        thread.start()
        thread.join()
        return x

    jpviz.trace(model)(X)
    assert len(calls) == 1
