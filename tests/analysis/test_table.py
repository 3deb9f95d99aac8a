"""`program.table` and `program.totals`, against the libraries' own counts and closed forms."""

import csv
import io
import json
import pickle

import jax
import jax.numpy as jnp
import pytest
from hypothesis import given, settings
from jax import lax
from rich.cells import cell_len

import jpviz
from jpviz._analysis.parameters import parameters_of
from jpviz._output.table import to_csv
from tests.analysis.shapes import f32
from tests.analysis.traced import doubling_calls
from tests.programs import constructs, learning, models
from tests.random_programs import programs

M = f32(16, 16)
PRODUCT = 2 * 16**3
KEYS = ["name", "source", "operations", "parameters", "flops", "bytes"]


def column(program, by, key):
    return {row["name"]: row[key] for row in program.table(by=by)}


def count(tree):
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def counts_by_module(params, name):
    """Of a Linen model: what lies below each of its dicts."""
    found = {name: count(params)}
    for key, member in params.items():
        found |= counts_by_module(member, f"{name}/{key}") if isinstance(member, dict) else {}
    return found


def assert_adds_up(program):
    for by in ("line", "primitive"):
        rows = program.table(by=by)
        assert sum(row["flops"] or 0 for row in rows) == program.flops
        assert sum(row["operations"] for row in rows) == program._graph.root.size
        assert sum(row["parameters"] for row in rows) == program.totals["parameters"]


@pytest.mark.once
@pytest.mark.parametrize("build", [models.linen_transformer, models.linen_train_step])
def test_every_linen_module_has_its_own_count(build):
    fn, args = build(2)
    program = jpviz.trace(fn)(*args)
    found = column(program, "module", "parameters")
    assert found.pop("(no module)", 0) == 0
    assert found == counts_by_module(args[0]["params"], "Transformer")
    assert_adds_up(program)


@pytest.mark.once
def test_scanned_and_tied_weights_count_once():
    fn, (variables, tokens) = learning.moe_stack(2)
    program = jpviz.trace(fn)(variables, tokens)
    expected = counts_by_module(variables["params"], "MoETransformer")
    assert column(program, "module", "parameters") == expected
    attending = 2 * tokens.size * variables["params"]["embed"]["embedding"].size
    assert column(program, "module", "flops")["MoETransformer/embed"] >= attending


@pytest.mark.once
def test_nnx_counts_leave_out_state():
    from flax import nnx

    model, args = nnx.eval_shape(lambda: models.nnx_resnet(2))
    program = jpviz.trace(model)(*args)
    found = column(program, "module", "parameters")
    block = model.blocks.layers[1]
    modules = {"": model, "/stem": model.stem, "/blocks[1]": block, "/blocks[1].norm": block.norm}
    for name, module in modules.items():
        assert found[f"ResNet{name}"] == count(nnx.state(module, nnx.Param))
    assert_adds_up(program)


@pytest.mark.once
def test_counts_come_through_scan_remat_and_casts_and_leave_out_the_optimiser():
    from flax import nnx

    fn, (model, *others) = learning.nnx_llama_train_step(2)
    program = jpviz.trace(fn)(model, *others)
    found = column(program, "module", "parameters")
    assert found["model"] == program.totals["parameters"] == count(nnx.state(model, nnx.Param))
    assert found["model.layers.mlp"] == count(nnx.state(model.layers.mlp, nnx.Param))
    assert found["(no module)"] == 0
    assert column(program, "module", "recomputed_flops")["model.layers.self_attn"] > 0


@pytest.mark.once
def test_equinox_counts():
    import equinox as eqx

    fn, (model, *others) = eqx.filter_eval_shape(models.equinox_mlp_grad)
    program = jpviz.trace(fn)(model, *others)
    found = column(program, "module", "parameters")
    for at, layer in enumerate(model.layers):
        assert found[f"model.layers[{at}]"] == layer.weight.size + layer.bias.size
    assert_adds_up(program)


