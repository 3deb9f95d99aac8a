"""The side panel's tabs, and export."""

import io
import runpy
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import pytest

import jpviz
from jpviz._format import quantity
from jpviz._ir import Overlay, Row, Table
from tests.viewer.programs import (
    LAYERS,
    TANH_LINE,
    gradient,
    places,
    stack,
    with_energy,
    with_facts,
)

pytestmark = pytest.mark.once


def open_tab(viewer, name):
    if not viewer.texts("#sidebar"):
        viewer.click("#side")
    viewer.click(f"#tab-{name}").text(f"#panel-{name} > *")
    return viewer


def selected_id(viewer):
    (only,) = viewer.attribute("#canvas .selected", "data-id")
    return only


def test_details_of_an_operation(tab, visit):
    viewer = visit(tab, stack()).go_to("dot_general")
    for text in ("dimension_numbers(((1,), (0,)), ((), ()))", "hiddenf32[5,8]", "640 FLOP"):
        viewer.shows("#panel-Details .row", text)
    assert viewer.texts(".stack .row > :first-child") == ["dense", "block", "network"]
    assert 'hidden = x @ layer["w"]' in viewer.text(".line.current")


def test_the_table_sorts_and_its_rows_lead_to_their_nodes(tab, visit):
    viewer = open_tab(visit(tab, gradient()), "Table")
    names = "#panel-Table td:first-child .prose"
    rows = gradient().table(by="function")
    assert viewer.texts(names) == [row["name"] for row in rows]
    viewer.click("#panel-Table th button", "FLOPs")
    ranked = [row["name"] for row in sorted(rows, key=lambda row: -row["flops"])]
    assert viewer.texts(names) == ranked
    viewer.click(names, "summarise")
    assert "summarise" in viewer.selected and viewer.texts(names) == ranked
    viewer.choose("#panel-Table select", "By primitive").click(names, "tanh")
    assert viewer.text("#count") == f"{LAYERS} matches"
    assert selected_id(viewer) == f"op{places(gradient(), 'tanh')[0]}"


def test_an_overlay_needs_no_code_of_its_own(tab, visit):
    viewer, matmuls = visit(tab, with_energy()), places(stack(), "dot_general")
    viewer.shows("#panel-Overlay", "Read off a meter.")
    viewer.click("#panel-Overlay .table .more").click("#panel-Overlay td", "layer 11")
    assert selected_id(viewer) == f"op{matmuls[10]}"
    assert "11 kJ · 14%" in viewer.texts("#canvas .selected tspan")
    assert len(viewer.texts("#panel-Overlay tbody tr")) == LAYERS  # It has stayed expanded.
    ranked = [int(text.split()[0]) for text in viewer.texts(".ranked > span + span")]
    assert ranked == sorted(ranked, reverse=True) and ranked[0] >= 12

    over_the_program, own = viewer.texts("figcaption")
    assert over_the_program.startswith("Peak 12 kJ")
    assert own.startswith("layer 12: Depth 11, Energy 12 kJ")
    viewer.click(".plot:has(.marks) svg").press("ArrowLeft", *["ArrowLeft"] * LAYERS, "Enter")
    assert selected_id(viewer) == f"op{matmuls[0]}"


def test_the_memory_plot_has_the_peak_and_the_passes(chromium_tab, visit):
    viewer = visit(chromium_tab, gradient(), color_by="memory")
    viewer.shows("figcaption", f"Peak {quantity(gradient().peak_bytes, 'B')}")
    assert all(word in viewer.text(".plot text") for word in ("forward", "backward"))


def test_a_finding_is_stated_once(tab, visit):
    viewer = open_tab(visit(tab, with_energy()), "Findings")
    viewer.click(".finding > button")
    assert selected_id(viewer) == f"op{places(stack(), 'sin')[0].replace('.0.', '_0_op')}"
    assert viewer.text("#panel > div").count("This wobbles.") == 1
    open_tab(viewer, "Details").shows("#panel-Details", "Element types")
    assert viewer.text("#panel > div").count("This wobbles.") == 1


