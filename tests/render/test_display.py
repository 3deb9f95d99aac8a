"""Pictures in a notebook, in a browser and in a plain script."""

import base64
import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import pydot
import pytest

from jpviz._output.graphviz import FONT, Picture, render, view_pydot
from tests.notebook import run_cells

pytestmark = pytest.mark.once

SET_UP = """
import os, pydot
from jpviz._output.graphviz import Picture, view_pydot
os.environ["PATH"] = ""
def build(kind, name):
    graph = kind(graph_type="digraph")
    graph.add_node(pydot.Node(name, id="in0"))
    return graph
"""


def test_a_real_notebook():
    _, [last_value], [viewed] = run_cells(
        [SET_UP, "build(Picture, 'first')", "view_pydot(build(pydot.Dot, 'second'))"]
    )
    assert (last_value.output_type, viewed.output_type) == ("execute_result", "display_data")
    first, second = (ElementTree.fromstring(o.data["image/svg+xml"]) for o in (last_value, viewed))
    assert "first" in first.itertext() and "second" in second.itertext()
    ids = [node.get("id") for svg in (first, second) for node in svg.iterfind(".//*[@id]")]
    assert len(set(ids)) == len(ids) == 4
    for output, svg in ((last_value, first), (viewed, second)):
        assert base64.b64decode(output.data["image/png"]).startswith(b"\x89PNG")
        inches = float(svg.get("width").removesuffix("pt")) / 72
        assert output.metadata["image/png"]["width"] == round(inches * 96)


def test_isolation_keeps_references_and_text(engine):
    graph = Picture(dpi=300)
    label = '" id=\\"x url(#y)"'
    graph.add_node(pydot.Node("a", style="filled", fillcolor='"red:blue"', label=label))
    root = ElementTree.fromstring(svg := graph._repr_svg_())
    [gradient] = re.findall(r'fill="url\(#(.*?)\)', svg)
    assert root.find(f".//*[@id='{gradient}']").tag.endswith("linearGradient")
    assert ' id="x url(#y)' in root.itertext()
    assert root.get("height") == "44pt"  # Half an inch and the padding, whatever the dpi.


@pytest.mark.parametrize("kind", [pydot.Dot, pydot.Graph, pydot.Cluster])
def test_outside_a_notebook_the_path_is_printed(programs, kind, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    graph = kind("g")
    graph.add_edge(pydot.Edge("from_here", "there"))
    assert view_pydot(graph) is None
    path = Path(capsys.readouterr().out.removeprefix("The picture is in ").strip())
    assert "from_here" in ElementTree.parse(path).getroot().itertext()


def test_viewing_something_else():
    with pytest.raises(TypeError, match="got function: call it with its arguments first"):
        view_pydot(lambda: None)


@pytest.fixture(scope="module")
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium).new_page()


@pytest.mark.parametrize("inches", [2, 20])
def test_fits_a_cell_and_is_not_magnified(page, inches):
    graph = Picture(pad=0)
    graph.add_node(pydot.Node("a", shape="box", width=inches, height=inches / 2))
    svg = graph._repr_svg_()
    image = f'<img style="max-width:100%" src="data:image/svg+xml,{quote(svg)}">'
    page.set_content(
        f'<div style="width:600px">{svg}{image}</div>'
    )  # As VS Code and JupyterLab do.
    width = min(600, inches * 96)
    for tag in ("svg", "img"):
        shown = page.locator(tag).bounding_box()
        assert (shown["width"], shown["height"]) == pytest.approx((width, width / 2), abs=1)


def test_text_fits_its_box_in_a_browser(page, engine):
    label = "<b>softmax_cross_entropy_with_integer_labels</b>"
    text = f'graph {{ a [fontname="{FONT}" fontsize=11 shape=box margin=0 label=<{label}>] }}'
    page.set_content(render(text, "svg").decode())
    drawn, room = (page.locator(f".node {tag}").bounding_box() for tag in ("text", "polygon"))
    assert 0.9 < drawn["width"] / room["width"] < 1.03
