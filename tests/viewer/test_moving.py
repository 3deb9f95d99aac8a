"""Opening, following and going back, in both browsers: the user is never lost."""

import random

import jax
import jax.numpy as jnp
import pytest

import jpviz
from jpviz._view.diagram import FONTS
from tests.pictures import Picture
from tests.programs import science
from tests.viewer.browser import assert_same_nodes
from tests.viewer.drivers import eventually
from tests.viewer.programs import LAYERS, gradient, places, stack, tall

pytestmark = pytest.mark.once

OVERPRINTED = """() => {
  const texts = [...document.querySelectorAll("#canvas text")].filter((t) => !t.closest(".count"));
  const rects = texts.map((text) => text.getBoundingClientRect());
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const meet = (a, b) =>
    shared(a, b, "left", "right") > 0 && shared(a, b, "top", "bottom") > a.height / 4;
  return texts.filter((_, at) => rects.slice(0, at).some((other) => meet(rects[at], other)))
    .map((text) => text.textContent);
}"""


def first_closed(viewer, selector=".node.repeat"):
    return viewer.texts(f"#canvas {selector}")[0]


def test_the_first_view_is_the_static_picture_whole_and_legible(tab, visit):
    viewer = visit(tab, gradient())
    drawn = [n for n in gradient().draw().to_string().split('id="')[1:] if 'class="note' not in n]
    ids = {text.partition('"')[0] for text in drawn if not text.startswith(("tag", "title"))}
    assert set(viewer.attribute("#canvas [data-id]", "data-id")) == ids
    assert viewer.on_screen() == len(viewer.texts())
    scale = tab.run("() => document.querySelector('#world').getCTM().a")
    assert FONTS["title"].size * scale >= 8.5  # Pixels.


def test_a_picture_too_tall_for_the_window_starts_more_folded(chromium_tab, visit):
    viewer = visit(chromium_tab, tall())
    assert 8 < len(viewer.texts()) < len(Picture(tall().draw()).nodes)
    assert viewer.on_screen() == len(viewer.texts())
    assert_same_nodes(viewer, tall())


def test_a_group_opens_and_closes_under_the_pointer(tab, visit):
    viewer = visit(tab, stack())
    repeat = first_closed(viewer, ".node:has(.toggle):not(.input)")
    before, corner = viewer.state(), viewer.corner(repeat)
    viewer.toggle(repeat)
    assert repeat in viewer.texts("#canvas .outline")
    assert viewer.corner(repeat) == pytest.approx(corner, abs=1.5)
    tab.click(*corner)
    assert viewer.ready().state() == before
    viewer.click("#canvas .node", repeat, count=2)
    assert repeat in viewer.texts("#canvas .outline")


def test_closing_from_far_inside_shows_the_closed_group(tab, visit):
    viewer = visit(tab, stack())
    viewer.search("tanh")
    viewer.click("#search").press("Shift+Enter", "Escape", *"++++")
    for _ in range(3):
        viewer.press("Backspace")
        assert viewer.on_screen("#canvas .selected > .shape") == 1


def test_a_frame_of_the_first_picture_closes_to_one_node(tab, visit):
    viewer = visit(tab, gradient())
    before, frame = viewer.state(), viewer.attribute("#canvas .outline", "data-id")[0]
    viewer.click(f'[data-id="{frame}"]', part=".toggle")
    shown = viewer.attribute("#canvas .node", "data-id")
    assert frame in shown and len(viewer.state()[0]) < len(before[0])
    ends = [viewer.attribute(".arrow", f"data-{end}") for end in ("source", "target")]
    assert all(frame in each and set(each) <= set(shown) for each in ends)
    assert viewer.click(f'[data-id="{frame}"]', part=".toggle").state() == before


def test_back_and_forward_undo_and_redo(tab, visit):
    viewer = visit(tab, stack())
    steps = [
        lambda: viewer.toggle(first_closed(viewer, ".node:has(.toggle):not(.input)")),
        lambda: viewer.choose("#colour", "flops"),
        lambda: viewer.search("tanh"),
        lambda: viewer.click("#matches .row"),
    ]
    states = [viewer.state()]
    for step in steps:
        step()
        states.append(viewer.state())
    assert len({str(state) for state in states}) == len(states)
    for way, expected in (("back", states[-2::-1]), ("forward", states[1:])):
        for state in expected:
            tab.run(f"() => history.{way}()")
            eventually(lambda state=state: viewer.ready().state() == state, f"going {way}")
    tab.reload()
    assert viewer.ready().state() == states[-1]


def test_an_address_from_before_the_file_was_saved_again(tab, visit):
    for fragment in ("#open=g3,g77_x&select=g3&at=-9000,-40000,3", "#close=%ZZ&color=<b>&at=1,NaN"):
        viewer = visit(tab, stack(), fragment)
        assert viewer.on_screen() == len(viewer.texts())


def test_one_key_goes_to_the_derivative_and_back(tab, visit):
    viewer = visit(tab, gradient())
    viewer.search("dot_general forward")
    viewer.click("#search").press("Enter", "Enter", "Enter", "Escape")
    forward = viewer.attribute("#canvas .selected", "data-id")
    viewer.press("g").shows("#panel-Details .dim", "block #3")
    assert viewer.selected.startswith("∂") and viewer.on_screen("#canvas .selected > .shape")
    # The third layer's derivative is the one that makes the third weight's gradient.
    viewer.shows("#panel-Details .row", "layers[2]")
    assert viewer.press("g").attribute("#canvas .selected", "data-id") == forward
    assert tab.run(OVERPRINTED) == []


