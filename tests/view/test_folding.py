"""Any program gives a readable picture, and the user can steer it."""

import re
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jpviz
from tests.pictures import Picture, assert_exact
from tests.programs import constructs

X = jnp.ones(3)


def folded(fn, *args, **options):
    return Picture(jpviz.draw(fn, **options)(*args)).texts("folded")


def relax(x, rate):
    return x - rate * jnp.tanh(x)


def repeats(fn, *args, **options):
    picture = Picture(jpviz.draw(fn, findings=False, **options)(*args))
    texts = [*picture.clusters, *picture.texts("folded")]
    return [text for text in texts if re.search(r"×\d", text)]


def test_repeats_fold_and_show_one_of_them():
    fn, args = constructs.unrolled_python_loop()
    assert repeats(fn, *args) == [
        "relax ×200",
        "x = relax(x, 0.01) ×199 · 3 operations each · f32[5]",
    ]

    def flat(x):
        for _ in range(50):
            x = jnp.sin(x) * 2 + x
        return x

    assert repeats(flat, X, depth=0) == ["x = jnp.sin(x) * 2 + x ×50 · 3 operations each · f32[3]"]


def test_repeats_fold_though_they_differ_and_say_how():
    def rates(x):
        for step in range(21):
            x = relax(x, 0.5 if step == 7 else 0.1)
        return x

    def step(x, flip):
        y = jnp.sin(x)
        return y - x if flip else x - y

    def flips(x):
        for at in range(20):
            x = step(x, at >= 10)
        return x

    def widening(x, weights):
        for weight in weights:
            x = jnp.tanh(x @ weight)
        return x

    assert "×21 constants differ" in repeats(rates, X, depth=0)[0]
    assert "×20 steps differ" in repeats(flips, X, depth=0)[0]
    (layers,) = repeats(widening, X, [jnp.ones((n, n + 1)) for n in range(3, 15)], depth=0)
    assert "×12 shapes differ" in layers and layers.endswith("f32[4] … f32[15]")


def test_one_update_for_each_parameter_is_one_statement():
    def descend(params, grads):
        params = jax.tree.map(lambda p, g: p - 0.1 * g, params, grads)
        scale = jnp.sqrt(jnp.abs(params["p0"]).sum() + 1) * 2
        return params, jnp.log(scale) - 1

    tree = {f"p{n}": jnp.ones(n + 1) for n in range(40)}
    picture = Picture(jpviz.draw(descend)(tree, jax.tree.map(jnp.sin, tree)))
    assert picture.node("params = jax.tree.map").text.endswith(
        "80 operations · 40 arrays · 3.2 KiB"
    )


def test_a_long_function_without_a_pattern_fits_every_budget():
    def tangle(*arrays):
        rng = np.random.default_rng(0)
        values = list(arrays)
        for _ in range(1500):
            a, b = (values[-at] for at in rng.integers(1, 30, 2))
            values.append([jnp.add, jnp.subtract, jnp.maximum, jnp.multiply][rng.integers(4)](a, b))
        return values[-200:]

    program = jpviz.trace(tangle)(*[X] * 200)
    for budget in ("auto", 3, 4, 10, 25, 200):
        picture = assert_exact(program._graph, program.draw(max_nodes=budget))
        assert len(picture.nodes) <= (72 if budget == "auto" else budget)
    assert "folded to fit" in program.draw(max_nodes=25).get("label")


def nested(x):
    def inner(x):
        return relax(x, 0.5) + 1

    def outer(x):
        return inner(x) * 2

    first = outer(x)
    second = jnp.cos(x)
    return first, second


def test_depth_counts_levels_of_groups():
    frames = [Picture(jpviz.draw(nested, depth=depth)(X)).clusters for depth in range(4)]
    assert frames == [[], ["outer"], ["outer", "inner"], ["outer", "inner", "relax"]]


@pytest.mark.parametrize("pattern", ["relax", "rel*", "outer/relax", ["inner", "relax#1"]])
def test_expand(pattern):
    picture = Picture(jpviz.draw(nested, expand=pattern)(X))
    assert picture.node("x - rate * jnp.tanh(x)").clusters[-1] == "relax"


