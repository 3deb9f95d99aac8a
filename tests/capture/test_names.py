"""Names of values, outputs and calls, through JAX's transformations."""

import gc
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental.ode import odeint

import jpviz
from tests.programs import science
from tests.programs.custom_rules import scale

X = jnp.arange(1.0, 4.0)
PARAMS = {"b": X + 1, "w": X + 2}


def graph_of(function, *args):
    return jpviz.trace(function)(*args)._graph


def outputs(function, *args):
    return ["".join(keys) for keys in graph_of(function, *args).output_names]


def named(body):
    """The primitive that made each named value."""
    made = ((body.values[v].name, op.primitive) for op in body.ops for v in op.results)
    return [pair for pair in made if pair[0]]


def total(x):
    return jnp.sin(x).sum()


def loss(params, x):
    prediction = x * params["w"] + params["b"]
    return jnp.mean(prediction), {"worst": prediction.max()}


@pytest.mark.parametrize(
    ("function", "transforms", "names"),
    [
        (total, (), ["total"]),
        (jax.grad(total), ("grad",), ["∂x"]),
        (jax.grad(jax.jit(total)), ("grad",), ["∂x"]),
        (jax.jit(jax.vmap(jax.grad(total))), ("vmap", "grad"), ["∂x"]),
        (jax.value_and_grad(total), ("value_and_grad",), ["total", "∂x"]),
        (jax.vmap(jax.grad(jax.grad(total))), ("vmap", "grad", "grad"), ["∂²x"]),
        (jax.jacfwd(total), ("jacfwd",), ["∂total/∂x"]),
        (jax.jacrev(total), ("jacrev",), ["∂total/∂x"]),
        (jax.hessian(total), ("hessian",), ["∂²total/∂x∂x"]),
        (jax.checkpoint(total), ("checkpoint",), ["total"]),
        (lambda x: jax.jvp(total, (x,), (x,)), (), ["total", "∂total"]),
        (lambda x: (jnp.sin(x), x * 2), (), ["jnp.sin(x)", "x * 2"]),
    ],
)
def test_transformations_and_the_names_of_their_results(function, transforms, names):
    assert graph_of(function, X).root.transforms == transforms
    assert outputs(function, X) == names


def test_gradients_are_named_by_their_leaves_beside_auxiliary_results():
    gradient = ["∂params['b']", "∂params['w']"]
    assert outputs(jax.grad(loss, has_aux=True), PARAMS, X) == [*gradient, "worst"]
    both = jax.jit(jax.value_and_grad(loss, has_aux=True))
    assert outputs(both, PARAMS, X) == ["loss", "worst", *gradient]
    assert outputs(jax.grad(lambda x, y: x + y, (0, 1)), 1.0, 2.0) == ["∂x", "∂y"]


def test_a_step_returns_new_state_and_its_variables():
    @jax.jit
    def step(params, x):
        (value, metrics), grads = jax.value_and_grad(loss, has_aux=True)(params, x)
        return jax.tree.map(jnp.subtract, params, grads), value, metrics, grads

    assert outputs(step, PARAMS, X) == [
        "new params['b']", "new params['w']", "value", "metrics['worst']", "grads['b']",
        "grads['w']",
    ]  # fmt: skip


def test_the_groups_of_one_call_share_its_number_and_no_others_do():
    def layer(x):
        return jnp.sin(jnp.sin(x))

    def twice(x):
        return layer(jax.vmap(layer)(x)).sum()

    groups = [g for g in graph_of(jax.grad(twice), X).root.groups if g.name == "layer"]
    first, second, *backward = groups
    assert first.call != second.call
    assert [group.call for group in backward] == [second.call, first.call]
    assert [group.transforms for group in groups] == [("vmap",), (), (), ("vmap",)]


@pytest.mark.parametrize(
    "transform",
    [
        jax.jit,
        lambda f: jax.grad(jax.jit(f)),
        lambda f: jax.grad(jax.checkpoint(f)),
        lambda f: jax.jacfwd(f, 1),
        lambda f: lambda w, xs: jax.vmap(jax.jit(f), (None, 0))(w, xs[None]),
    ],
)
def test_the_names_in_a_loop_survive_and_land_on_no_derivative(transform):
    encode, (weights, xs) = science.lstm()
    graph = graph_of(transform(lambda w, xs: encode(w, xs).sum()), weights, xs[:2])
    cells = [body for body in graph.bodies if any(op.primitive == "tanh" for op in body.ops)]
    assert cells
    for body in cells:
        inputs = [body.values[value].name for value in body.inputs]
        assert [name for name in inputs if name in ("h", "c", "x")] == ["h", "c", "x"]
        assert [pair for pair in named(body) if pair[1] != "split"] == [
            ("gates", "add"),
            ("c", "add"),
            ("h", "mul"),
        ]
    others = [body for body in graph.bodies if body not in cells]
    assert not [pair for body in others for pair in named(body) if pair[0] in ("gates", "h", "c")]


def test_a_name_is_on_the_value_that_the_variable_held():
    """Each named value is computed from the transformed program, and compared with the source's."""

    def f(x):
        square = x * x
        cube = square * x
        ratio = cube / (square + 1)
        return ratio * jnp.exp(cube / 30)

    def tangent(x):
        return jax.jvp(jax.jit(f), (x,), (x + 5,))

    body = next(body for body in graph_of(tangent, X).bodies if body.name == "f")
    (call,) = (eqn for eqn in jax.make_jaxpr(tangent)(X).eqns if "jaxpr" in eqn.params)
    closed = call.params["jaxpr"]
    variables = {
        body.values[op.results[0]].name: eqn.outvars[0] for op, eqn in zip(body.ops, closed.eqns)
    }
    expected = {"square": X**2, "cube": X**3, "ratio": X**3 / (X**2 + 1)}
    inner = jpviz._jax.compat.with_outputs(closed, [variables[name] for name in expected])
    values = jax.core.eval_jaxpr(inner.jaxpr, inner.consts, X, X + 5)
    np.testing.assert_allclose(values, list(expected.values()), rtol=1e-6)