def test_the_derivative_of_a_step_of_a_loop_is_found(chromium_tab, visit):
    def step(h, x):
        h = jnp.tanh(h * x)
        return h, h

    def loss(xs):
        return jax.lax.scan(step, xs[0], xs)[1].sum()

    viewer = visit(chromium_tab, jpviz.trace(jax.grad(loss))(jnp.ones((3, 2))))
    viewer.go_to("tanh forward").press("Escape", "g")
    viewer.shows("#panel-Details .dim", "backward")
    assert viewer.attribute("#canvas .selected.op", "class")
    assert "h = jnp.tanh(h * x)" in viewer.text("#panel-Details .line.current")


def test_an_opened_group_runs_the_way_of_its_pass(chromium_tab, visit):
    viewer = visit(chromium_tab, gradient())
    for way, sign in (("forward", 1), ("backward", -1)):
        viewer.search(f"dot_general {way}")
        viewer.click("#matches .row:nth-child(5)")
        operation = viewer.middle("#canvas .selected")
        feeding = viewer.middle("#canvas .feeds:not(.arrow)")
        assert sign * (operation[1] - feeding[1]) > 0
        assert chromium_tab.run(OVERPRINTED) == []


def test_one_key_follows_a_value_through_frames(tab, visit):
    viewer = visit(tab, stack())
    viewer.search("dot_general")
    viewer.click("#search").press(*["Enter"] * 4, "Escape", "c")
    assert viewer.attribute("#canvas .selected", "data-id") == [f"op{places(stack(), 'tanh')[3]}"]
    assert "block(layer, x)" in viewer.press("p", "p").selected  # The layer before.
    assert viewer.press("P").selected == "layers"
    lit = viewer.texts("#canvas .port.followed")
    assert len(lit) >= 3 and all(name.startswith("layers") for name in lit)
    assert "has no producers" in viewer.press("p").text("#answer")


def test_an_operation_that_the_first_picture_passes_over_can_be_shown(chromium_tab, visit):
    fn, args = science.pendulum_solve()[:2]
    viewer = visit(chromium_tab, jpviz.trace(fn)(*args))
    joined = viewer.attribute('[data-id^="+"]', "data-id")
    viewer.click(f'[data-id="{joined[0]}"]', part=".toggle")
    assert viewer.attribute(f'[data-id="{joined[0]}"]', "aria-expanded") == ["true"]
    for query in ("broadcast_in_dim", "convert_element_type", "while"):
        count = viewer.search(query)
        viewer.click("#search")
        for _ in range(min(count, 6)):
            assert viewer.press("Enter").on_screen("#canvas .selected > .shape")


def test_search_leaves_a_focus(chromium_tab, visit):
    viewer = visit(chromium_tab, stack(), focus="block#5")
    assert "unused" not in viewer.texts()
    assert viewer.go_to("sin").on_screen("#canvas .selected.match > .shape") == 1


def test_a_long_chain_is_drawn_whole(chromium_tab, visit):
    def chain(x):
        for _ in range(120):
            x = jax.lax.sin(x)
        return x

    program = jpviz.trace(chain)(jnp.ones(1))
    viewer = visit(chromium_tab, program, collapse_primitives=False, max_nodes=None)
    assert len(viewer.attribute(".arrow", "class")) == 121


KEYS = [
    "Enter", "Enter", "Backspace", "Escape", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight",
    "Shift+ArrowLeft", "Shift+ArrowDown", "Tab", *"jjkgpPcCuUfrid+++-",
]  # fmt: skip
QUERIES = ["tanh", "backward", "mul f32", "block", "programs.py", "nothing"]
IN_SIGHT = """(selector) => [...document.querySelectorAll(selector)].flatMap((element) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  const middle = [x + width / 2, y + height / 2];
  return element.contains(document.elementFromPoint(...middle)) ? [middle] : [];
})"""


@pytest.mark.parametrize("seed", range(2))
def test_something_is_on_screen_after_anything(tab, visit, seed):
    viewer, chance = visit(tab, gradient()), random.Random(seed)

    def click(selector):
        if spots := tab.run(IN_SIGHT, selector):
            tab.click(*chance.choice(spots))

    def press():
        in_a_field = tab.run("() => document.activeElement.closest('input, select, dialog') && 1")
        tab.press("Escape" if in_a_field else chance.choice(KEYS))

    actions = {
        press: 20,
        lambda: click("#canvas .toggle"): 8,
        lambda: click("#canvas .shape"): 3,
        lambda: click("#panels button, #crumbs button, #zoom button"): 7,
        lambda: viewer.search(chance.choice(QUERIES)): 2,
        lambda: viewer.choose("#colour", chance.choice(["", "flops", "memory"])): 1,
        lambda: tab.run("() => { if (history.state) history.back() }"): 2,
        tab.reload: 1,
    }
    for step, action in enumerate(chance.choices([*actions], [*actions.values()], k=60)):
        action()
        assert viewer.ready().on_screen() and not tab.faults, step
        assert viewer.texts("#status") == []
    assert viewer.search("tanh forward") == LAYERS