def test_expand_splits_a_repeat_and_says_when_not_all_fit():
    fn, args = constructs.unrolled_python_loop()
    program = jpviz.trace(fn)(*args)
    picture = assert_exact(program._graph, program.draw(expand="relax#51", findings=False))
    assert re.findall(r"×\d+", " ".join(picture.texts("folded"))) == ["×50", "×149"]
    assert "of the 200 groups to expand fit" in program.draw(expand="relax").get("label")


def test_focus_on_a_group_shows_its_inside_and_its_border():
    picture = Picture(jpviz.draw(nested, focus="inner")(X))
    assert picture.node("relax(x, 0.5) + 1").clusters == ("inner",)
    assert [text for text in picture.texts() if "cos" in text or "* 2" in text] == ["to * 2"]
    assert picture.texts("input") == ["x f32[3]"]


@pytest.mark.parametrize("name", ["second", "result[1]", "out1"])
@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
def test_focus_on_an_output_shows_only_what_feeds_it(name, wrap):
    assert Picture(jpviz.draw(wrap(nested), focus=name)(X)).texts() == [
        "x f32[3]",
        "second = jnp.cos(x) f32[3]",
        "second f32[3]",
    ]


@pytest.mark.parametrize("option", ["expand", "focus"])
def test_a_name_that_matches_nothing_lists_the_near_ones(option):
    with pytest.raises(
        ValueError, match=f"{option}='iner' matches nothing; the nearest are 'inner'"
    ):
        jpviz.draw(nested, **{option: "iner"})(X)


def test_a_million_operations_in_shared_bodies():
    fn = jax.jit(lambda x: jnp.sin(x))
    for _ in range(20):
        fn = jax.jit(lambda x, inner=fn: inner(inner(x)))
    program = jpviz.trace(fn)(X)
    assert program._graph.root.size == 2**20 and len(program._graph.bodies) == 22
    assert len(assert_exact(program._graph, program.draw()).nodes) <= 72
    for collapse in (False, True):
        with pytest.raises(ValueError, match="more than 100,000 nodes"):
            program.draw(collapse, max_nodes=None)


@pytest.mark.once
def test_depth_and_length_never_reach_the_recursion_limit():
    def descend(x, levels):
        return descend(x, levels - 1) + 1 if levels else x

    draw = jpviz.draw(descend, False, max_nodes=None, static_argnums=1)
    assert draw(X, 200).to_string().count("cluster_") == 199
    with pytest.raises(ValueError, match="nest more than 250 deep"):
        draw(X, 300)

    def chain(x):
        for step in range(50_000):
            x = jax.lax.integer_pow(x, 2 + step * step % 7919)
        return x

    program = jpviz.trace(chain)(X)
    assert len(Picture(program.draw()).nodes) <= 72
    assert len(Picture(program.draw(focus="result")).nodes) <= 72


def test_two_hundred_nested_jits():
    fn = jax.jit(jnp.sin)
    for _ in range(200):
        fn = jax.jit(lambda x, inner=fn: inner(x) + 1)
        jaxpr = jax.make_jaxpr(fn)(X)  # Level by level, so that JAX itself does not recurse.
    program = jpviz.trace(jaxpr)()
    assert sys.getrecursionlimit() == 1000
    assert len(Picture(program.draw(False, max_nodes=None)).texts("op")) == 201
    assert len(Picture(program.draw()).nodes) <= 72
    assert program.flops and program.peak_bytes


def test_focus_on_the_output_of_a_gradient():
    def loss(w, x):
        hidden = jnp.tanh(x @ w) + x
        return jnp.mean(hidden**2) + jnp.sum(w)

    program = jpviz.trace(jax.value_and_grad(loss))(jnp.ones((3, 3)), X)
    assert not [text for text in Picture(program.draw(focus="out0")).texts() if "∂" in text]
    assert Picture(program.draw(focus="out1")).node("∂ hidden")
