"""A model's variables are inputs, those that change are outputs, and the model stays as it was."""

import sys
import types

import jax
import jax.numpy as jnp
import pytest

import jpviz
from jpviz._jax import libraries

X = jnp.arange(8.0).reshape(2, 4)


def updated(function, *args, **kwargs):
    outputs = jpviz.trace(function)(*args, **kwargs)._graph.outputs
    return [leaf.name for leaf in outputs if leaf.held]


@pytest.mark.parametrize("way", ["jit", "remat", "cond", "scan", "carry", "grad"])
def test_nnx_state_that_is_only_read_is_not_updated(way):
    from flax import nnx

    def create(key):
        rngs = nnx.Rngs(key)
        return nnx.Sequential(nnx.Linear(4, 4, rngs=rngs), nnx.BatchNorm(4, rngs=rngs))

    def call(model, x):
        return model(x)

    def over_layers(model, x):
        one = nnx.remat(lambda x, layer: layer(x))
        return nnx.scan(one, in_axes=(nnx.Carry, 0), out_axes=nnx.Carry)(x, model)

    function = {
        "jit": nnx.jit(call),
        "remat": nnx.remat(call),
        "cond": lambda model, x: nnx.cond(x[0, 0] > 0, call, lambda _, x: x, model, x),
        "scan": over_layers,
        "carry": lambda m, x: nnx.fori_loop(0, 2, lambda _, c: (c[0], call(*c)), (m, x))[1],
        "grad": nnx.jit(lambda m, x: nnx.value_and_grad(lambda m: over_layers(m, x).sum())(m)[0]),
    }[way]
    stacked = way in ("scan", "grad")
    keys = jax.random.split(jax.random.key(0), 3)
    model = nnx.eval_shape(lambda: nnx.vmap(create)(keys) if stacked else create(0))
    assert updated(function, model, X) == [
        f"{'model' if way not in ('carry', 'grad') else 'm'}.layers[1].{name}"
        for name in ("mean", "var")
    ]
    model.eval()
    assert updated(function, model, X) == []


def test_swapped_variables_are_updated():
    from flax import nnx

    @nnx.jit
    def swap(norm):
        norm.mean[...], norm.var[...] = norm.var[...], norm.mean[...]

    assert updated(swap, nnx.BatchNorm(4, rngs=nnx.Rngs(0))) == ["norm.mean", "norm.var"]


def small_keras():
    """As much of Keras as its adapter uses, with one layer that has a moving average."""
    scopes = []

    class StatelessScope:
        def __init__(self, collect_losses=False):
            self.state_mapping = {}

        def __enter__(self):
            scopes.append(self)
            return self

        def __exit__(self, *_):
            scopes.pop()

        def add_update(self, update):
            self.state_mapping[id(update[0])] = update[1]

    class Variable:
        def __init__(self, path, value, trainable):
            self.path, self.stored, self.trainable = path, value, trainable
            self.shape, self.dtype = value.shape, value.dtype

        @property
        def value(self):
            return scopes[-1].get_current_value(self) if scopes else self.stored

        def assign(self, value):
            if scopes:
                scopes[-1].add_update((self, value))
            else:
                self.stored = value

    class Layer:
        def __init__(self, name):
            self.name = name
            self.gamma = Variable(f"{name}/gamma", jnp.ones(4), True)
            self.moving_mean = Variable(f"{name}/moving_mean", jnp.zeros(4), False)
            self.weights = [self.gamma, self.moving_mean]
            self.trainable_variables, self.non_trainable_variables = (
                [self.gamma],
                [self.moving_mean],
            )

        def __call__(self, *args, **kwargs):
            return self.call(*args, **kwargs)

        def call(self, inputs, training=False):
            if training:
                self.moving_mean.assign(self.moving_mean.value * 0.9 + inputs.mean(0))
            return (inputs - self.moving_mean.value) * self.gamma.value

    keras = types.ModuleType("keras")
    keras.StatelessScope = StatelessScope
    keras.layers = types.SimpleNamespace(Layer=Layer, BatchNormalization=Layer)
    keras.backend = types.SimpleNamespace(backend=lambda: "jax")
    return keras


@pytest.fixture(params=["small", "real"])
def norm(request, monkeypatch):
    def forget_adapter():
        sys.modules.pop("jpviz._jax.libraries.keras", None)
        libraries._load.cache_clear()

    if request.param == "real":
        monkeypatch.setenv("KERAS_BACKEND", "jax")
        keras = pytest.importorskip("keras")
    else:
        keras = small_keras()
        monkeypatch.setitem(sys.modules, "keras", keras)
    forget_adapter()
    layer = keras.layers.BatchNormalization(name="norm")
    layer(X)
    yield layer
    forget_adapter()


def test_keras_variables_are_inputs_and_are_left_as_they_were(norm):
    before = [weight.value for weight in norm.weights]
    for function, args, kwargs in (
        (norm, (X,), {"training": True}),
        (lambda layer, inputs: layer(inputs, training=True), (norm, X), {}),
        (lambda inputs: norm(inputs, training=True), (X,), {}),
    ):
        program = jpviz.run(function)(*args, **kwargs)
        first, *variables = program._graph.inputs
        assert (first.name, len(variables)) == ("inputs", len(before))
        assert all(leaf.held and leaf.role == "parameter" for leaf in variables)
        assert program._graph.outputs[1].name == "variables['norm']['moving_mean']"
        assert program.findings == ()
        assert all(old is weight.value for old, weight in zip(before, norm.weights))
    assert updated(norm, X) == updated(jax.jit(lambda x: norm(x, training=True)), X) == []
    assert not isinstance(norm(X), jax.core.Tracer)


def test_a_keras_layer_goes_by_its_own_name(norm):
    groups = jpviz.trace(lambda x: norm(x) + 1)(X)._graph.root.groups
    assert [group.name for group in groups if group.kind == "module"] == ["norm"]


def test_keras_weights_that_jit_has_cached_go_stale(norm):
    predict = jax.jit(lambda x: norm(x))
    before = predict(X)
    assert jpviz.trace(predict)(X).findings == ()
    norm.gamma.assign(jnp.full(4, 2.0))
    assert jnp.array_equal(predict(X), before)
    assert [finding.kind for finding in jpviz.trace(predict)(X).findings] == ["stale_cache"]


@pytest.mark.once
def test_the_lists_of_a_keras_train_step_have_their_roles():
    keras = pytest.importorskip("keras")
    layers = [keras.layers.Dense(4), keras.layers.BatchNormalization(), keras.layers.Dropout(0.5)]
    model = keras.Sequential([keras.Input((4,)), *layers], name="net")
    model.compile(optimizer="adam")
    model.optimizer.build(model.trainable_variables)
    lists = model.trainable_variables, model.non_trainable_variables, model.optimizer.variables
    state = [[variable.value for variable in variables] for variables in lists]
    graph = jpviz.trace(lambda state, x: model.stateless_call(*state[:2], x))(state, X)._graph
    sizes = [graph.root.values[value].type.size for value in graph.root.inputs]
    roles = [leaf.role for leaf in graph.inputs]
    assert sum(n for n, role in zip(sizes, roles) if role == "parameter") == model.count_params()
    assert (roles.count("state"), roles.count("optimizer")) == (1, len(lists[2]))
    modules = [group.name for group in graph.root.groups if group.kind == "module"]
    assert modules[:2] == ["net", layers[0].name]
