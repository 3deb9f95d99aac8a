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


@functools.cache
def tall():
    """Its static picture takes a whole sheet."""

    def encode(x, w):
        a = jnp.sin(x @ w)
        b = jnp.cos(a @ w)
        c = jnp.tanh(b) * 2
        d = jnp.exp(c) - 1
        e = jnp.abs(d) / 3
        f = jnp.sqrt(e) + 1
        g = jnp.log(f) ** 2
        return jnp.floor(g) + 4

    def decode(x):
        a = jnp.sinh(x @ x)
        b = jnp.cosh(a @ a)
        c = jnp.tan(b) * 2
        d = jnp.expm1(c) - 1
        e = jnp.sign(d) / 3
        f = jnp.cbrt(e) + 1
        g = jnp.log1p(f) ** 2
        return jnp.ceil(g) + 4

    def codec(x, w):
        code = encode(x, w)
        return decode(code)

    return jpviz.trace(codec)(jnp.ones((4, 4)), jnp.ones((4, 4)))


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
