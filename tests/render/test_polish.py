"""A small picture is laid out several times. It stays the same picture."""

import shutil

import jax
import jax.numpy as jnp
import pydot
import pytest

import jpviz
from jpviz._output.geometry import Geometry
from jpviz._output.graphviz import render
from jpviz._output.graphviz.errors import RenderError
from jpviz._output.mirror import mirrored
from jpviz._output.polish import PolishedPicture
from tests import legibility

pytestmark = pytest.mark.once


def loss(w, x):
    hidden = jnp.tanh(x @ w + 1)
    scaled = jnp.sin(hidden) * 2 - hidden
    return jnp.mean(scaled**2)


@pytest.fixture
def gradient():
    return jpviz.draw(jax.grad(loss), title='pos="1,2"')(jnp.ones((4, 4)), jnp.ones((2, 4)))


def test_a_mirror_swaps_left_and_right_and_keeps_the_words(engine, gradient):
    text = gradient.to_string()
    svg, image = render(text, "svg"), render(mirrored(render(text, "dot").decode()), "svg")
    before, after = Geometry(svg), Geometry(image)
    assert sorted(legibility.words(image)) == sorted(legibility.words(svg))
    assert 'pos="1,2"' in legibility.words(image)
    wires = {wire.name: wire.points[0] for wire in before.wires}
    pairs = [(wires[wire.name], wire.points[0]) for wire in after.wires]
    assert len(pairs) == len(wires) > 5
    for same in ([a[0] + b[0] for a, b in pairs], [a[1] - b[1] for a, b in pairs]):
        assert max(same) - min(same) < 2


def leftward():
    """Graphviz puts a node with no constraint where it meets it, here against its arrow."""
    graph = PolishedPicture("g", graph_type="digraph")
    for name in ("to", "from"):
        graph.add_edge(pydot.Edge("top", name))
    graph.add_edge(pydot.Edge("from", "to", constraint="false", **{"class": "level"}))
    return graph


def test_arrows_along_a_row_point_to_the_right(engine):
    (wire,) = [w for w in Geometry(leftward().create_svg()).wires if "level" in w.classes]
    assert wire.points[0][0] < wire.points[-1][0]


def test_the_size_of_a_layout_does_not_depend_on_the_dpi(engine, gradient):
    size = Geometry(gradient.create_svg()).size
    gradient.set("dpi", 300)
    assert Geometry(gradient.create_svg()).size == pytest.approx(size, rel=0.06)


@pytest.mark.parametrize("failing", ["first", "others"])
def test_an_order_on_which_graphviz_fails_does_not_lose_the_picture(request, failing, tmp_path):
    dot = shutil.which("dot") or pytest.skip("no dot on PATH")
    graph, seen = leftward(), tmp_path / "seen"
    test = "!" if failing == "first" else ""
    request.getfixturevalue("fake")(
        f"""case "$*" in *plain*) exec {dot} "$@";; esac
        if [ {test} -e {seen} ]; then touch {seen}; echo "Error: trouble" >&2; exit 1; fi
        touch {seen}; exec {dot} "$@" """
    )
    assert sorted(legibility.words(graph.create_svg())) == ["from", "to", "top"]


def test_a_picture_that_always_fails_says_why(fake):
    fake('echo "Error: trouble" >&2; exit 1')
    with pytest.raises(RenderError, match="trouble"):
        leftward().create_svg()
