import html
import re
from collections import Counter

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import jpviz
from jpviz._ir import ops_along, path_of
from tests.programs.constructs import mesh_2x4

MESH = mesh_2x4()


def named(*spec, mesh=MESH):
    return NamedSharding(mesh, P(*spec))


def array(shape, *spec, mesh=MESH, dtype=jnp.float32):
    return jax.ShapeDtypeStruct(shape, dtype, sharding=named(*spec, mesh=mesh))


def unplaced(*shape):
    return jax.ShapeDtypeStruct(shape, jnp.float32)


def mapped(function, inputs=(), outputs=(), mesh=MESH, **options):
    options.setdefault("check_vma", False)
    return jax.shard_map(function, mesh=mesh, in_specs=P(*inputs), out_specs=P(*outputs), **options)


def graph_of(function, *args, **options):
    return jpviz.trace(function, **options)(*args)._graph


def types_at(graph, primitive):
    """The operand types, then the result types, of each such operation."""
    return [
        [body.values[value].type for value in (*op.operands, *op.results)]
        for body in graph.bodies
        for op in body.ops
        if op.primitive == primitive
    ]


def outputs(graph):
    return [graph.root.values[value].type for value in graph.root.outputs]


def communication(program):
    return program._facts.overlay("communication")


def total(program):
    overlay, graph = communication(program), program._graph
    root = len(graph.bodies) - 1
    places = [p for at in range(len(graph.root.ops)) for p in (str(at), f"b{root}.{at}")]
    return sum(overlay.amounts.get(place) or 0 for place in places)


def rows(program, title):
    overlay = communication(program)
    tables = [table for table in (overlay.tables if overlay else ()) if table.title == title]
    return [dict(zip(t.columns, r.cells), place=r.place) for t in tables for r in t.rows]


def added(program):
    return rows(program, "Added by the compiler")


def op_at(program, place):
    return ops_along(program._graph, path_of(place))[-1][2]


def kinds_added(program):
    return Counter({row["#"]: row["collective"] for row in added(program)}.values())


def kinds_compiled(function, *args):
    """The collectives in the text of the user's own compilation, in which jpviz has no part."""
    text = function.lower(*args).compile().as_text()
    kinds = "all-reduce|all-gather|all-to-all|reduce-scatter|collective-permute"
    return Counter(re.findall(rf" ({kinds})(?:-start)?\(", text))


def words(picture):
    """The text of a picture's labels."""
    labels = re.findall(r'label=(<.*?>(?=[,\]; \n]+(?:\w+=|;|\n|$))|".*?")', picture.to_string())
    text = re.sub(r"<[^<>]*>", " ", " ".join(label[1:-1] for label in labels))
    return " ".join(html.unescape(text).split())
