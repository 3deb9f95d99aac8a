"""Keyboard, screen reader, phone, and a notebook's narrow frame."""

from pathlib import Path

import pytest

from tests.viewer.browser import Viewer
from tests.viewer.drivers import eventually
from tests.viewer.programs import gradient, stack, with_energy

pytestmark = pytest.mark.once

AXE = Path(__file__).parent / "node_modules" / "axe-core" / "axe.min.js"
FAULTS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => impact === "serious" || impact === "critical")
  .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
FOCUS = "() => document.activeElement.id || document.activeElement.closest('[id]')?.id"


@pytest.mark.parametrize(
    ("tab", "theme"),
    [("chromium", "light"), ("chromium", "dark"), ("firefox", "light")],
    indirect=["tab"],
)
def test_axe_finds_no_serious_fault(tab, visit, theme):
    if not AXE.exists():
        pytest.skip("run `npm ci` in tests/viewer")
    viewer = visit(tab, with_energy(), theme=theme)
    tab.run(f"() => {{ {AXE.read_text()} }}")
    viewer.go_to("dot_general")
    for name in ("Details", "Overlay", "Findings", "Table", "Source"):
        viewer.click(f"#tab-{name}").text(f"#panel-{name} > *")
        assert tab.run(FAULTS) == []
    for dialog in ("#help", "#copy"):
        assert viewer.click(dialog).tab.run(FAULTS) == []
        viewer.press("Escape")


def test_a_screen_reader_hears_the_selection(chromium_tab, visit):
    viewer = visit(chromium_tab, gradient()).go_to("scan backward")
    tree = chromium_tab.page.get_by_role("tree")
    item = tree.get_by_role("treeitem", selected=True)
    assert tree.get_attribute("aria-activedescendant") == item.get_attribute("id")
    assert all(word in item.get_attribute("aria-label") for word in ("scan", "backward"))
    before = item.get_attribute("aria-expanded")
    viewer.press("Escape", "Enter")
    assert {before, item.get_attribute("aria-expanded")} == {"true", "false"}


def test_the_keyboard_reaches_everything_and_is_never_trapped(tab, visit):
    viewer = visit(tab, stack()).press("/")
    tab.type("tanh")
    viewer.press("Enter")
    assert viewer.selected
    reached = [viewer.press("Tab").tab.run(FOCUS)]
    while not reached[-1].startswith("panel-"):
        reached.append(viewer.press("Tab").tab.run(FOCUS))
        assert len(reached) < 30
    assert {"colour", "copy", "canvas", "back", "clear", "matches", "tab-Details"} <= set(reached)
    assert reached.count("matches") == 1  # A list is one stop.
    while not tab.run(FOCUS).startswith("tab-"):
        viewer.press("Shift+Tab")
    viewer.press("End", "Enter").text("#panel-Source .line")
    assert viewer.press("Escape").tab.run(FOCUS) == "canvas"

    viewer.press("r")
    boxes = viewer.attribute("#canvas [data-id]", "data-id")
    visited = [viewer.press("j").attribute("#canvas .selected", "data-id")[0] for _ in boxes]
    assert sorted(visited) == sorted(boxes)


@pytest.mark.parametrize("chromium_tab", [{"has_touch": True, "is_mobile": True}], indirect=True)
def test_a_phone_can_pan_pinch_open_search_and_read(chromium_tab, visit):
    page = chromium_tab.page
    chromium_tab.resize(390, 760)
    viewer, device = visit(chromium_tab, stack()), page.context.new_cdp_session(page)

    def gesture(*fingers):
        for kind, share in (("Start", 0), ("Move", 0.3), ("Move", 0.6), ("Move", 1)):
            points = [{"x": x + dx * share, "y": y + dy * share} for x, y, dx, dy in fingers]
            device.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return viewer.ready().rect("#canvas .node", "x")

    assert page.evaluate("document.documentElement.scrollWidth") == 390
    start = viewer.rect("#canvas .node", "x")
    panned = gesture((200, 400, 40, 60))
    assert (panned["x"] - start["x"], panned["y"] - start["y"]) == pytest.approx((40, 60), abs=2)
    pinched = gesture((170, 400, -25, 0), (220, 400, 25, 0))
    assert pinched["width"] == pytest.approx(2 * start["width"], rel=0.05)
    page.tap("#reset")
    page.touchscreen.tap(*viewer.ready().corner("layers"))
    assert "layers" in viewer.ready().texts("#canvas .outline")
    page.fill("#search", "tanh")
    page.tap("#matches .row")
    viewer.shows("#panel-Details .line.current", "jax.lax.tanh(hidden)")
    assert viewer.ready().on_screen("#canvas .selected > .shape") == 1
    assert viewer.rect("#panel")["height"] > 150 and viewer.rect("#panel")["bottom"] <= 761


@pytest.mark.parametrize("width", [700, 1000])
def test_in_a_notebooks_frame(tab, tmp_path, width):
    cell = stack()._repr_mimebundle_()["text/html"]
    (path := tmp_path / "notebook.html").write_text(
        f'<!doctype html><meta charset=utf-8><body style="margin:0;width:{width}px">{cell}'
    )
    tab.goto(path.as_uri())
    viewer = Viewer(tab.frame(0)).ready()
    viewer.shows("#panel-Findings", "unused")  # The panel has something to say.
    viewer.select("x").shows("#panel-Details", "f32[5,8]")
    assert viewer.on_screen("#canvas .selected > .shape") == 1
    assert viewer.rect("#panel")["right"] <= width and viewer.rect("#panel")["width"] >= 240
    before = viewer.state()
    assert viewer.toggle("layers").click("#back").state() == before
    assert "layers" in viewer.click("#forward").texts("#canvas .outline")

    assert viewer.attribute("html.dark", "lang") == []
    tab.run("() => document.body.classList.add('vscode-dark')")
    eventually(lambda: viewer.attribute("html.dark", "lang"), "the dark theme")
