"""The picture reads like the source: groups, gradients and names."""

import functools
import gc
import threading

import jax
import jax.numpy as jnp
import pytest

import jpviz
from jpviz._jax import compat
from tests.pictures import Picture
from tests.programs import constructs

X = jnp.ones(3)


def outline(fn, *args):
    """The user's groups in every body, as `outer/inner phase`."""
    found = []
    for body in jpviz.trace(fn)(*args)._graph.bodies:
        paths = []
        for group in body.groups:
            paths.append(
                group.name if group.parent is None else f"{paths[group.parent]}/{group.name}"
            )
            if group.kind != "primitive":
                found.append(f"{paths[-1]} {group.phase}".strip())
    return found


def names(fn, *args):
    """The primitive that made each named value."""
    bodies = jpviz.trace(fn)(*args)._graph.bodies
    made = (
        (body.values[value].name, op.primitive)
        for body in bodies
        for op in body.ops
        for value in op.results
    )
    return {pair for pair in made if pair[0]}


def bump(x):
    return x + 1


def test_every_call_is_a_group_also_from_one_line_or_a_loop():
    def f(x):
        for _ in range(3):
            x = bump(x)
        return bump(bump(x)) * sum(bump(x) for _ in range(2))

    assert outline(f, X) == ["bump"] * 7


def test_scopes_nest_with_the_calls():
    def inner(x):
        with jax.named_scope("core"):
            return jnp.sin(x)

    def f(x):
        with jax.named_scope("stage"):
            x = inner(bump(x))
        return inner(x)

    assert outline(f, X) == [
        "stage",
        "stage/bump",
        "stage/inner",
        "stage/inner/core",
        "inner",
        "inner/core",
    ]


def test_decorators_and_transformations_are_no_groups():
    def logged(fn):
        @functools.wraps(fn)
        def call(*args, **kwargs):
            return fn(*args, **kwargs)

        return call

    def doubled(fn):
        @functools.wraps(fn)
        def twice(x):
            return fn(x) * 2

        return twice

    @logged
    def first(x):
        return jnp.sin(x)

    @doubled
    def second(x):
        return jnp.cos(x)

    assert outline(lambda x: jax.vmap(first)(second(jax.tree.map(bump, x))), X) == [
        "bump",
        "second",
        "first",
    ]


def test_a_call_into_jax_is_one_group_or_one_operation_with_its_name():
    def f(x):
        return jnp.where(x > 0, jax.nn.gelu(x), jnp.mean(x))

    root = jpviz.trace(f)(X)._graph.root
    assert [(g.name, g.kind) for g in root.groups] == [
        ("jax.nn.gelu", "primitive"),
        ("jnp.mean", "primitive"),
    ]
    assert [op.called for op in root.ops if op.called] == ["jnp.where"]


def test_groups_off_shows_the_jaxpr_as_it_is():
    fn, args = constructs.plain_helpers()
    picture = Picture(jpviz.draw(fn, groups=False)(*args))
    primitives = [node.classes[1] for node in picture.nodes.values() if node.kind == "op"]
    assert primitives == [eqn.primitive.name for eqn in jax.make_jaxpr(fn)(*args).eqns]


def test_forward_backward_and_recomputation():
    def layer(x):
        return jnp.sin(jnp.sin(x))

    def loss(x):
        return layer(x).sum()

    assert outline(jax.grad(loss), X) == [
        "loss forward",
        "loss/layer forward",
        "loss backward",
        "loss/layer backward",
    ]
    assert "layer recompute" in outline(jax.grad(lambda x: jax.checkpoint(layer)(x).sum()), X)


def test_a_cached_checkpoint_is_grouped_under_each_of_its_callers():
    saved = jax.checkpoint(lambda x: jnp.sin(x) * 2)

    def first(x):
        return saved(x + 1) + 1

    def second(x):
        return saved(x + 2) + 2

    forward = [
        name
        for name in outline(jax.grad(lambda x: second(first(x)).sum()), X)
        if name.endswith("forward")
    ]
    assert [name.split("/")[1].split()[0] for name in forward if name.count("/") == 1] == [
        "first",
        "second",
    ]


def test_names_are_those_of_the_variables_that_hold_the_values():
    def swapped(x):
        return jnp.cos(x), jnp.sin(x)

    def f(x):
        cosine, sine = swapped(x)
        low, high = jnp.floor(x), jnp.ceil(x)
        chosen = jnp.exp(x) if x.ndim else jnp.log(x)
        pair = {"tan": jnp.tan(x)}
        shape = jnp.tanh(x).shape
        return cosine, sine, low, high, chosen, pair, shape

    expected = {
        ("cosine", "cos"),
        ("sine", "sin"),
        ("low", "floor"),
        ("high", "ceil"),
        ("chosen", "exp"),
        ("pair['tan']", "tan"),
    }
    assert names(f, X) == names(jax.vmap(jax.jit(f)), X[None]) == expected


