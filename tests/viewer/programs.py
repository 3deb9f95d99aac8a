"""Small programs with something for each part of the viewer to show."""

import functools

import jax
import jax.numpy as jnp

import jpviz
from jpviz._ir import Finding, Note, Overlay, Row, Table, path_of, place_of
from jpviz._ir.overlay import Axis, Curve, Plot, Point


def dense(layer, x):
    hidden = x @ layer["w"]
    return jax.lax.tanh(hidden)


def block(layer, x):
    return x + dense(layer, x)


def summarise(x):
    total, _ = jax.lax.scan(lambda carry, row: (carry + jax.lax.sin(row), None), x[0], x)
    return total.astype(jnp.bfloat16)


def network(layers, x, unused):
    for layer in layers:
        x = block(layer, x)
    return summarise(x)


LAYERS = 12
TANH_LINE = dense.__code__.co_firstlineno + 2


@functools.cache
def stack():
    layers = [{"w": jnp.ones((8, 8))}] * LAYERS
    return jpviz.trace(network)(layers, jnp.ones((5, 8)), jnp.ones(3))


@functools.cache
def gradient():
    def loss(layers, x):
        for layer in layers:
            x = block(layer, x)
        return summarise(x).sum()

    return jpviz.trace(jax.grad(loss))([{"w": jnp.ones((8, 8))}] * LAYERS, jnp.ones((5, 8)))


def operations(program):
    """The place, pass and result types of every equation of every call."""
    bodies, pending = program._graph.bodies, [((), program._graph.root, "")]
    for path, body, around in pending:
        for at, op in enumerate(body.ops):
            phase = op.phase or around
            yield op, place_of((*path, at)), phase, [body.values[v].type for v in op.results]
            pending += [((*path, at, n), bodies[r.body], phase) for n, r in enumerate(op.regions)]


def places(program, primitive):
    return [place for op, place, _, _ in operations(program) if op.primitive == primitive]


def with_facts(program, *overlays, findings=()):
    return jpviz.Program(program._graph._replace(overlays=overlays, findings=findings))


def with_energy():
    """An overlay that the viewer has never heard of: layer n takes n kJ."""
    matmuls, (sin,) = places(stack(), "dot_general"), places(stack(), "sin")
    amounts = {place: 1000.0 * (n + 1) for n, place in enumerate(matmuls)}
    rows = tuple(Row((f"layer {n + 1}", f"{n + 1} kJ"), at) for n, at in enumerate(matmuls))
    points = (Point(n, amounts[at], f"layer {n + 1}", at) for n, at in enumerate(matmuls))
    layers = Curve("layers", (*points, Point(0, 0), Point(1, float("nan"))), joined=False)
    energy = Overlay(
        "energy", "Energy", "78 kJ in all", "Read off a meter.", "J",
        amounts={**amounts, sin: None, place_of(path_of(sin)[:1]): None},
        notes={matmuls[-1]: Note("Too hot to touch", "hot", "alert")},
        tables=(Table("Hottest", ("Layer", "Energy"), rows),),
        plots=(Plot("Heat", Axis("Depth"), Axis("Energy", "J", log=True), (layers,)),),
        series=tuple(amounts.items()),
    )  # fmt: skip
    finding = Finding("wobble", "This wobbles.", "programs.py:1", "Hold it still.", sin)
    return with_facts(stack(), energy, findings=(finding,))
