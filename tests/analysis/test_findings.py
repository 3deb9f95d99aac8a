"""Each mistake is found at its line, which ends with `# here`."""

import linecache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jpviz
from jpviz._ir import ops_along, path_of
from tests.analysis.shapes import bf16, f32
from tests.programs import constructs

TABLE = np.ones((512, 512), np.float32)
MISTAKES = {}


def mistake(kind, *args, says=""):
    def register(fn):
        MISTAKES[fn.__name__] = (fn, args, kind, says)
        return fn

    return register


def line_of(finding, file=__file__):
    return linecache.getline(file, int(finding.source.rpartition(":")[2])).strip()


@mistake("upcast", bf16(32, 64), bf16(64, 64), f32(64), says="bias (f32[64])")
def wide_bias(x, w, bias):
    hidden = x @ w + bias  # here
    return jax.nn.gelu(hidden) @ w


@mistake("upcast", bf16(32, 64), f32(64, 64), says="w (f32[64,64])")
def wide_weights(x, w):
    return x @ w  # here


@mistake("upcast", bf16(32, 64), bf16(64, 64), says="by the f32 scalar -1,")
def wide_fill_in_where(x, w):
    masked = jnp.where(x > 0, x, np.float32(-1))  # here
    return masked @ w


@mistake("upcast", bf16(32, 64), bf16(64, 64), f32(), says="gain (f32[])")
def widened_in_one_jit_and_used_in_another(x, w, gain):
    @jax.jit
    def scale(a, b):
        return a * b  # here

    return lax.scan(lambda h, _: (jax.jit(jnp.dot)(h, w), None), scale(x, gain), length=3)[0]


@mistake("upcast", bf16(32, 64), bf16(64, 64), says="10 more cases")
def widened_in_every_layer_under_grad(x, w):
    """The gradient does not need the last product."""

    def loss(w):
        h = x
        for _ in range(12):
            h = (h * np.float32(0.5)) @ w  # here
            h = h.astype(jnp.bfloat16)
        return h.sum()

    return jax.grad(loss)(w)


@mistake("upcast", bf16(32, 64), jax.ShapeDtypeStruct((32, 64), jnp.float16), says="f16[32,64]")
def two_kinds_of_half(x, y):
    both = x + y  # here
    return both @ both.T


@mistake("broadcast", f32(32, 8), f32(8, 1), f32(1), f32(32), says="f32[32,32]")
def column_from_a_layer_under_grad(x, w, b, y):
    def loss(w):
        return jnp.mean((x @ w + b - y) ** 2)  # here

    return jax.grad(loss)(w)


@mistake("broadcast", f32(64, 1), f32(64), says="1 more case")
def two_columns_in_one_loss(p, y):
    return (y * jnp.log(p) + (1 - y) * jnp.log1p(-p)).mean()  # here


@mistake("broadcast", f32(64, 8), f32(64))
def column_from_keepdims(x, y):
    return x.mean(1, keepdims=True) - y  # here


@mistake("broadcast", f32(64), f32(64, 1), says="bool[64,64]")
def accuracy(guess, labels):
    return (guess == labels).mean()  # here


@mistake("broadcast", f32(64, 1), f32(64))
def column_in_where(x, y):
    return jnp.where(x > 0, y, 0)  # here


@mistake("broadcast", f32(4, 64, 1), f32(4, 64))
def column_under_vmap_and_jit(x, y):
    def error(a, b):
        return a - b  # here

    return jax.vmap(jax.jit(error))(x, y)


@mistake("broadcast", f32(20_000, 1), f32(1, 10_000), says="762.9 MiB")
def huge_outer_product(x, y):
    return x * y  # here


@mistake("unrolled_loop", f32(4), says="100 iterations make 100 operations")
def loop_of_one_operation(x):
    for _ in range(100):
        x = jnp.sin(x)  # here
    return x


@mistake("unrolled_loop", f32(8, 8), f32(60, 8), says="60 iterations")
def recurrence_by_index_under_grad(w, xs):
    def cell(w, h, x):
        return jnp.tanh(h @ w + x)

    def loss(w):
        h = xs[0]
        for x in xs:
            h = cell(w, h, x)  # here
        return h.sum()

    return jax.grad(loss)(w)


@mistake("unrolled_loop", f32(4), says="64 iterations")
def loop_of_jitted_steps_inside_a_scan(x):
    step = jax.jit(lambda x: x * jnp.cos(x))

    def outer(x, _):
        for _ in range(64):
            x = step(x)  # here
        return x, None

    return lax.scan(outer, x, length=2)[0]


@mistake("unrolled_loop", f32(120, 4), says="120 iterations")
def independent_turns(xs):
    return jnp.stack([jnp.sin(xs[row]) for row in range(120)])  # here


@mistake("large_constant", f32(512), says="TABLE (f32[512,512]), a constant of 1.0 MiB")
def closed_over_table(x):
    def step(h, _):
        h = jnp.tanh(h)
        h = jnp.dot(TABLE, h)  # here
        return jnp.dot(TABLE, h), None

    return lax.scan(step, x, length=3)[0]


