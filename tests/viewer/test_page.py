"""The file itself: hostile text, notebooks, and what it leaves out."""

import base64
import gzip
import html
import json
import re
import runpy
import tempfile
from importlib import resources
from pathlib import Path
from xml.etree import ElementTree

import jax.numpy as jnp
import pytest

import jpviz
from jpviz._ir import Finding, Note, Overlay, Row, Table
from tests.notebook import run_cells
from tests.viewer.browser import Viewer
from tests.viewer.programs import LAYERS, stack, with_facts

pytestmark = pytest.mark.once
expect = pytest.importorskip("playwright.sync_api").expect

HOSTILE = "</script><img src=x onerror=alert(1)>$data"


def hostile_program(folder):
    path = folder / "<img src=x onerror=alert(2)>.py"
    path.write_text(
        "import jax\n"
        "def f(tree):\n"
        f"    with jax.named_scope({HOSTILE!r}):\n"
        f"        return jax.lax.sin(tree[{HOSTILE!r}]) * 2  # <!-- </style>\n"
        f"f.__name__ = {HOSTILE!r}\n"
    )
    program = jpviz.trace(runpy.run_path(str(path))["f"])({HOSTILE: jnp.ones(2)})
    overlay = Overlay(
        *[HOSTILE] * 5,
        amounts={"0": 1.0, "1": float("nan")},
        notes={"0": Note(HOSTILE + "\x1b\ud800", HOSTILE, "alert")},
        tables=(Table(HOSTILE, (HOSTILE,), (Row((HOSTILE,), HOSTILE),)),),
    )
    return with_facts(program, overlay, findings=(Finding(*[HOSTILE] * 4, "1"),))


def test_hostile_text_stays_text(open_viewer, tmp_path):
    viewer = open_viewer(hostile_program(tmp_path), collapse_primitives=False)
    page = viewer.page
    assert page.title() == f"{HOSTILE} · jpviz"
    viewer.box("sin").click()
    for tab in ("Details", "Overlay", "Findings", "Source"):
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tab", name=tab)).to_have_attribute("aria-selected", "true")
        expect(page.locator("#panel")).to_contain_text(HOSTILE)
        assert page.locator("img").count() == 0
    assert viewer.search("onerror") != "No match"
    assert page.locator("img").count() == 0
    root = ElementTree.fromstring(viewer.export("svg"))
    assert HOSTILE in [element.text for element in root.iter()]
    tags = {element.tag.partition("}")[2] for element in root.iter()}
    assert tags <= {"svg", "g", "rect", "text", "tspan", "title", "path", "polygon"}
    assert viewer.export("png").startswith(b"\x89PNG")


def unpacked(path):
    sections = re.findall(r'id="data-(?!engine)\w+">([^<]*)', path.read_text())
    return "".join(gzip.decompress(base64.b64decode(text)).decode() for text in sections)


def test_a_file_is_reproducible_and_can_leave_out_source(tmp_path):
    paths = [tmp_path / f"{name}.html" for name in "abc"]
    for path, source in zip(paths, (True, True, False)):
        stack().save(path, source=source)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert "jax.lax.tanh(hidden)" in unpacked(paths[0])
    assert "jax.lax.tanh(hidden)" not in unpacked(paths[2])
    assert str(Path(__file__).parent) not in unpacked(paths[0])


def test_the_licences_of_the_bundled_engine_ship_with_it():
    shipped = (resources.files("jpviz._output.viewer") / "static" / "LICENSES.txt").read_text()
    manifest = json.loads((Path(__file__).parents[2] / "viewer" / "package.json").read_text())
    (version,) = manifest["dependencies"].values()  # Another library needs its licence too.
    assert f"Viz.js {version}" in shipped
    assert "Eclipse Public License" in shipped and "The MIT License" in shipped


def test_a_file_cut_short_says_so(context, tmp_path):
    stack().save(path := tmp_path / "cut.html")
    text = path.read_text()
    path.write_text(text[: text.index('id="data-scene"') + 200])
    with context.new_page() as page:
        page.goto(path.as_uri())
        expect(page.locator("#status")).to_contain_text("cut short", timeout=20_000)


def test_several_in_one_notebook_keep_apart(tab, tmp_path):
    cells = [
        p._repr_mimebundle_()["text/html"] for p in (stack(), stack(), hostile_program(tmp_path))
    ]
    (path := tmp_path / "notebook.html").write_text("<meta charset=utf-8>" + "".join(cells))
    tab.goto(path.as_uri())
    frames = [element.content_frame() for element in tab.query_selector_all("iframe")]
    first, second, third = (Viewer(frame).ready() for frame in frames)
    first.toggle(f"block ×{LAYERS}")
    assert "block" in first.titles() and "block" not in second.titles()
    assert third.page.text_content("h1") == HOSTILE
    assert first.page.evaluate("origin") == "null"
    with tab.expect_download():
        first.page.click("#svg")


def test_where_frames_are_removed_the_picture_is_left(tab):
    bundle = stack()._repr_mimebundle_()
    tab.set_content(re.sub("<iframe.*</iframe>", "", bundle["text/html"], flags=re.DOTALL))
    assert tab.locator("img").evaluate("image => image.naturalHeight") > 100
    assert f"block ×{LAYERS}" in html.unescape(bundle["image/svg+xml"])
    assert bundle["text/plain"] == repr(stack())


def test_where_workers_are_forbidden_the_page_lays_out(context, tmp_path):
    policy = """<meta charset=utf-8>
        <meta http-equiv=Content-Security-Policy content="worker-src 'none'">"""
    (path := tmp_path / "strict.html").write_text(policy + stack()._repr_mimebundle_()["text/html"])
    with context.new_page() as page:
        page.goto(path.as_uri())
        assert f"block ×{LAYERS}" in Viewer(page.frames[1]).ready().titles()
        assert page.frames[1].evaluate("typeof jpvizEngine") == "function"


def test_show_from_a_script_writes_a_page(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stack().show(depth=1)
    (path,) = tmp_path.glob("*.html")
    assert str(path) in capsys.readouterr().out
    stack().save(saved := tmp_path / "saved.html", depth=1)
    assert path.read_bytes() == saved.read_bytes()


def test_show_in_a_kernel_is_inline(tmp_path):
    stack().save(path := tmp_path / "program.json")
    (outputs,) = run_cells([f"import jpviz; p = jpviz.load({str(path)!r}); p.show(); p"])
    assert [output.output_type for output in outputs] == ["display_data", "execute_result"]
    assert all("<iframe" in output.data["text/html"] for output in outputs)
