"""Random pairs of calls that differ in one way or in none, and JAX's own count of compiles."""

import collections
import contextlib
import dataclasses
import enum
import functools
import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    w: np.ndarray
    mode: str = dataclasses.field(metadata={"static": True})


@dataclasses.dataclass(frozen=True)
class Options:
    value: object
    note: str = dataclasses.field(default="", compare=False)


class Plain:
    def method(self):
        pass


Point = collections.namedtuple("Point", "x y")
Mode = enum.Enum("Mode", "TRAIN EVAL")
PLAIN = Plain()


def placed(*spec, axis="i", devices=slice(0, 2)):
    mesh = Mesh(np.array(jax.devices()[devices]), (axis,))
    return jax.device_put(np.ones((2, 2), "f4"), NamedSharding(mesh, P(*spec)))


ARRAYS = [
    [
        lambda: 1.0, lambda: 2.0, lambda: 1, lambda: True, lambda: False, lambda: np.float32(1),
        lambda: np.float64(1), lambda: jnp.asarray(1.0), lambda: jnp.int32(1),
    ],
    [
        lambda: np.ones(2, "f4"), lambda: np.zeros(2), lambda: jnp.ones(2), lambda: jnp.ones(3),
        lambda: jnp.ones(2, "bfloat16"), lambda: jax.device_put(np.ones(2), jax.devices()[0]),
        lambda: jax.device_put(np.ones(2), jax.devices()[1]),
    ],
    [
        lambda: jnp.ones((2, 2)), lambda: placed("i"), lambda: placed("i", None),
        lambda: placed(None, "i"), placed, lambda: placed("j", axis="j"),
        lambda: placed("i", devices=slice(2, 4)), lambda: placed("i", devices=slice(1, None, -1)),
    ],
]  # fmt: skip
STATICS = [
    [lambda: 1, lambda: 1.0, lambda: True, lambda: "1", lambda: None, lambda: (1,), lambda: (1.0,)],
    [lambda: PLAIN, Plain, lambda: PLAIN.method, lambda: Plain().method, lambda: lambda: 0],
    [lambda: Mode.TRAIN, lambda: Mode.EVAL, lambda: jnp.tanh, lambda: functools.partial(jnp.tanh)],
    [lambda: jnp.float32, lambda: jnp.bfloat16, lambda: frozenset("ab"), lambda: frozenset("ba")],
]
TREES = [
    lambda a, s: a, lambda a, s: [a], lambda a, s: (a,), lambda a, s: [a, None],
    lambda a, s: {"w": a}, lambda a, s: {"w": a, "b": {}}, lambda a, s: {"b": {}, "w": a},
    lambda a, s: Point(a, ()), lambda a, s: Layer(a, s), lambda a, s: [Layer(a, (s, 0))],
    lambda a, s: collections.OrderedDict(a=a, b=None),
    lambda a, s: collections.OrderedDict(b=None, a=a),
]  # fmt: skip
CONFIGS = [lambda s: s, Options, lambda s: Options(s, "ignored"), lambda s: Point(0, Options(s))]


def pair_of_calls(rng):
    """Each is (args, kwargs) for `f(x, y, config)`. One choice of the first is made again."""
    families = [
        rng.choice(ARRAYS), rng.choice(STATICS), TREES, rng.choice(STATICS), CONFIGS, range(3),
    ]  # fmt: skip
    first = [rng.choice(family) for family in families]
    second, at = list(first), rng.choice([0, 0, 0, 1, 2, 3, 3, 4, 5])
    second[at] = rng.choice(families[at])

    def call(array, field, tree, static, config, keywords):
        named = [("x", tree(array(), field())), ("y", 1.0), ("config", config(static()))]
        return tuple(value for _, value in named[: 3 - keywords]), dict(named[3 - keywords :])

    return call(*first), call(*second)


@contextlib.contextmanager
def logged():
    """The traces and compiles that `jax.log_compiles` reports."""
    counts = collections.Counter()

    def count(record):
        counts["traces"] += record.getMessage().startswith("Finished tracing")
        counts["compiles"] += record.getMessage().startswith("Finished XLA compilation")

    handler = logging.Handler()
    handler.emit = count
    logger = logging.getLogger("jax")
    handlers, logger.handlers = logger.handlers, [handler]
    try:
        with jax.log_compiles():
            yield counts
    finally:
        logger.handlers = handlers