def test_names_survive_grad_and_never_land_on_a_derivative():
    def loss(x):
        hidden = jnp.sin(x)
        cubed = hidden**3
        return jnp.exp(cubed).sum()

    for fn in (jax.value_and_grad(loss), jax.value_and_grad(jax.jit(loss))):
        graph = jpviz.trace(fn)(X)._graph
        named = [
            (b.values[v].name, op.primitive, op.param("y"))
            for b in graph.bodies
            for op in b.ops
            for v in op.results
            if b.values[v].name not in ("", "∂x")
        ]
        assert named == [("hidden", "sin", None), ("cubed", "integer_pow", 3)]


def test_without_source_it_still_draws_with_names():
    scope = {"jnp": jnp}
    exec("def f(x):\n    hidden = jnp.sin(x)\n    return jnp.mean(hidden)", scope)
    assert names(scope["f"], X) == {("hidden", "sin")}
    assert "hidden" in jpviz.draw(scope["f"])(X).to_string()


def test_a_node_knows_its_line():
    fn, args = constructs.nested_jit()
    tooltips = [node.get("tooltip") or "" for node in jpviz.draw(fn)(*args).get_nodes()]
    line = fn.__wrapped__.__code__.co_firstlineno + 3
    assert any(f"constructs.py:{line}  return evens - 1" in tooltip for tooltip in tooltips)


def test_a_jitted_function_is_the_same_on_every_draw_and_never_retraces_for_its_user():
    traces = []

    @jax.jit
    def f(x):
        traces.append(1)
        hidden = bump(bump(x))
        return jnp.sin(hidden)

    f(X)
    pictures = {jpviz.draw(f)(X).to_string() for _ in range(3)}
    assert len(pictures) == 1 and "hidden" in pictures.pop()
    assert outline(f, X) == ["bump", "bump"]
    count = len(traces)
    f(X)
    f.lower(X)
    assert len(traces) == count and f._cache_size() == 1


def test_threads_that_trace_and_draw_at_once_do_not_mix():
    original = compat.source_info_util.current
    meeting = threading.Barrier(3, timeout=60)
    results = {}

    def work(count):
        def f(x):
            for step in range(4):
                x = bump(x) if step < count else x
                meeting.wait()
            return x * 2

        results[count] = outline(f, X) if count < 3 else len(jax.make_jaxpr(f)(X).eqns)

    threads = [threading.Thread(target=work, args=(count,)) for count in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {1: ["bump"], 2: ["bump", "bump"], 3: 4}
    assert compat.source_info_util.current is original


def test_the_leak_checker_finds_nothing():
    fn, args = constructs.scan_with_consts_carry_xs_ys()
    with jax.checking_leaks():
        assert [body.name for body in jpviz.trace(fn)(*args)._graph.bodies][-2] == "cell"


@pytest.mark.parametrize("case", ["plain_helpers", "grad_of_scan"])
def test_a_hundred_draws_leak_no_memory(case):
    fn, args = constructs.CASES[case]()

    def kept_by(tool):
        counts = []
        for times in (5, 100):
            for _ in range(times):
                tool(lambda *a: fn(*a))(*args)
            gc.collect()
            counts.append(len(gc.get_objects()))
        return counts[1] - counts[0]

    # JAX 0.6 keeps part of each trace of a scan in its bounded caches, and our sites live as long.
    assert kept_by(jpviz.draw) < 150 + 1.3 * max(kept_by(jax.make_jaxpr), 0)


def test_work_lifted_out_of_a_scan_does_not_split_the_forward_pass():
    def rnn(w, xs):
        return jax.lax.scan(lambda h, x: (jax.nn.relu(h * w + x), None), X, xs)[0].sum()

    passes = [path for path in outline(jax.grad(rnn), X, X) if path.split()[0] == "rnn"]
    assert passes == ["rnn forward", "rnn backward"]


def test_a_module_is_known_whatever_it_calls_itself():
    class Module:
        pass

    class Twice(Module):
        def __call__(this, x):
            return x * 2

    def apply(module, x):
        return module(x) + 1

    layer = Twice()
    groups = jpviz.trace(lambda x: apply(layer, x) + 1)(X)._graph.root.groups
    assert [(g.name, g.class_name) for g in groups] == [("apply", ""), ("module", "Twice")]