def test_a_callback_that_a_solver_replays_keeps_its_names():
    def field(y, t, k):
        rate = -k * y
        return jnp.tanh(rate)

    graph = graph_of(jax.grad(lambda k: odeint(field, X, jnp.arange(2.0), k).sum()), 1.0)
    bodies = [body for body in graph.bodies if any(op.primitive == "tanh" for op in body.ops)]
    assert len(bodies) >= 2
    for body in bodies:
        assert ("rate", "mul") in named(body)
        assert "field" in [group.name for group in body.groups]


def test_a_function_that_a_library_reexports_goes_by_the_users_spelling():
    nnx = pytest.importorskip("flax.nnx")
    graph = graph_of(lambda x: nnx.swish(x) + 1, X)
    assert graph.root.ops[0].called == "nnx.swish"


@pytest.mark.parametrize("around", [lambda f: f, jax.jit])
def test_a_custom_rules_work_is_under_the_rules_name_and_lines(around):
    @jax.custom_jvp
    def square(x):
        return x * x

    @square.defjvp
    def slope(primals, tangents):
        return square(*primals), jnp.cos(*primals) * tangents[0]

    graph = graph_of(jax.grad(around(lambda x: square(scale(x)).sum())), X)
    found = {
        op.primitive: (graph.frames[op.frame].function, group.name)
        for body in graph.bodies
        for group in body.groups
        for op in body.ops[group.start : group.stop]
        if op.primitive in ("tanh", "cos")
    }
    assert found == {"tanh": ("soften", "soften"), "cos": ("slope", "slope")}


@pytest.mark.parametrize("around", [lambda f: f, jax.jit])
def test_zero_gradients_are_the_leaves_that_the_loss_ignores(around):
    params = {"spare": X, "scalar": jnp.float32(2), "stopped": X + 1, "used": X + 2}
    gradient = around(jax.grad(lambda p: (p["used"] * lax.stop_gradient(p["stopped"])).sum()))
    graph = graph_of(gradient, params)
    found = {b.values[zero.primal].name for b in graph.bodies for zero in b.zero_gradients}
    assert found == {f"p[{key!r}]" for key, leaf in gradient(params).items() if not leaf.any()}


def test_variables_that_hold_themselves_neither_stop_a_trace_nor_change():
    seen = []

    def model(x):
        hidden = x * 2
        settings = locals()
        tree = {"children": [], "value": jnp.cos(hidden)}
        tree["children"].append({"parent": tree})
        chain = hidden
        for _ in range(5000):
            chain = [chain]
        result = jnp.sin(tree["value"]) + 1
        seen.append(sorted(settings))
        return result

    def room():
        try:
            return room() + 1
        except RecursionError:
            return 0

    model(X)
    before = room(), gc.get_threshold(), sys.getrecursionlimit()
    names = dict(named(graph_of(model, X).root))
    assert names == {"hidden": "mul", "tree['value']": "cos", "result": "add"}
    assert seen[0] == seen[1]
    assert (room(), gc.get_threshold(), sys.getrecursionlimit()) == before


def test_objects_that_cannot_be_printed_do_not_stop_a_trace():
    class Unprintable:
        def __repr__(self):
            raise RuntimeError("not ready")

        def __call__(self, x):
            return x

    def model(x):
        table = {Unprintable(): x * 2}
        doubled = next(iter(table.values()))
        return jax.pure_callback(Unprintable(), doubled, doubled)

    assert named(graph_of(model, X).root) == [("doubled", "mul")]


def test_a_lambda_goes_by_its_variable_or_its_parameters():
    halve = lambda carry, _: (carry / 2, None)  # noqa: E731

    def f(x):
        x, _ = lax.scan(halve, x, length=2)
        return jax.vmap(lambda row: row * 2 + 1)(x)

    graph = graph_of(f, X)
    assert graph.bodies[0].name == "halve"
    assert [group.name for group in graph.root.groups] == ["lambda row"]


@pytest.mark.parametrize("around", [lambda f: f, jax.jit])
def test_a_call_is_cut_only_by_the_gradients_outside_it(around):
    def u(w, x):
        return jnp.sin(w * x)

    def residual(w):
        return jax.grad(u, 1)(w, 2.0) ** 2

    graph = graph_of(jax.value_and_grad(around(residual)), 1.0)
    groups = [(g.name, g.phase) for b in graph.bodies for g in b.groups if g.kind == "function"]
    if around is not jax.jit:
        assert groups == [
            ("residual", "forward"), ("u", "forward"), ("u", "backward"),
            ("residual", "backward"), ("u", "backward"), ("u", "backward"),
        ]  # fmt: skip
    else:
        assert {name for name, _ in groups} == {"u"}
    phases = [op.phase for body in graph.bodies for op in body.ops if op.phase]
    assert phases == sorted(phases, reverse=True) and set(phases) == {"forward", "backward"}


def test_a_carry_has_its_best_name_in_both_the_test_and_the_step():
    def settle(x):
        def unsettled(state):
            _, error = state
            return error > 1e-3

        def step(state):
            value, _ = state
            return value / 2, jnp.abs(value).max()

        return lax.while_loop(unsettled, step, (x, jnp.inf))

    loop = [body for body in graph_of(settle, X).bodies if body.name in ("unsettled", "step")]
    assert [[body.values[v].name for v in body.inputs] for body in loop] == [["value", "error"]] * 2
