"""Which inputs are parameters: as many as each library counts itself."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jpviz

X = jnp.ones((2, 3))
KEY = jax.random.key(0)


def size(tree):
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def counts(function, *args, **kwargs):
    graph = jpviz.trace(function)(*args, **kwargs)._graph
    found = collections.Counter()
    for leaf, value in zip(graph.inputs, graph.root.inputs, strict=True):
        found[leaf.role] += graph.root.values[value].type.size
    del found[""]
    return found


def test_linen_collections_and_train_states():
    import flax.linen as nn
    from flax.training.train_state import TrainState

    class Model(nn.Module):
        @nn.compact
        def __call__(self, x):
            self.variable("counters", "seen", jnp.zeros, 5)
            return nn.BatchNorm(True)(nn.Dense(4, name="cache")(x)) * self.param(
                "gain", jax.random.normal, (4,)
            )

    variables = jax.eval_shape(Model().init, KEY, X)
    count = size(variables["params"])
    wanted = {"parameter": count, "state": size(variables) - count}
    assert counts(Model().apply, variables, X) == wanted
    assert counts(lambda params: 0, variables) == counts(lambda v: 0, variables) == wanted
    assert counts(lambda p: 0, variables["params"]["BatchNorm_0"]) == {"parameter": 8}
    assert counts(lambda params, grads, ema_params: 0, *[variables["params"]] * 3) == {
        "parameter": count,
        "state": count,
    }
    state = jax.eval_shape(
        lambda p: TrainState.create(apply_fn=None, params=p, tx=optax.adam(1.0)),
        variables["params"],
    )
    wanted = {"parameter": count, "optimizer": size(state.opt_state)}
    assert counts(lambda s: 0, state) == counts(lambda c: 0, (state, X)) == wanted


def test_nnx_variables_go_by_their_types():
    from flax import nnx

    rngs = nnx.Rngs(0)
    model = nnx.Sequential(nnx.Linear(3, 4, rngs=rngs), nnx.BatchNorm(4, rngs=rngs))
    optimizer = nnx.Optimizer(model, optax.adam(1.0), wrt=nnx.Param)
    wanted = {"parameter": size(nnx.state(model, nnx.Param)), "state": 8}
    assert (
        counts(model, X) == counts(lambda a, b, c: 0, *nnx.split(model, nnx.Param, ...)) == wanted
    )
    wanted["optimizer"] = size(nnx.state(optimizer))
    assert counts(lambda m, o: 0, model, optimizer) == wanted


def test_equinox_modules_but_not_their_state_or_a_solver():
    import diffrax
    import equinox as eqx

    def build():
        layers = [eqx.nn.Linear(3, 4, key=KEY), eqx.nn.BatchNorm(4, "batch", mode="ema")]
        return eqx.nn.Sequential(layers)

    model, state = eqx.nn.make_with_state(build)()
    arrays = eqx.filter(model, eqx.is_array)
    moments = optax.adam(1.0).init(arrays)
    saved = diffrax.SaveAt(ts=jnp.ones(7))
    found = counts(lambda a, b, c, d: 0, model, state, moments, saved)
    assert found == {"parameter": size(arrays), "state": size(state), "optimizer": size(moments)}


@pytest.mark.once
def test_haiku_parameters_and_state():
    hk = pytest.importorskip("haiku")
    network = hk.transform_with_state(
        lambda x: hk.BatchNorm(True, True, 0.9)(hk.Linear(4)(x), True)
    )
    params, state = network.init(KEY, X)
    wanted = {"parameter": hk.data_structures.tree_size(params), "state": size(state)}
    assert counts(network.apply, params, state, None, X) == wanted
    assert counts(lambda carry: 0, (params, state)) == wanted


@pytest.mark.once
@pytest.mark.parametrize(
    ("function", "args", "count"),
    [
        (lambda params, x: 0, ([(X, X[0])], X), 9),
        (lambda weights, sample_weights, env_params: 0, (X, X, {"gravity": X}), 6),
        (lambda w1, b1, x: 0, (X, X[0], X), 9),
        (lambda p, batch: 0, ({"w": X, "b": X[0]}, {"x": X, "weights": X}), 9),
        (lambda params: 0, ({"w": X, "rate": 0.1, "key": KEY},), 6),
        (lambda a, b: 0, (X, X), 0),
        (lambda flow: 0, ({"u": X, "v": X, "w": X},), 0),
        (lambda u, v, w, b: 0, (X, X, X, X), 0),
        (lambda state, theta: 0, ({"theta": X, "speed": X}, X), 0),
    ],
)
def test_plain_jax_goes_by_names(function, args, count):
    assert counts(function, *args)["parameter"] == count


def test_one_array_at_two_leaves_is_said_to_be_one():
    table, shape = jnp.ones((4, 2)), jax.ShapeDtypeStruct((4, 2), jnp.float32)
    host = np.ones(2)
    leaves = [table, host, table + 0, table, shape, shape, 1.0, 1.0, host, np.float64(1)]
    inputs = jpviz.trace(lambda leaves: 0)(leaves)._graph.inputs
    assert {at: leaf.same_as for at, leaf in enumerate(inputs) if leaf.same_as is not None} == {
        3: 0,
        8: 1,
    }
    assert len(inputs) == len(leaves)


def test_a_module_that_a_librarys_scan_copies_keeps_its_name():
    from flax import nnx

    class Stack(nnx.Module):
        def __init__(self):
            create = nnx.vmap(lambda key: nnx.Linear(3, 3, rngs=nnx.Rngs(key)))
            self.layers = create(jax.random.split(KEY, 4))

        def __call__(self, x):
            apply = nnx.scan(lambda x, layer: layer(x), in_axes=(nnx.Carry, 0), out_axes=nnx.Carry)
            return apply(x, self.layers)

    rows = jpviz.trace(nnx.eval_shape(Stack))(X).table(by="module")
    assert [row["parameters"] for row in rows if row["name"].endswith("layers")] == [48]
