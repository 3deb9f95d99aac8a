"""Graphs for the tests, and the large models built once."""

import functools

import jax

import jpviz
from tests.programs import models


def graph_of(fn, *args):
    return jpviz.trace(fn)(*args)._graph


@functools.cache
def model(name):
    """`(fn, args, program)`, with abstract weights, so that no initialiser is compiled."""
    if name == "nnx_resnet":
        from flax import nnx

        fn, args = nnx.eval_shape(models.nnx_resnet)
    elif name == "equinox_mlp_grad":
        import equinox as eqx

        fn, args = eqx.filter_eval_shape(models.equinox_mlp_grad)
    else:
        fn, args = models.CASES[name]()
    return fn, args, jpviz.trace(fn)(*args)


def doubling_calls(levels):
    """Each level calls the next twice: 2**levels multiplications in `levels` bodies."""

    def twice(inner):
        return jax.jit(lambda x: inner(inner(x)))

    return functools.reduce(lambda inner, _: twice(inner), range(levels), jax.jit(lambda x: x * x))


def rows(overlay, title):
    return [
        row.cells for table in overlay.tables if table.title.startswith(title) for row in table.rows
    ]
