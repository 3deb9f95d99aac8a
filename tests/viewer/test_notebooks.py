"""The picture and the viewer in JupyterLab, marimo and nbconvert, and the tutorial in a kernel."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.notebook import run_cells
from tests.viewer.drivers import eventually
from tests.viewer.lab import jupyterlab
from tests.viewer.programs import stack

pytestmark = pytest.mark.once
nbformat = pytest.importorskip("nbformat")
expect = pytest.importorskip("playwright.sync_api").expect

ROOT = Path(__file__).parents[2]
CELLS = [
    "import jax, jax.numpy as jnp, jpviz\nx = jnp.ones(3)",
    "def helper(x): return jnp.sin(x) * x",
    "def f(x):\n    return jax.lax.scan(lambda c, r: (helper(c + r), None), 0.0, x)[0]",
    "jpviz.draw(f, expand='helper')(x)",
    "jpviz.trace(f)(x).show(expand='helper')",
]


def brightness(element):
    from PIL import Image, ImageStat

    return ImageStat.Stat(Image.open(io.BytesIO(element.screenshot())).convert("L")).median[0]


def test_draw_edit_draw_save_and_reopen_in_jupyterlab(browser, tmp_path):
    pytest.importorskip("jupyterlab")
    (folder := tmp_path / "notebooks").mkdir()
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    cells = list(map(nbformat.v4.new_code_cell, CELLS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "own.ipynb")
    window = {"viewport": {"width": 1300, "height": 1700}, "color_scheme": "null"}
    with jupyterlab(tmp_path) as address, browser.new_context(**window) as context:
        page = context.new_page()
        page.set_default_timeout(90_000)

        def command(name, **given):
            page.evaluate("([n, a]) => { jupyterapp.commands.execute(n, a) }", [name, given])

        def shows(word):
            picture = page.locator(f'.jp-RenderedSVG img[src*="jnp.{word}"]')
            picture.wait_for()
            frame = page.frame_locator("iframe.jpviz")
            frame.locator("#canvas .node", has_text=f"jnp.{word}").first.wait_for()
            return picture, frame

        page.goto(address.format("own.ipynb"))
        page.get_by_text("| Idle").wait_for()
        command("notebook:run-all-cells")
        shows("sin")

        page.locator(".jp-CodeCell .cm-content").nth(1).fill("def helper(x): return jnp.cos(x) * x")
        command("notebook:run-all-cells")
        picture, frame = shows("cos")
        expect(frame.locator("#canvas")).not_to_contain_text("jnp.sin")

        assert 700 <= page.locator("iframe.jpviz").bounding_box()["width"] <= 1000
        frame.locator("#canvas .node", has_text="jnp.cos").first.click()
        expect(frame.locator("#panel-Details .line.current")).to_contain_text("jnp.cos(x)")

        assert brightness(picture) > 200 and brightness(frame.locator("#canvas")) > 200
        command("apputils:change-theme", theme="JupyterLab Dark")
        frame.locator("html.dark").wait_for()
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        assert brightness(picture) < 60 and brightness(frame.locator("#canvas")) < 60

        command("docmanager:save")
        eventually(lambda: "<iframe" in (folder / "own.ipynb").read_text(), "the saved notebook")
        saved = nbformat.read(folder / "own.ipynb", 4)
        saved.metadata["from"] = "someone else"  # Its signature no longer holds.
        nbformat.write(saved, folder / "foreign.ipynb")
        page.goto(address.format("foreign.ipynb"))
        images = page.locator('.jp-OutputArea img[src^="data:image/png"]')
        expect(images).to_have_count(2, timeout=90_000)
        assert all(image.evaluate("image => image.naturalHeight") > 200 for image in images.all())
        assert page.locator(".jp-OutputArea iframe").count() == 0

    from nbconvert.preprocessors import ExtractOutputPreprocessor

    _, resources = ExtractOutputPreprocessor().preprocess(saved, {"outputs": {}})
    assert sum(name.endswith(".png") for name in resources["outputs"]) == 2


MARIMO = """
import marimo

app = marimo.App()

@app.cell
def _():
    import jpviz
    program = jpviz.load({path!r})
    return jpviz, program

@app.cell
def _(program):
    program.draw()

@app.cell
def _(program):
    program

@app.cell
def _(jpviz, program):
    jpviz.view_pydot(program.draw())
    program.show()
"""


def test_marimo_shows_the_picture_and_the_viewer(tmp_path):
    pytest.importorskip("marimo")
    stack().save(path := tmp_path / "program.json")
    (tmp_path / "cells.py").write_text(MARIMO.format(path=str(path)))
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "MARIMO_SKIP_UPDATE_CHECK": "1"}
    command = [sys.executable, "-m", "marimo", "export", "ipynb", "--include-outputs", "cells.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    _, picture, viewer, both = (json.dumps(c["outputs"]) for c in json.loads(done.stdout)["cells"])
    assert all("<svg" in output and "summarise" in output for output in (picture, both))
    assert all("<iframe" in output for output in (viewer, both))


def test_the_tutorial_runs_as_a_notebook():
    notebook = pytest.importorskip("jupytext").read(ROOT / "docs" / "tutorial.md")
    cells = run_cells([cell.source for cell in notebook.cells if cell.cell_type == "code"])
    kinds = {kind for outputs in cells for output in outputs for kind in output.get("data", ())}
    assert {"image/png", "image/svg+xml"} <= kinds
