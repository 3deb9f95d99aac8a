"""What the real overlays say in the side panel, and how a large view stays workable."""

import jax
import jax.numpy as jnp
import pytest

import jpviz
from jpviz._format import quantity
from jpviz._ir import Overlay, Row, Table
from tests.programs import constructs
from tests.viewer.programs import LAYERS, block, stack, with_facts

pytestmark = pytest.mark.once
expect = pytest.importorskip("playwright.sync_api").expect


def test_the_memory_plot_has_the_peak_and_the_passes(open_viewer):
    def loss(layers, x):
        for layer in layers:
            x = block(layer, x)
        return x.sum()

    program = jpviz.trace(jax.grad(loss))([{"w": jnp.ones((8, 8))}] * 4, jnp.ones((64, 8)))
    page = open_viewer(program, color_by="memory").page
    peak = quantity(program.peak_bytes, "B")
    expect(page.locator(".series text")).to_contain_text([peak, "forward", "backward"])
    expect(page.locator("figcaption")).to_contain_text(f"Peak {peak}")


def test_a_group_shows_the_values_that_enter_and_leave_it(open_viewer):
    def shifted(x):
        return x * 2 + 1

    program = jpviz.run(lambda x: jax.lax.neg(shifted(x)))(jnp.array([1.0, 3.0]))
    viewer = open_viewer(program)
    viewer.search("shifted")
    viewer.page.press("#search", "Enter")
    expect(viewer.section("Fed by")).to_contain_text("min 1, max 3")
    expect(viewer.section("Feeds")).to_contain_text("min 3, max 7")


def test_a_finding_shows_its_line(open_viewer):
    fn, args = constructs.CASES["accidental_upcast"]()
    page = open_viewer(jpviz.trace(fn)(*args)).page
    expect(page.locator(".finding .line.current")).to_contain_text("np.float32(0.125)")


def test_a_wide_table_fits_and_keeps_every_cell(open_viewer):
    cells = ("model/" * 30, "f32[8,8]", "12 KiB", "dot_general", "a_file_with_a_long_name.py:3")
    table = Table("Wide", tuple("ABCDE"), (Row(cells),))
    viewer = open_viewer(with_facts(stack(), Overlay("wide", "Wide", "", tables=(table,))))
    shown = viewer.page.locator(".table")
    assert all(cell in shown.text_content() for cell in cells)
    assert shown.evaluate("table => table.scrollWidth <= table.clientWidth")

    before, grip = shown.bounding_box(), viewer.page.locator("#grip")
    grip.drag_to(viewer.page.locator("#canvas"))
    assert shown.bounding_box()["width"] > before["width"] + 200


def test_stepping_through_matches_leaves_only_the_last_open(open_viewer):
    viewer = open_viewer(stack())
    viewer.search("tanh")
    for _ in range(3):
        with viewer.redrawing():
            viewer.page.press("#search", "Enter")
        assert viewer.titles().count("tanh") == 1


def test_a_mirrored_view_stays_so_when_a_group_opens(open_viewer):
    def is_left_of_x(title):
        return viewer.box(title).bounding_box()["x"] < viewer.box("x").bounding_box()["x"]

    viewer = open_viewer(stack())
    usual = is_left_of_x("unused")
    viewer.go("#mirror=1")
    assert is_left_of_x("unused") != usual
    viewer.toggle(f"block ×{LAYERS}")
    assert is_left_of_x("unused") != usual


def test_an_open_bundle_can_be_closed(open_viewer):
    viewer = open_viewer(stack())
    before = viewer.titles()
    viewer.toggle("layers")
    assert "layers" not in viewer.titles()
    with viewer.redrawing():
        viewer.page.locator("#panel").get_by_role("button", name="Close", exact=True).click()
    assert viewer.titles() == before
