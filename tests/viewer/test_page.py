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
from jpviz._output.viewer import alike, reuse
from tests.notebook import run_cells
from tests.programs import constructs, models
from tests.viewer.browser import Viewer
from tests.viewer.drivers import ChromiumTab
from tests.viewer.programs import stack, with_facts

pytestmark = pytest.mark.once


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


def test_hostile_text_stays_text(tab, visit, tmp_path):
    viewer = visit(tab, hostile_program(tmp_path), collapse_primitives=False)
    assert tab.run("() => document.title") == f"{HOSTILE} · jpviz"
    viewer.go_to("sin")
    for name in ("Details", "Overlay", "Findings", "Table", "Source"):
        viewer.click(f"#tab-{name}").shows(f"#panel-{name}", HOSTILE)
    assert viewer.search("onerror") and viewer.attribute("img", "src") == []
    root = ElementTree.fromstring(viewer.export("svg"))
    assert HOSTILE in [element.text for element in root.iter()]
    tags = {element.tag.partition("}")[2] for element in root.iter()}
    assert tags <= {"svg", "g", "rect", "text", "tspan", "title", "path", "polygon"}
    assert viewer.export("png").startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["linen_train_step", "equinox_mlp_grad", "constructs"])
def test_reusing_levels_and_paints_changes_nothing(name, tmp_path, monkeypatch):
    cases = (
        [lambda: getattr(models, name)(3)] if name != "constructs" else constructs.CASES.values()
    )
    programs = [jpviz.trace(fn)(*args) for fn, args, *_ in (case() for case in cases)]

    def pages():
        for program in programs:
            program.save(path := tmp_path / "page.html")
            yield unpacked(path)

    reused = list(pages())
    signature = reuse.Reuse._signature
    monkeypatch.setattr(reuse.Reuse, "_signature", lambda r, item: (item, *signature(r, item)[1:]))
    monkeypatch.setattr(alike.Alike, "classes", each_its_own)
    assert [page == fresh for page, fresh in zip(reused, pages())] == [True] * len(programs)


def each_its_own(self, items):
    self.samples += items
    return range(len(self.samples) - len(items), len(self.samples))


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


def test_a_file_cut_short_says_so(browser, tmp_path):
    stack().save(path := tmp_path / "cut.html")
    text = path.read_text()
    path.write_text(text[: text.index('id="data-scene"') + 200])
    with browser.new_page() as page:
        page.goto(path.as_uri())
        Viewer(ChromiumTab(page)).shows("#status", "cut short")


def test_several_in_one_notebook_keep_apart(chromium_tab, tmp_path):
    cells = [
        p._repr_mimebundle_()["text/html"] for p in (stack(), stack(), hostile_program(tmp_path))
    ]
    (path := tmp_path / "notebook.html").write_text(
        "<meta charset=utf-8><body style='margin:0'>" + "".join(cells)
    )
    chromium_tab.resize(1000, 2000)
    chromium_tab.goto(path.as_uri())
    first, second, third = (Viewer(chromium_tab.frame(number)).ready() for number in range(3))
    first.toggle("layers")
    assert "layers" not in first.texts() and "layers" in second.texts()
    assert third.text("h1") == HOSTILE
    assert first.tab.run("() => origin") == "null"
    with chromium_tab.page.expect_download():
        first.click("#svg")


def test_where_frames_are_removed_the_picture_is_left(chromium_tab):
    bundle, page = stack()._repr_mimebundle_(), chromium_tab.page
    page.set_content(re.sub("<iframe.*</iframe>", "", bundle["text/html"], flags=re.DOTALL))
    assert page.locator("img").evaluate("image => image.naturalHeight") > 100
    assert "summarise" in html.unescape(bundle["image/svg+xml"])
    assert bundle["text/plain"] == repr(stack())


def test_where_workers_are_forbidden_the_page_lays_out(browser, tmp_path):
    policy = """<meta charset=utf-8>
        <meta http-equiv=Content-Security-Policy content="worker-src 'none'">"""
    (path := tmp_path / "strict.html").write_text(policy + stack()._repr_mimebundle_()["text/html"])
    with browser.new_page() as page:
        page.goto(path.as_uri())
        viewer = Viewer(ChromiumTab(page).frame(0)).ready()
        assert "layers" in viewer.texts()
        assert viewer.tab.run("() => typeof jpvizEngine") == "function"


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
