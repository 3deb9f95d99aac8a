"""Picture does what pydot.Dot does, on either Graphviz."""

import copy
import io
import json
import os
import pickle
import struct
from xml.etree import ElementTree

import pydot
import pytest

from jpviz._output.graphviz import Picture, RenderError, render

pytestmark = pytest.mark.once


def points(svg):
    root = ElementTree.fromstring(svg)
    return tuple(float(root.get(side).removesuffix("pt")) for side in ("width", "height"))


def pixels(png):
    assert png.startswith(b"\x89PNG")
    return struct.unpack(">II", png[16:24])


def box(width, height, attributes=""):
    """A picture of exactly this many inches."""
    return f'digraph "a{{b" {{ pad=0 {attributes} a [shape=box width={width} height={height}] }}'


def test_writes_svg_png_and_pdf(engine, picture, tmp_path):
    picture.write_svg(tmp_path / "a.svg")
    picture.write_png(str(tmp_path / "a.png"))
    assert picture.write(os.fsencode(tmp_path / "a.pdf"), format="pdf") is True
    svg = (tmp_path / "a.svg").read_bytes()
    assert "größe" in svg.decode() and "×2 → 漢" in svg.decode()
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    sharp = [side * 192 / 72 for side in points(svg)]
    assert pixels((tmp_path / "a.png").read_bytes()) == pytest.approx(sharp, abs=3)
    assert "resolution" not in picture.to_string()


def test_dot_text_is_utf8_unless_asked(engine, tmp_path):
    graph = Picture(charset="latin1")
    graph.add_node(pydot.Node("a", label="größe"))
    path = tmp_path / "a.dot"
    graph.write_raw(path)
    assert path.read_bytes() == graph.to_string().encode()
    graph.write(path, encoding="latin1")
    assert path.read_bytes() == graph.to_string().encode("latin1")
    assert "größe" in graph.create_svg(encoding="latin1").decode()
    graph.write_dot(path, encoding="latin1")
    assert b"pos=" in path.read_bytes()


def test_renders_the_current_state(engine, picture):
    width, height = points(picture.create_svg())
    picture.set_rankdir("LR")
    picture.get_node("in0")[0].set_color("#123456")
    assert height > points(picture.create_svg())[1] and width < points(picture.create_svg())[0]
    assert "#123456" in picture._repr_svg_()


def test_prog_is_a_name_or_a_list(engine, picture):
    assert picture.create_plain(prog="neato") != picture.create_plain()
    picture.add_node(pydot.Node("own", color="blue"))
    picture.set_prog(["dot", "-Grankdir=LR", "-Ncolor=red", "-Ecolor=green"])
    laid_out = json.loads(picture.create(format="json0"))
    assert laid_out["rankdir"] == "LR"
    assert [node["color"] for node in laid_out["objects"]] == ["red", "red", "blue"]
    assert laid_out["edges"][0]["color"] == "green"


def test_given_positions_are_kept(engine):
    plain = render('graph { a [pos="0,0"] b [pos="720,0"] }', "plain", prog=["neato", "-n2"])
    a, b = (float(row.split()[2]) for row in plain.splitlines() if row.startswith(b"node"))
    assert b - a == pytest.approx(10)


def test_shape_files_are_found_by_their_names(engine, tmp_path):
    image = pytest.importorskip("PIL.Image")
    image.new("RGB", (40, 40), (255, 0, 0)).save(tmp_path / "red.png")
    graph = Picture()
    graph.add_node(pydot.Node("a", image='"red.png"', label='""'))
    graph.set_shape_files(str(tmp_path / "red.png"))
    drawn = image.open(io.BytesIO(graph.create_png())).convert("RGB")
    assert drawn.getpixel((drawn.width // 2, drawn.height // 2)) == (255, 0, 0)


@pytest.mark.parametrize("setting", ["dpi=50", "resolution=50"])
def test_the_users_dpi_wins(engine, setting):
    assert pixels(render(box(2, 1, setting), "png")) == (100, 50)


def test_a_long_picture_gets_a_lower_dpi(engine):
    assert pixels(render(box(300, 0.5), "png")) == pytest.approx((300 * 109, 54.5), abs=1)


@pytest.mark.parametrize(
    ("text", "size"),
    [(box(500, 1), "36,000 × 72"), (box(200, 1, "dpi=200"), "40,000"), (box(400, 400), "28,800")],
)
def test_too_large_for_png_is_refused(engine, text, size):
    with pytest.raises(RenderError, match=f"too large for PNG: {size}.*SVG"):
        render(text, "png")


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))]
)
def test_copies_keep_everything(programs, picture, duplicate):
    picture.timeout, picture.note = 7, "kept"
    picture.set_prog("neato")
    twin = duplicate(picture)
    assert (type(twin), twin.timeout, twin.note, twin.prog) == (Picture, 7, "kept", "neato")
    assert twin.create_svg() == picture.create_svg()


def test_a_deep_copy_is_independent(picture):
    before = picture.to_string()
    twin = copy.deepcopy(picture)
    twin.get_node("in0")[0].set_color("red")
    twin.add_edge(pydot.Edge("out0", "more"))
    assert picture.to_string() == before
    assert "out0 -> more" in twin.to_string()


def test_the_users_modules_do_not_reach_the_child(programs, picture, tmp_path, monkeypatch):
    for name in ("_graphviz", "pygraphviz", "sitecustomize", "os", "typing"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONINSPECT", "1")
    assert b"out0" in picture.create_svg()
