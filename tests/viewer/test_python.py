"""Copy as Python: the call draws the nodes that the viewer shows, however they were reached."""

import functools
import random

import jax.numpy as jnp
import pytest

import jpviz
from tests.programs import science
from tests.viewer.browser import assert_same_nodes
from tests.viewer.programs import gradient, network, stack

pytestmark = pytest.mark.once

TOGGLE = """(share) => {
  const all = document.querySelectorAll("#canvas .toggle");
  all[Math.floor(share * all.length)].dispatchEvent(new MouseEvent("click", { bubbles: true }));
}"""
QUERIES = ["broadcast_in_dim", "convert_element_type", "mul", "add", "sin"]


def wander(viewer, program, seed, steps):
    chance = random.Random(seed)

    def reveal():
        viewer.search(chance.choice(QUERIES))
        viewer.click("#search").press(*["Enter"] * chance.randint(1, 3), "Escape")

    actions = {
        lambda: viewer.tab.run(TOGGLE, chance.random()): 6,
        reveal: 3,
        lambda: viewer.choose("#colour", chance.choice(["", "flops", "memory"])): 1,
    }
    for action in chance.choices([*actions], [*actions.values()], k=steps):
        action()
        assert_same_nodes(viewer.ready(), program)


def test_the_call_has_the_options_and_the_colours(tab, visit):
    viewer = visit(tab, gradient(), show_avals=False)
    assert viewer.call() == "program.draw(show_avals=False)"
    viewer.go_to("tanh").choose("#colour", "flops")
    dot = eval(viewer.call(), {"program": gradient()}).to_string()
    assert "FLOP" in dot and "f32" not in dot
    assert_same_nodes(viewer, gradient())


def test_the_colours_of_a_run_can_be_left_out(chromium_tab, visit):
    program = jpviz.run(network)([{"w": jnp.ones((2, 2))}], jnp.ones((3, 2)), jnp.ones(3))
    viewer = visit(chromium_tab, program).choose("#colour", "")
    summary = "Values:"
    assert summary in program.draw().to_string()
    assert summary not in eval(viewer.call(), {"program": program}).to_string()


@functools.cache
def solver():
    fn, args = science.pendulum_solve()[:2]
    return jpviz.trace(fn)(*args)


@pytest.mark.parametrize(
    ("program", "options"),
    [(solver, {}), (stack, {"focus": "block#5"}), (gradient, {"color_by": "memory"})],
)
def test_the_call_draws_the_same_nodes_after_anything(chromium_tab, visit, program, options):
    viewer = visit(chromium_tab, program(), **options)
    assert_same_nodes(viewer.go_to("broadcast_in_dim" if program is solver else "sin"), program())
    wander(viewer, program(), 0, 6)
    # A page that is saved with the copied options goes on from there.
    copied = eval(viewer.call().replace("program.draw", "dict"))
    wander(visit(chromium_tab, program(), **copied), program(), 1, 2)