@pytest.mark.once
def test_haiku_counts():
    pytest.importorskip("haiku")
    fn, (params, *others) = learning.haiku_resnet50_train_step()
    program = jpviz.trace(fn)(params, *others)
    found = column(program, "module", "parameters")
    assert found["res_net50"] == count(params)
    for name, own in params.items():
        assert found[name.replace("/~", "")] == count(own)
    assert_adds_up(program)


@pytest.mark.once
def test_keras_counts():
    pytest.importorskip("keras")
    fn, args = learning.keras_resnet50()
    (model,) = (cell.cell_contents for cell in fn.__closure__)
    program = jpviz.trace(fn)(*args)
    found = column(program, "module", "parameters")
    assert found["resnet50"] == model.count_params()
    for layer in model.layers[1:]:
        assert found[f"resnet50/{layer.name}"] == layer.count_params()
    assert_adds_up(program)


@pytest.mark.once
def test_a_cast_or_a_penalty_outside_does_not_take_a_modules_parameters():
    import flax.linen as nn

    model = nn.Sequential([nn.Dense(4), nn.Dense(3)])
    variables = jax.eval_shape(model.init, jax.random.key(0), f32(2, 5))

    def loss(params, x):
        penalty = sum(jnp.sum(w**2) for w in jax.tree.leaves(params))
        half = jax.jit(lambda tree: jax.tree.map(lambda w: w.astype(jnp.bfloat16), tree))(params)
        return penalty + jax.checkpoint(model.apply)(half, x).sum()

    found = column(jpviz.trace(jax.grad(loss))(variables, f32(2, 5)), "module", "parameters")
    assert sorted(found.values()) == [0, 15, 24, 39]


def dense(w, x):
    return x @ w


def network(params, x):
    for name in ("first", "second"):
        x = dense(params[name], x)
    return x.sum()


def descend(params, x):
    grads = jax.grad(network)(params, x)
    return jax.tree.map(lambda w, g: w - g, params, grads)


PARAMS = {"first": M, "second": M, "spare": f32(3)}


def test_forward_and_backward_are_told_apart():
    program = jpviz.trace(descend)(PARAMS, M)
    (row,) = [row for row in program.table(by="function") if row["name"] == "dense"]
    # The second forward product feeds only the loss, which grad drops.
    assert (row["forward_flops"], row["backward_flops"]) == (PRODUCT, 3 * PRODUCT)
    assert row["flops"] == 4 * PRODUCT and row["parameters"] == 512
    assert row["source"] == f"test_table.py:{network.__code__.co_firstlineno + 2}"
    assert column(program, "function", "flops")["descend"] == program.flops


def test_a_parameter_that_only_the_optimiser_touches_has_no_place():
    program = jpviz.trace(descend)(PARAMS, M)
    assert program.totals["parameters"] == 515
    assert column(program, "line", "parameters")["(unplaced)"] == 3
    ops = len(program._graph.root.ops)
    assert parameters_of(program._graph).in_range((), 0, ops) == 512


def test_a_recursive_function_counts_once():
    def power(x, n):
        return x if n == 0 else x @ jax.jit(power, static_argnums=1)(x, n - 1)

    assert (
        column(jpviz.trace(lambda x: power(x, 3))(M), "function", "flops")["power"] == 3 * PRODUCT
    )


def test_shared_bodies_are_visited_once():
    program = jpviz.trace(doubling_calls(32))(M)
    assert column(program, "primitive", "operations") == {"mul": 2**32}
    assert max(column(program, "function", "flops").values()) == 2**32 * 256


@settings(max_examples=10)
@given(programs(2))
def test_rows_add_up_through_any_nesting(case):
    assert_adds_up(jpviz.trace(case[0])(*case[1]))


def test_an_unknown_cost_is_none():
    def opaque(x):
        return jax.pure_callback(abs, M, x)

    program = jpviz.trace(opaque)(M)
    assert column(program, "primitive", "flops") == {"pure_callback": None}
    assert program.totals["flops"] is None and program.totals["uncounted_operations"] == 1
    assert "unknown" in str(program.table(by="line"))


