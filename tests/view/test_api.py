"""Callers of 0.1.7, errors, and users' text."""

import copy
import gc
import pickle
import subprocess
import sys
import traceback
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import pydot
import pytest

import jpviz
from tests.pictures import Picture
from tests.programs import constructs

X = jnp.ones(3)
SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.filterwarnings("ignore:::pydot.dot_parser", "ignore:::pyparsing")
def test_callers_of_the_old_version(tmp_path):
    from jpviz.dot import draw_dot_graph

    fn, args = constructs.nested_jit()
    graph = jpviz.draw(fn, False, False)(*args)
    assert isinstance(graph, pydot.Dot) and graph.get_type() == "digraph"
    assert jpviz.draw_dot_graph is draw_dot_graph
    from_jaxpr = Picture(draw_dot_graph(jax.make_jaxpr(fn)(*args), False, True))
    assert [node.classes for node in from_jaxpr.nodes.values() if node.kind == "op"] == [
        ["op", "sub"],
        ["op", "mul"],
    ]
    for twin in (copy.copy(graph), copy.deepcopy(graph), pickle.loads(pickle.dumps(graph))):
        assert twin.to_string() == graph.to_string()
    graph.get_node("in0")[0].set_fillcolor("#123456")
    graph.write_svg(tmp_path / "f.svg")
    assert "#123456" in (tmp_path / "f.svg").read_text()
    (parsed,) = pydot.graph_from_dot_data(graph.to_string())
    assert len(parsed.get_edges()) == len(graph.get_edges())


def test_the_users_error_comes_through_as_itself():
    class Mine(Exception):
        pass

    def broken(x, n):
        raise Mine("no")

    with pytest.raises(Mine) as caught:
        jpviz.draw(broken)(X, 2)
    assert traceback.extract_tb(caught.tb)[-1].name == "broken"
    assert caught.value.__context__ is None


def test_python_control_flow_gets_one_line_of_advice():
    def branchy(level):
        return level if level.sum() > 0 else -level

    with pytest.raises(jax.errors.TracerBoolConversionError, match="argument level") as caught:
        jpviz.draw(branchy)(X)
    assert sum("lax.cond" in note for note in caught.value.__notes__) == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: jpviz.draw(X), TypeError, "expected a function or a jaxpr"),
        (lambda: jpviz.draw(jax.jit(jnp.sin).lower(X)), TypeError, "no longer holds its jaxpr"),
        (lambda: jpviz.draw(jnp.sin, X), TypeError, "own arguments come after"),
        (lambda: jpviz.draw(jnp.sin, max_nodes=0), ValueError, "max_nodes must be at least 3"),
        (lambda: jpviz.draw(jnp.sin, depth=1.5), TypeError, "depth must be an integer"),
        (lambda: jpviz.draw(jnp.sin, expand=3), TypeError, "expand must be a name"),
        (lambda: jpviz.draw(jnp.sin, static_argnums="x"), TypeError, "static_argnums must be"),
        (lambda: jpviz.draw(jnp.sin, static_argnums=4)(X), ValueError, "static_argnums has 4"),
        (
            lambda: jpviz.draw(jnp.sin, static_argnames="y")(X),
            ValueError,
            "static_argnames has 'y'",
        ),
        (lambda: jpviz.draw(jnp.sin, color_by="flop")(X), ValueError, "is not one of .*'flops'"),
        (lambda: jpviz.draw(jnp.sin, color_by="time")(X), ValueError, "jpviz.profile"),
        (lambda: jpviz.trace(jnp.sin)(X).draw(deepth=1), TypeError, "nearest are 'depth'"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.once
@pytest.mark.parametrize(
    "name",
    [
        'a:b <i>"c"</i> \\N & {d|e}',
        "node",
        "ends in \\",
        "<lambda>",
        "a&amp;b &#60;",
        "größe 尺寸",
        "]",
        "\\G\\n\\l",
        "</script><img onerror=x>",
    ],
)
def test_any_name_is_drawn_as_text(name):
    def f(x):
        with jax.named_scope(name):
            return jnp.sin(x)

    f.__name__ = name
    for collapse in (True, False):
        svg = ElementTree.fromstring(jpviz.draw(f, collapse)(X).create_svg())
        texts = [(element.text or "").replace("\xa0", " ") for element in svg.iter(f"{SVG}text")]
        assert texts.count(name) >= (1 if name == "<lambda>" else 2)
        tooltips = [link.get("{http://www.w3.org/1999/xlink}title") for link in svg.iter(f"{SVG}a")]
        assert name in [tooltip.partition("\n")[0] for tooltip in tooltips]


@pytest.mark.once
def test_control_characters_and_long_names_still_render():
    svg = jpviz.draw(lambda d: d)({"\x1b[31m\0\n": X, "k" * 20_000: X, "\ud800": X}).create_svg()
    assert len(list(ElementTree.fromstring(svg).iter(f"{SVG}text"))) > 6


@pytest.mark.once
def test_every_construct_renders():
    for build in constructs.CASES.values():
        fn, args = build()
        program = jpviz.trace(fn)(*args)
        for graph in (program.draw(), program.draw(False)):
            drawn = {
                group.get("id")
                for group in ElementTree.fromstring(graph.create_svg()).iter(f"{SVG}g")
            }
            assert drawn >= set(Picture(graph).nodes)


@pytest.mark.once
def test_dot_is_byte_identical_between_processes():
    script = (
        "import hashlib, jpviz\nfrom tests.programs import constructs\n"
        "for name in ('cond_in_while_in_scan', 'shard_map_ring', 'prints_and_callback',\n"
        "             'grad_of_scan', 'pallas_kernel', 'pmap_mean'):\n"
        "    fn, args = constructs.CASES[name]()\n"
        "    print(hashlib.sha256(jpviz.draw(fn, False)(*args).to_string().encode()).hexdigest())"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second and len(first.split()) == 6


@pytest.mark.once
def test_in_a_real_notebook():
    from tests.notebook import run_cells

    define = (
        "import jax.numpy as jnp, jpviz\n"
        "def f(x):\n    hidden = jnp.sin(x)\n    return jnp.mean(hidden)"
    )
    _, (output,) = run_cells([define, "jpviz.draw(f)(jnp.ones(3))"])
    shown = "".join(output["data"].get(mime, "") for mime in ("image/svg+xml", "text/html"))
    assert all(word in shown for word in ("<svg", ">hidden = jnp.sin(x)<", "jnp.mean", "In[1]:3"))


@pytest.mark.parametrize("enabled", [False, True])
def test_the_cycle_collector_is_left_as_it_was(enabled):
    (gc.enable if enabled else gc.disable)()
    with pytest.raises(ValueError, match="matches nothing"):
        jpviz.draw(jnp.sin, expand="nothing")(X)
    assert gc.isenabled() == enabled
    gc.enable()
