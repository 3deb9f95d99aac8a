"""`%jpviz` in a real kernel, which keeps IPython's hooks out of this process."""

import ast

import pytest

from tests.notebook import run_cells

pytestmark = pytest.mark.once

SETUP = """
%load_ext jpviz
import jax.numpy as jnp, jpviz
def loss(w, x, scale=1.0):
    return jnp.log(x @ w["a"]).sum() * scale
w, x = {"a": jnp.ones((3, 2))}, jnp.ones((4, 3))
def attempt(line):
    try:
        get_ipython().run_line_magic("jpviz", line)
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
"""
CELLS = {
    "shown": "%jpviz loss(w, x)",
    "kept": "p = %jpviz loss(w, x, scale=2.0)\np == jpviz.trace(loss)(w, x, scale=2.0)",
    "shapes": "%jpviz --color-by flops loss({'a': f32[3,2]}, bf16[7,3]) --depth 1  # why",
    "local": "def f(y):\n    p = %jpviz jnp.sin(y)\n    return p.flops\nf(jnp.ones(5))",
    "run": "p = %jpviz --run -o a.json loss(w, -x)\njpviz.load('a.json').findings[0].kind",
    "backslash": r"%jpviz -o 'a\b.json' -o c\d.json loss(w, x)" "\nimport os; sorted(os.listdir())",
    "silent": "%jpviz loss(w, x); # why",
    "silent and kept": "q = %jpviz loss(w, x) --depth 1;",
    "shown later": "q",
    "help": "%jpviz",
    "mistakes": "for line in ('loss', '--colour loss(w, x)', 'loss(w, x) --expand no', 'loss(v)'):"
    "\n    attempt(line)",
}


@pytest.fixture(scope="module")
def outputs():
    _, *results = run_cells([SETUP, *CELLS.values()])
    # On a slow machine, progress is among them.
    return {
        name: [output for output in cell if output.get("name") != "stderr"]
        for name, cell in zip(CELLS, results)
    }


def value(cell):
    (output,) = cell
    return output["data"]["text/plain"]


def printed(cell):
    return "".join(output["text"] for output in cell)


def test_a_call_shows_the_viewer_with_the_outline_as_its_text(outputs):
    assert "<iframe" in outputs["shown"][0]["data"]["text/html"]
    assert value(outputs["shown"]).startswith("loss: ")


def test_it_gives_the_program_and_sees_local_variables(outputs):
    assert (value(outputs["kept"]), value(outputs["local"])) == ("True", "5")


def test_shapes_and_options_on_either_side(outputs):
    assert "bf16[7,3]" in value(outputs["shapes"]) and "FLOPs: " in value(outputs["shapes"])
    assert value(outputs["run"]) == "'nan'"


def test_backslashes_stay(outputs):
    assert {r"a\b.json", r"c\d.json"} <= set(ast.literal_eval(value(outputs["backslash"])))


def test_a_semicolon_hides_the_program_but_it_can_be_kept(outputs):
    assert outputs["silent"] == outputs["silent and kept"] == []
    assert value(outputs["shown later"]).startswith("loss: ")


def test_help_and_mistakes(outputs):
    assert printed(outputs["help"]).startswith("usage: %jpviz [options] FUNCTION(")
    no_call, option, name, variable = printed(outputs["mistakes"]).splitlines()
    assert no_call == "UsageError: %jpviz takes a call, as in: %jpviz loss(params, batch)"
    assert option == "UsageError: unrecognized arguments: --colour (see %jpviz --help)"
    assert "'no' matches nothing" in name and variable.startswith("NameError")