def test_a_pass_whose_cost_is_unknown_is_none_beside_one_that_is_known():
    @jax.custom_vjp
    def square(x):
        return x @ x

    square.defvjp(lambda x: (x @ x, None), lambda _, g: (jax.pure_callback(abs, M, g),))
    program = jpviz.trace(lambda x: jax.vjp(square, x)[1](square(x)))(M)
    (row,) = program.table(by="module")
    assert row["flops"] == program.flops == PRODUCT and row["uncounted_operations"] == 1
    assert row["backward_flops"] is None and "unknown" in program.table()._repr_html_()


def test_measured_seconds_add_up():
    def walk(x):
        return lax.scan(lambda h, _: (jnp.tanh(h @ x), None), x, length=3)[0].sum()

    program = jpviz.profile(jax.grad(walk), runs=1)(jnp.ones((64, 64)))
    rows = program.table(by="line")
    assert sum(row["seconds"] for row in rows) == pytest.approx(program.totals["seconds"])
    assert sum(row["backward_seconds"] for row in rows) > 0


def test_bytes_sent_and_xlas_memory():
    fn, args = constructs.CASES["compiler_inserted_all_reduce"]()
    program = jpviz.trace(fn, compiled=True)(*args)
    totals = program.totals
    sent = column(program, "primitive", "communication_bytes")
    assert sum(sent.values()) == totals["communication_bytes"] > 0
    xla = jax.jit(fn).lower(*args).compile().memory_analysis()
    parts = (xla.argument_size_in_bytes, xla.output_size_in_bytes, xla.temp_size_in_bytes)
    assert totals["xla_bytes"] == sum(parts)
    assert totals["peak_bytes_per_device"] < totals["peak_bytes"] == program.peak_bytes


@pytest.fixture(scope="module")
def plain():
    return jpviz.trace(network)(PARAMS, M)


@pytest.mark.once
def test_rows_are_plain_data(plain):
    rows = plain.table(by="line")
    assert isinstance(rows, list) and all(type(row) is dict and list(row) == KEYS for row in rows)
    assert json.loads(json.dumps(rows)) == pickle.loads(pickle.dumps(rows)) == rows
    assert list(plain.totals) == ["parameters", "flops", "peak_bytes"]
    rows[0]["flops"] = -1
    assert plain.table(by="line")[0]["flops"] > 0
    assert repr(rows) == repr(list(rows))


@pytest.mark.once
def test_pandas_takes_it_as_it_is(plain):
    frame = pytest.importorskip("pandas").DataFrame(plain.table(by="primitive"))
    assert list(frame.columns) == KEYS and frame["flops"].sum() == plain.flops


@pytest.mark.once
def test_a_wrong_grouping_is_refused(plain):
    with pytest.raises(ValueError, match=r"by must be one of 'module', .*, not 'layer'"):
        plain.table(by="layer")


@pytest.mark.once
@pytest.mark.parametrize("width", [40, 60, 120])
def test_it_fits_the_terminal_and_says_what_it_left_out(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    shown = str(jpviz.trace(descend)(PARAMS, M).table(by="function"))
    assert max(map(cell_len, shown.splitlines())) <= width
    assert "32.8 k" in shown and "515 parameters" in shown
    assert ("No room for: Source" in shown) == (width < 120)


@pytest.mark.once
def test_users_names_stay_text():
    def layer(x):
        return jnp.sin(jnp.cos(x))

    graph = jpviz.trace(layer)(M)._graph
    root = graph.root._replace(name="=<b>$x$[red]\x1b,")
    rows = jpviz.Program(graph._replace(bodies=(root,))).table(by="function")
    assert r"=<b>$x$[red]\x1b," in str(rows)
    assert "&lt;b&gt;" in rows._repr_html_() and "$x$" not in rows._repr_html_()
    (saved,) = csv.DictReader(io.StringIO(to_csv(rows)))
    assert saved["name"] == r"'=<b>$x$[red]\x1b," and saved["flops"] == "512"
