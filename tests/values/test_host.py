"""Each NumPy kernel agrees with XLA, on ordinary numbers and at the edges."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jpviz._ir import path_of
from jpviz._ir.sites import op_at
from tests.values.helpers import result_of

FLOATS = np.float32([0, -0.0, 1, -1, 0.3, -2.5, 7, 90, -104, 1e-30, 3e38, np.inf, -np.inf, np.nan])
INTEGERS = np.int32([0, 1, -1, 7, -8, 31, 32, 2**31 - 1, -(2**31)])
CUBE = np.random.default_rng(0).normal(size=(2, 4, 3)).astype(np.float32)

UNARY = "neg abs sign floor ceil square sqrt rsqrt exp expm1 log log1p logistic is_finite"
BINARY = "add sub mul div rem max min eq ne lt le gt ge"


def assert_agree(fn, *args):
    got, program = result_of(fn, *args)
    for name, wanted in jax.jit(fn)(*args).items():
        assert (got[name].shape, got[name].dtype) == (wanted.shape, wanted.dtype), name
        np.testing.assert_allclose(*map(np.float64, (got[name], wanted)), rtol=1e-5, err_msg=name)
    return program


def pairs(numbers):
    return np.repeat(numbers, len(numbers)), np.tile(numbers, len(numbers))


def test_floats():
    def arithmetic(x, y):
        return {
            **{name: getattr(lax, name)(x) for name in UNARY.split()},
            **{name: getattr(lax, name)(x, y) for name in [*BINARY.split(), "pow"]},
            **{f"power {n}": x**n for n in (2, 3, -1, -4)},
            "clamp": lax.clamp(np.float32(-2), x, y),
            "bool": x.astype(bool),
            "int": x.astype(np.int32),
        }

    assert_agree(arithmetic, *pairs(FLOATS))


def test_integers():
    def arithmetic(x, y):
        a, b = x.astype(np.uint32), y.astype(np.uint32)
        return {
            **{name: getattr(lax, name)(x, y) for name in BINARY.split()},
            "bits": (x & y) ^ (~x | y),
            "left": a << b,
            "right": a >> b,
            "narrow": x.astype(np.int8),
            "scalar": x[-2] * x[-10] + abs(x[-1]),
            "sum": x.sum(),
        }

    assert_agree(arithmetic, *pairs(INTEGERS))


def test_moves_reductions_and_products():
    def shuffle(x, at):
        return {
            "broadcast": jnp.broadcast_to(x[..., :1], (5, 2, 4, 3)),
            "repeat": lax.broadcast_in_dim(x, (2, 4, 3, 2), (0, 1, 2)),
            "reshape": lax.reshape(x, (6, 4), (2, 0, 1)),
            "slice": jnp.flip(x, 1)[:, ::2, 1:],
            "joined": jnp.concatenate([jnp.stack(jnp.unstack(x, axis=1), 1), *jnp.split(x, 2)]),
            "pad": lax.pad(x, np.float32(9), [(1, 0, 1), (0, 2, 0), (0, 0, 2)]),
            "window": lax.dynamic_slice(x, (at, 0, at), (1, 2, 2)),
            "update": lax.dynamic_update_slice(x, x[:1, :2] * 2, (0, at, 0)),
            "switch": lax.select_n(at - 3, x, -x, x * 2),
            "folds": x.sum(-1).max(0) * x.prod((0, 2)) + x.min(),
            "any": (x > 1).any(1),
            "argmax": x.argmax(1),
            "running": lax.cumsum(x, 1, reverse=True) * lax.cummax(x, 2),
            "iota": lax.broadcasted_iota(np.int32, (2, 3), 0),
            "batched": jnp.einsum("abc,adc->adb", x, x),
            "matrix": x @ x[0].T @ x[1, :, 0],
        }

    assert_agree(shuffle, CUBE, 5)


def test_every_nan_and_inf_that_a_kernel_makes_is_noticed():
    makers = {
        "exp": lambda x: jnp.exp(x * 100),
        "log1p": lambda x: jnp.log1p(-x),
        "pow": lambda x: (-x) ** (x / 4),
        "rem": lambda x: lax.rem(x, x - 2),
        "reduce_sum": lambda x: jnp.sum(jnp.stack([x, x]) * 1e38),
        "cumprod": lambda x: jnp.cumprod(jnp.stack([x, x]) * 1e30, 0),
        "dot_general": lambda x: (
            jnp.stack([x, x]).ravel() * 1e30 @ (jnp.stack([x, x]).ravel() * 1e30)
        ),
    }
    for shape in ((), (3,), (1000,)):
        for name, make in makers.items():
            _, program = result_of(make, np.full(shape, 2, np.float32))
            (finding,) = program.findings
            assert op_at(program._graph, path_of(finding.place)).primitive == name