@mistake("unused", f32(3), f32(4), says="The input rate (f32[4])")
def ignored_argument(x, rate):  # here
    return jax.jit(lambda a, b: a * 2)(x, rate)


@mistake("unused", {"w": f32(4, 4), "forgotten": f32(4)}, f32(4), says="params['forgotten']")
def ignored_parameter_under_grad(params, x):  # here
    return jax.grad(lambda params: (params["w"] @ x).sum())(params)


@mistake("unused", f32(64, 64), says="528 kFLOP go into gram")
def dropped_product(x):
    gram = jnp.tanh(x @ x.T)  # noqa: F841  # here
    return x + 1


@mistake("unused", f32(4), says="An update of x (f32[4])")
def update_taken_to_be_in_place(x):
    x.at[0].set(1)  # here
    return x


@mistake("unused", f32(4, 4), says="An update of")
def dropped_update_under_grad(w):
    def loss(w):
        hidden = jnp.tanh(w)
        hidden.at[jnp.arange(2)].add(1)  # here
        return hidden.sum()

    return jax.grad(loss)(w)


@mistake("unused", f32(64, 64))
def dropped_layer_under_grad(w):
    def loss(w):
        hidden = jnp.tanh(w)
        jax.nn.relu(hidden @ w)  # here
        return hidden.sum()

    return jax.grad(loss)(w)


@mistake("unused", f32(32, 32), says="655 kFLOP")
def dropped_scan(x):
    lax.scan(lambda h, _: (h @ x, None), x, length=10)  # here
    return x


@mistake("unused", f32(64, 64))
def dropped_call_of_a_helper_that_is_also_used(x):
    def square(x):
        gram = x @ x
        return gram

    x = square(x)
    square(x)  # here
    return x


@mistake("unused", f32(64, 64), says="go into hidden")
def result_that_the_next_line_ignores(x):
    hidden = jnp.tanh(x @ x)  # here
    hidden = x + 1
    return hidden


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_found_once_at_its_line(name):
    fn, args, kind, says = MISTAKES[name]
    program = jpviz.trace(fn)(*args)
    (finding,) = program.findings
    assert finding.kind == kind
    assert line_of(finding).endswith("# here")
    assert says in finding.message
    assert finding.remedy
    path = path_of(finding.place)
    assert ops_along(program._graph, path) if path else finding.place.startswith("in")


@pytest.mark.parametrize(
    ("name", "kind", "line"),
    [
        ("accidental_upcast", "upcast", "return x * np.float32(0.125)"),
        ("accidental_broadcast", "broadcast", "return jnp.mean((predictions - targets) ** 2)"),
        ("unrolled_python_loop", "unrolled_loop", "x = relax(x, 0.01)"),
    ],
)
def test_the_sample_bugs_are_found_and_marked(name, kind, line):
    fn, args = constructs.CASES[name]()
    program = jpviz.trace(fn)(*args)
    assert [(f.kind, line_of(f, constructs.__file__)) for f in program.findings] == [(kind, line)]
    remedy = program.findings[0].remedy[:20]
    assert remedy in program.draw().to_string()
    assert remedy not in program.draw(findings=False).to_string()


def test_a_numpy_array_widens_float32_in_64_bit_mode():
    def project(x, w):
        return (x * np.ones(64)) @ w

    jax.config.update("jax_enable_x64", True)
    try:
        (finding,) = jpviz.trace(project)(f32(32, 64), f32(64, 64)).findings
        assert not jpviz.trace(lambda x, w: (x * 0.5) @ w)(f32(32, 64), f32(64, 64)).findings
    finally:
        jax.config.update("jax_enable_x64", False)
    assert finding.message.startswith("f32 is silently widened to f64")


def test_a_returned_constant_is_placed_at_the_output():
    (finding,) = jpviz.trace(lambda x: (x, TABLE))(f32(2)).findings
    assert (finding.kind, finding.place) == ("large_constant", "out1")


def test_a_ready_made_jaxpr_has_the_same_findings():
    for name in ("wide_bias", "accuracy", "loop_of_one_operation", "dropped_product"):
        fn, args, kind, _ = MISTAKES[name]
        (finding,) = jpviz.trace(jax.make_jaxpr(fn)(*args))().findings
        assert (finding.kind, line_of(finding)[-6:]) == (kind, "# here")


@pytest.mark.once
def test_flax_layers_that_were_not_given_a_dtype():
    import flax.linen as nn

    model = nn.Sequential([nn.Dense(64), nn.relu, nn.Dense(64)])
    params = jax.eval_shape(model.init, jax.random.key(0), bf16(8, 64))
    (finding,) = jpviz.trace(lambda params, x: model.apply(params, x))(params, bf16(8, 64)).findings
    assert finding.kind == "upcast"
    assert "['layers_0']['kernel']" in finding.message
    assert "dtype" in finding.remedy


def test_the_badge_on_a_pytree_counts_its_unused_leaves():
    def model(params, x):
        for name in "abcdefghijk":
            x = x @ params[name]
        return x

    params = {name: f32(4, 4) for name in [*"abcdefghijk", "spare"]}
    assert "1 of 12 unused" in jpviz.draw(model)(params, f32(4)).to_string()