def test_a_source_line_shows_its_operations_or_says_that_it_has_none(tab, visit):
    viewer = open_tab(visit(tab, stack()), "Source")
    viewer.click(f'[data-line$="programs.py:{TANH_LINE}"]')
    assert viewer.text("#count") == f"{LAYERS} matches"
    assert viewer.on_screen("#canvas .selected.match > .shape") == 1
    viewer.click(f'[data-line$="programs.py:{TANH_LINE - 2}"]')
    assert viewer.text("#answer") == f"Line {TANH_LINE - 2} made no operations."


def test_an_opened_library_file_stays_open(tab, visit):
    import optax

    def loss(logits, labels):
        return optax.softmax_cross_entropy(logits * 2, labels).mean()

    viewer = open_tab(visit(tab, jpviz.trace(loss)(*[jnp.ones((2, 3))] * 2)), "Source")
    viewer.click("details:not([open]) > summary")
    opened = viewer.texts("details[open] > summary")
    viewer.click("details[open] + details[open] .line.active")
    assert viewer.selected and viewer.texts("details[open] > summary") == opened


def test_a_diff_shows_old_and_new_text_of_adjacent_edits(tab, visit, tmp_path):
    def version(name, activation, rate):
        (path := tmp_path / f"{name}.py").write_text(
            "import jax\ndef f(x, w):\n"
            f"    h = jax.nn.{activation}(x @ w)\n    h = h * {rate}\n    return h.sum()\n"
        )
        return jpviz.trace(runpy.run_path(str(path))["f"])(*[jnp.ones((2, 2))] * 2)

    viewer = visit(tab, jpviz.diff(version("a", "gelu", 0.5), version("b", "relu", 0.25)))
    removed, added = (viewer.text(f"#panel-Overlay {tag}") for tag in ("del", "ins"))
    assert "gelu(x @ w)" in removed and "h * 0.5" in removed
    assert "relu(x @ w)" in added and "h * 0.25" in added
    marked = " ".join(viewer.texts("#canvas [data-mark] tspan"))
    assert "relu" in marked and "0.25" in marked


def test_a_group_shows_the_values_that_enter_and_leave_it(chromium_tab, visit):
    def shifted(x):
        return x * 2 + 1

    program = jpviz.run(lambda x: jax.lax.neg(shifted(x)))(jnp.array([1.0, 3.0]))
    viewer = visit(chromium_tab, program).go_to("shifted").click("#matches .row:nth-child(2)")
    for text in ("min 1, max 3", "min 3, max 7"):
        viewer.shows("#panel-Details button.row", text)


def test_a_wide_table_fits_and_keeps_every_cell(chromium_tab, visit):
    cells = ("model/" * 30, "f32[8,8]", "12 KiB", "dot_general", "a_file_with_a_long_name.py:3")
    wide = Overlay("wide", "Wide", "", tables=(Table("Wide", tuple("ABCDE"), (Row(cells),)),))
    viewer = visit(chromium_tab, with_facts(stack(), wide))
    assert all(cell in viewer.text(".table") for cell in cells)
    table = chromium_tab.page.locator(".table")
    assert table.evaluate("table => table.scrollWidth <= table.clientWidth")


def test_export_keeps_the_selection_the_overlay_and_the_theme(tab, visit):
    from PIL import Image

    viewer = visit(tab, with_energy()).go_to("dot_general")
    root = ElementTree.fromstring(viewer.export("svg"))
    boxes = {box.get("data-id"): box for box in root.iterfind(".//*[@data-id]")}
    assert list(boxes) == viewer.attribute("#canvas [data-id]", "data-id")
    assert "Energy: 78 kJ in all" in "".join(root.itertext())
    shape = boxes[selected_id(viewer)].find("*[@class='shape']")
    assert (shape.get("stroke"), shape.get("stroke-width")) == ("rgb(15, 23, 42)", "2.2px")
    assert "1 kJ · 1.3%" in boxes[selected_id(viewer)].itertext()
    viewer.click("#reset").click("#theme")
    dark = Image.open(io.BytesIO(viewer.export("png"))).convert("L")
    assert dark.getpixel((0, 0)) < 40 and dark.getextrema()[1] > 200
