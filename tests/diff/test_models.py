"""A change to one layer of a twelve-layer train step marks that layer's work only."""

import functools

import pytest

import jpviz
from jpviz._ir import ops_along, path_of
from tests.diff.helpers import overlay_in, overlay_of, rows
from tests.diff.transformer import train_step
from tests.programs.models import equinox_mlp_grad

pytestmark = pytest.mark.once
LAYER = "Block_2"


@functools.cache
def traced(change, layers):
    fn, args = train_step(layers, 2, change)
    return jpviz.trace(fn)(*args)


@functools.cache
def changed(change):
    """Tracing is slow, so one change has twelve layers and the others four."""
    layers = 12 if change == "activation" else 4
    return jpviz.diff(traced(None, layers), traced(change, layers))


def parts_of(graph):
    """For each operation of the step, the pass of the layer that it is in, or `update` if it is
    optimizer work that ends in the layer's results alone. Found without any diff."""
    body = graph.bodies[graph.root.ops[0].regions[0].body]
    parts = {at: g.phase for g in body.groups if g.name == LAYER for at in range(g.start, g.stop)}
    values = {v for v, leaf in zip(body.outputs, graph.outputs) if LAYER in leaf.name}
    values |= {v for v, leaf in zip(body.inputs, graph.inputs) if LAYER in leaf.name}
    updates = [(at, op) for at, op in enumerate(body.ops) if not op.phase]
    for at, op in reversed(updates):
        if op.regions:  # Adam's bias correction takes the count, then one operand for each result.
            inner = graph.bodies[op.regions[0].body]
            wanted = {v for v, result in zip(inner.outputs, op.results) if result in values}
            for index, step in enumerate(inner.ops):
                if wanted.intersection(step.results):
                    parts[at, index] = "update"
                    values.add(op.operands[inner.inputs.index(step.operands[0])])
        elif values.intersection(op.results):
            parts[at] = "update"
            values.update(v for v in op.operands if body.values[v].type.shape)
    return parts


def marked_parts(diff):
    graph = diff._graph
    parts = parts_of(graph)
    found = set()
    for place in overlay_in(diff).notes:
        if place.startswith("b"):  # The correction's body serves both of Adam's moments.
            number, index = map(int, place[1:].split("."))
            step = graph.bodies[graph.root.ops[0].regions[0].body]
            calls = [
                at
                for at, op in enumerate(step.ops)
                if op.regions[:1] and op.regions[0].body == number
            ]
            found.update(parts.get((at, index), place) for at in calls)
        elif path := path_of(place):
            indices = [index for _, index, _ in ops_along(graph, path)][1:]
            found.add(parts.get(indices[0]) or parts.get(tuple(indices), place))
        else:
            leaves = graph.inputs if place.startswith("in") else graph.outputs
            assert LAYER in leaves[int(place.lstrip("inout"))].name
    return found


@pytest.mark.parametrize(
    ("change", "parts", "marks"),
    [
        ("activation", {"forward", "backward"}, {"added"}),
        ("width", {"forward", "backward", "update"}, {"changed"}),
        ("sublayer", {"forward", "backward", "update"}, {"added"}),
    ],
)
def test_only_the_changed_layer_is_marked(change, parts, marks):
    diff = changed(change)
    overlay = overlay_in(diff)
    assert marked_parts(diff) == parts
    assert {note.mark for note in overlay.notes.values()} == marks
    picture = diff.draw().to_string()
    assert picture.count("<b>FeedForward_0</b>") == 1


def test_replaced_work_is_named_on_what_replaces_it():
    overlay = overlay_in(changed("activation"))
    assert {note.badge for note in overlay.notes.values()} == {"relu replaces gelu"}
    listed = [row[:2] for row in rows(overlay, "Operations")]
    assert listed == [("added", "relu"), ("removed", "gelu")] * 2


def test_new_types_are_listed_once_for_each_line_and_group():
    found = rows(overlay_in(changed("width")), "Operations")
    assert len({row[3:] for row in found}) == len(found) < 25
    assert found[0][1].startswith("dot_general, ") and found[0][3].endswith("Dense_0")


def test_a_removed_sublayer_is_exactly_the_work_that_is_missing():
    before, after = traced("sublayer", 4), traced(None, 4)
    overlay = overlay_of(before, after)
    missing = before._graph.root.size - after._graph.root.size
    assert f"; {missing} operations removed;" in overlay.summary
    assert [row[1] for row in rows(overlay, "Operations") if LAYER in row[3]] == ["LayerNorm_0"] * 2


def test_a_deeper_mlp_gains_one_layer_though_its_last_is_renumbered():
    before, after = (jpviz.trace(fn)(*args) for fn, args in map(equinox_mlp_grad, (3, 4)))
    found = rows(overlay_of(before, after), "Operations")
    assert [(row[0], set(row[1].split(", "))) for row in found] == [
        ("added", {"model.layers[3]", "relu"})
    ] * 2
