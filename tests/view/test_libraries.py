"""Other people's code stays out of the way, under the name that the user wrote."""

import importlib.util

import jax
import jax.numpy as jnp
import pytest
from jax.experimental.ode import odeint
from jax.scipy.optimize import minimize

import jpviz
from tests.pictures import Picture

X = jnp.ones(3)
LIBRARY = """
import jax
import jax.numpy as jnp

def validated(method):
    def wrapper(self, *args, **kwargs):
        return jnp.where(args[0] > 0, method(self, *args, **kwargs), -jnp.inf)
    return wrapper

class Meta(type):
    def __call__(cls, *args):
        return super().__call__(*args)

class Normal(metaclass=Meta):
    def __init__(self, scale):
        self.scale = jnp.exp(scale) + 1

    @validated
    def log_prob(self, x):
        return -((x / self.scale) ** 2)

def scaled(x):
    return jnp.sin(x) * 2

def update(x):
    return scaled(x) + scaled(jnp.cos(x))

def checked(f, x, check):
    thunk = lambda: f(x)
    if check:
        jax.eval_shape(thunk)
    return jax.jit(thunk)()

def like(make, *arguments):
    made = jax.eval_shape(lambda: make(jax.random.key(0), *arguments))
    return jnp.zeros(made.shape, made.dtype)
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    file = tmp_path_factory.mktemp("environment") / "site-packages" / "stats" / "__init__.py"
    file.parent.mkdir(parents=True)
    file.write_text(LIBRARY)
    spec = importlib.util.spec_from_file_location("stats", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def folded(fn, *args, **options):
    return Picture(jpviz.draw(fn, **options)(*args)).texts("folded")


def titles(fn, *args, **options):
    return [text.split()[0] for text in folded(fn, *args, **options)]


def test_a_constructor_and_a_decorated_method_are_one_node_each(library):
    def f(x):
        return library.Normal(x).log_prob(x)

    options = {"collapse_primitives": False, "depth": 0}
    assert titles(f, X, **options) == ["library.Normal", "Normal.log_prob"]
    assert Picture(jpviz.draw(f, **options)(X)).texts("op") == []


def test_a_property_of_an_array_keeps_its_name_in_the_backward_pass():
    gradient = jax.grad(lambda a: (a.T @ a).sum() + a.sum())
    program = jpviz.trace(gradient)(jnp.ones((3, 3)))
    assert "prop" not in [group.name for group in program._graph.root.groups]


def bowl(x, t=None):
    return jnp.sum(x**2) if t is None else -(x**2)


@pytest.mark.parametrize(
    ("name", "fn"),
    [
        ("minimize", lambda x: minimize(bowl, x, method="BFGS").x),
        ("odeint", lambda x: odeint(bowl, x, x.cumsum())),
    ],
)
def test_a_solver_of_jax_is_one_frame_round_the_users_function(name, fn):
    picture = Picture(jpviz.draw(fn)(X))
    inside = [node.clusters for node in picture.nodes.values() if "x**2" in node.text]
    assert inside and all(name in frames[0] and "bowl" in frames[-1] for frames in inside)
    assert any("**2" in text for text in Picture(jpviz.draw(fn, focus="bowl")(X)).texts())


def test_colouring_marks_the_users_statement_and_leaves_the_library_closed(library):
    def f(x):
        wide = jnp.exp(x) * 2 + 1
        updated = library.update(wide)
        return jnp.log(updated) * 3 - x / 2

    def shares(options):
        picture = Picture(jpviz.draw(lambda x: f(f(x)), color_by="flops", **options)(X))
        return [text for text in picture.texts() if text.startswith("updated = library.update")]

    assert shares({"expand": "f#1"})[0].endswith("18 FLOP · 23%")


def test_deep_nesting_stops_opening_unasked():
    def level(x, depth):
        return jnp.sin(level(x, depth - 1) if depth else x)

    def f(x):
        return level(x, 30)

    assert 1 < len(Picture(jpviz.draw(f)(X)).clusters) < 6
    assert len(Picture(jpviz.draw(f, max_nodes=None)(X)).clusters) == 30


def test_a_row_of_long_names_is_one_node():
    def total(terms):
        return sum(jax.tree.leaves(terms))

    def inputs(prefix):
        params = {f"{prefix}{at}": X + at for at in range(6)}
        return len(Picture(jpviz.draw(total)(params)).texts("input"))

    assert (inputs("t"), inputs("encoder/~/linear_")) == (6, 1)


def test_a_dropped_segment_sum_is_no_forgotten_update():
    def f(x):
        jax.ops.segment_sum(x, jnp.arange(3), 3)
        return x

    assert jpviz.trace(f)(X).findings == ()


@pytest.mark.parametrize("wrap", [jax.jit, jax.checkpoint, lambda f: f])
def test_a_librarys_shape_check_loses_no_names(library, wrap):
    def field(y):
        growth = jnp.tanh(y) * 2
        decay = jnp.exp(-growth)
        return growth - decay

    def values(check):
        wrapped = wrap(field)
        graph = jpviz.trace(lambda x: library.checked(wrapped, x, check))(X)._graph
        return [value.name for body in graph.bodies for value in body.values]

    assert {"growth", "decay"} <= set(values(True))
    assert values(True) == values(False)


def test_shape_checks_share_an_answer_only_if_it_must_be_the_same(library):
    def f():
        size = [1]
        growing = lambda key: jnp.ones(size[0])  # noqa: E731
        first = library.like(growing)
        size[0] = 2
        normal, shape = jax.nn.initializers.normal, [3]
        third = library.like(normal(), shape)
        shape[0] = 4
        return (
            first, library.like(growing), third, library.like(normal(), shape),
            library.like(normal(), shape), library.like(normal(), shape, jnp.bfloat16),
            library.like(normal(dtype=jnp.float16), shape), library.like(normal(), (4, 1)),
        )  # fmt: skip

    root = jpviz.trace(f)()._graph.root
    drawn = [root.values[value].type for value in root.outputs]
    assert [(t.shape, t.itemsize) for t in drawn] == [(a.shape, a.itemsize) for a in f()]
