"""How the first picture shows nested gradients, counted loops, vmap and large closed modules."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import pytest
from jax import lax

import jpviz
from tests import legibility
from tests.pictures import Picture, assert_exact, unquoted

pytestmark = pytest.mark.once


def first_picture(fn, *args):
    program = jpviz.trace(fn)(*args)
    graph = program.draw()
    assert legibility.measure(graph).faults() == []
    return assert_exact(program._graph, graph)


def error(w, x):
    hidden = jax.nn.relu(x @ w)
    predicted = hidden @ w.T
    return jnp.mean((predicted - x) ** 2)


W, X = jnp.ones((4, 8)), jnp.ones((16, 4))


def test_a_gradient_through_a_loop_of_gradient_steps_has_one_pass_of_each_kind():
    def adapted_error(w, x):
        def descend(w, _):
            slope = jax.grad(error)(w, x)
            return w - 0.1 * slope, None

        adapted = lax.scan(descend, w, length=5)[0]
        return error(adapted, x)

    picture = first_picture(jax.grad(adapted_error), W, X)
    passes = [title for title in picture.clusters if title.startswith("adapted_error")]
    assert sorted(passes) == ["adapted_error backward", "adapted_error forward"]
    assert any("×5" in title for title in picture.clusters)


def test_a_formula_of_two_derivatives_is_one_node():
    def log_psi(x):
        radius = jnp.linalg.norm(x)
        return -2 * radius + jnp.log1p(radius)

    def energy(x):
        kinetic = jnp.trace(jax.hessian(log_psi)(x)) + jnp.sum(jax.grad(log_psi)(x) ** 2)
        radius = jnp.linalg.norm(x)
        potential = -2 / radius
        shielded = potential * jnp.exp(-radius)
        return shielded - kinetic / 2

    picture = first_picture(energy, jnp.ones(3))
    assert "forward and backward" in picture.node("kinetic =").text
    assert not picture.clusters


def test_a_derivative_lies_beside_the_forward_pass_of_its_own_gradient():
    def two_steps(w, x):
        w = w - jax.grad(error)(w, x)
        return w - jax.grad(error)(w, 2 * x)

    program = jpviz.trace(two_steps)(W, X)
    picture = assert_exact(program._graph, program.draw(expand="error"))
    starts = {n.id: int(n.covers.split(":")[0]) for n in picture.nodes.values() if n.covers}
    middle = program._graph.root.size / 2
    kept = [arrow for arrow in picture.arrows if "kept" in arrow.text]
    assert len(kept) >= 2
    assert all((starts[a.source] < middle) == (starts[a.target] < middle) for a in kept)


def test_the_body_of_a_fori_loop_lies_in_the_loops_frame():
    def relax(u):
        def sweep(_, u):
            neighbours = jnp.roll(u, 1) + jnp.roll(u, -1)
            change = neighbours / 2 - u
            return u + 0.5 * change

        return lax.fori_loop(0, 40, sweep, u)

    picture = first_picture(relax, jnp.ones(8))
    assert picture.node("change =").clusters == ("scan ×40 sweep",)
    assert picture.node("counter + 1").kind == "op"


def test_the_transposes_that_end_a_vmap_are_no_nodes():
    def path(start):
        def advance(x, _):
            x = x + 0.1 * jnp.sin(x)
            return x, x

        return lax.scan(advance, start, length=6)[1]

    def spread(starts):
        paths = jax.vmap(path)(starts)
        centre = paths.mean(0)
        return jnp.abs(paths - centre).max()

    for fn in (spread, jax.vmap(path)):
        texts = first_picture(fn, jnp.ones((3, 2))).texts()
        assert not [text for text in texts if "vmap" in text or "transpose" in text]


class Block(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.Dense(32, name="fc1")(nn.LayerNorm(name="norm")(x))
        return nn.Dense(8, name="fc2")(nn.gelu(x))


class Stack(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.Dense(8, name="embed")(x)
        for _ in range(4):
            x = Block()(x)
        return nn.Dense(1, name="head")(x).mean()


def test_a_large_closed_node_lists_its_parts():
    variables = jax.eval_shape(Stack().init, jax.random.key(0), X)
    drawn = jpviz.draw(Stack().apply, max_nodes=8)(variables, X)
    assert "calls norm, fc1, fc2" in Picture(drawn).node("Block ×4").text


def test_a_lambda_gives_way_to_the_function_that_it_calls():
    def step(w, x):
        return w - jax.grad(lambda w: 2 * error(w, x))(w)

    assert "grad of error" in unquoted(jpviz.draw(step)(W, X).get("label"))


def test_values_that_merely_pass_a_step_make_no_u():
    def generation(key, theta):
        noise = jax.random.normal(key, (16, 40)) * 0.1
        trials = theta + noise
        clipped = jnp.clip(trials, -1, 1)
        weights = clipped[:, :8] * 2
        start = jnp.sin(jnp.arange(8.0)) + 1
        fitness = jnp.tanh(weights * start).sum(1)
        fitness = fitness - fitness.mean()
        return theta + fitness @ noise / 16

    picture = first_picture(generation, jax.random.key(0), jnp.ones(40))
    assert not [arrow for arrow in picture.arrows if "level" in arrow.classes]


def test_the_zeros_that_start_a_loops_tangent_are_no_node():
    def simulate(speed):
        def advance(u, _):
            u = u + speed * jnp.roll(u, 1)
            return u, u[:2]

        return lax.scan(advance, jnp.ones(8), length=9)[1]

    def misfit(speed):
        traces = simulate(speed)
        residual = traces - 1
        return jnp.sum(residual**2)

    picture = first_picture(jax.grad(misfit), jnp.ones(8))
    joined = {end for edge in picture.edges for end in edge[:2]}
    assert [n.text for n in picture.nodes.values() if n.id not in joined and not n.source] == []


def test_a_statement_names_a_function_that_it_calls_by_another_name():
    def decay(x):
        rate = jnp.exp(-x)
        return -rate * x

    def midpoint(f, x):
        k1 = f(x)
        k2 = f(x + 0.05 * k1)
        moved = x + 0.1 * k2
        return jnp.clip(moved, 0, 1)

    picture = first_picture(lambda x: midpoint(decay, x), jnp.ones(4))
    assert "calls decay" in picture.node("k1 = f(x)").text
