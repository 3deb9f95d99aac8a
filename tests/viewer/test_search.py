"""Search counts are the program's own, and every match can be reached."""

from collections import Counter

import jax
import jax.numpy as jnp
import pytest

import jpviz
from tests.programs import models
from tests.viewer.programs import LAYERS, TANH_LINE, gradient, operations, places, stack

pytestmark = pytest.mark.once

LONG_NAMES = {"f32": "float32", "bf16": "bfloat16", "f16": "float16", "i32": "int32"}


@pytest.mark.parametrize("model", models.CASES.values(), ids=models.CASES)
def test_counts_are_the_programs_own(chromium_tab, visit, model):
    fn, args = model(2) if model in (models.nnx_resnet, models.linen_transformer) else model()
    program = jpviz.trace(fn)(*args)
    expected = Counter(op.primitive for op, *_ in operations(program))
    common = [name for name, _ in expected.most_common(3)]
    for op, _, phase, types in operations(program):
        if phase and op.primitive in common:
            expected[f"{phase} {op.primitive}"] += 1
        for short, long in LONG_NAMES.items() if op.primitive in common and not op.regions else ():
            expected[f"{op.primitive} {long}"] += any(type_.dtype == short for type_ in types)
    viewer = visit(chromium_tab, program)
    assert {query: viewer.search(query) for query in expected} == expected
    if model is models.linen_train_step:
        assert viewer.search("dot_general") == 291
        kernel = "params['params']['Block_1']['FeedForward_0']['Dense_0']['kernel']"
        assert viewer.search(kernel) == 1
        assert viewer.search("Transformer/Block_1/FeedForward_0 forward") == 1
        assert viewer.search("dot_general Block_1 forward") == 8


def test_any_row_of_the_table_can_be_pasted(chromium_tab, visit):
    import flax.linen as nn

    class Numbered(nn.Module):
        @nn.compact
        def __call__(self, x):
            for at in range(12):
                x = nn.Dense(2, name=str(at))(x)
            return x

    class Tree(nn.Module):
        depth: int

        @nn.compact
        def __call__(self, x):
            for _ in range(2 * bool(self.depth)):
                x = Tree(self.depth - 1)(x)
            return nn.Dense(2)(x)

    class Model(nn.Module):
        @nn.compact
        def __call__(self, x):
            x = Tree(2)(x)  # Paths that have the same names, in another order or further apart.
            return nn.LayerNorm(name="last")(Numbered(name="layer")(x))

    x = jnp.ones((1, 2))
    program = jpviz.trace(Model().apply)(jax.eval_shape(Model().init, jax.random.key(0), x), x)
    viewer = visit(chromium_tab, program)
    for by in ("module", "function"):
        rows = {row["name"]: row["operations"] for row in program.table(by=by)}
        found = {name: viewer.search(f"in:{name} type:f32") for name in rows if name != "apply"}
        assert len(found) > 3 and found == {name: rows[name] for name in found}
    assert viewer.go_to("Model/layer/1").selected == "layer[1]"


def test_words_in_any_order(tab, visit):
    viewer = visit(tab, stack())
    counts = {
        "block/dense": LAYERS,
        "dense/block": 0,
        "tanh f32[5, 8]": LAYERS,
        "(5, 8) dense tanh": LAYERS,
        "tanh 8x5": 0,
        "bfloat16": 2,  # The cast, and the output.
        "float16": 0,
        f"programs.py:{TANH_LINE}": LAYERS,
        f"/home/someone/tests/viewer/programs.py:{TANH_LINE} tanh": LAYERS,
        f'File "/a b/tests/viewer/programs.py", line {TANH_LINE}, in dense': LAYERS,
        f"add programs.py:{TANH_LINE}": 0,
        "layers[7]['w']": 1,
        "layers/7/w": 1,
        "in:summarise add": 1,
        "finding:unused": 1,
        "(.*": 0,
    }
    assert {query: viewer.search(query) for query in counts} == counts
    for query in ("tanh f32[5,8]", "dense 5x8 tanh", "add in:summarise", "unused x"):
        assert viewer.search(query) == viewer.search(" ".join(reversed(query.split())))


def test_narrowing(tab, visit):
    viewer = visit(tab, gradient())
    every = list(operations(gradient()))
    assert viewer.search("programs.py") <= len(every)
    for field, value in (("pass", "backward"), ("primitive", "mul"), ("place", "summarise")):
        viewer.choose(f'[aria-label="Narrow by {field}"]', value)
    in_scan = [p for op, p, phase, _ in every if (op.primitive, phase) == ("mul", "backward")]
    assert viewer.text("#count").startswith(f"{sum('.' in place for place in in_scan)} match")
    assert all(
        "summarise" in where and "backward" in where for where in viewer.texts("#matches small")
    )


def test_closed_groups_count_what_they_hide(tab, visit):
    viewer = visit(tab, stack())
    viewer.search("tanh")
    hidden = sum(map(int, viewer.texts("#canvas .count")))
    assert hidden + len(viewer.texts("#canvas .op.match")) == LAYERS
    assert len(set(viewer.texts("#matches small"))) == LAYERS  # Each says where it is.
    viewer.click("#search")
    for place in places(stack(), "tanh")[:3]:
        viewer.press("Enter")
        assert viewer.attribute("#canvas .selected", "data-id") == [f"op{place}"]
    assert len(viewer.texts("#canvas .op.tanh")) <= 2  # Those on the way have closed again.


def test_the_last_of_a_million_can_be_reached(tab, visit):
    def twice(inner):
        return jax.jit(lambda x: inner(inner(x)))

    fn = jax.lax.sin
    for _ in range(20):
        fn = twice(fn)
    viewer = visit(tab, jpviz.trace(fn)(jnp.ones(2)))
    assert viewer.search("sin") == 2**20
    viewer.click("#search").press("Shift+Enter")
    assert viewer.attribute("#canvas .selected", "data-id")[0].endswith("op1_0_" * 19 + "op1")
    viewer.choose("#page", "1000")
    assert len(viewer.texts("#matches .row")) == 50
    assert viewer.click("#matches .row").on_screen("#canvas .selected.sin > .shape") == 1
