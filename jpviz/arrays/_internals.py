"""A primitive that reports the shapes and shardings that traced arrays turn out to have."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jpviz._jax import compat


class Observed(NamedTuple):
    """What a traced value turned out to be. `shape` includes the axes that vmap hides."""

    shape: tuple[int, ...]
    batch_axes: tuple[int, ...]
    sharding: jax.sharding.Sharding | None


Report = Callable[[list[Observed]], None]
BatchAxes = tuple[tuple[int, ...], ...]


def is_key(array: Any) -> bool:
    return jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)


def observe(tracers: Sequence[Any], report: Report) -> None:
    """Call `report` when the shardings are settled: now, or each time that XLA compiles."""
    _observe_p.bind(*tracers, report=report, batch_axes=((),) * len(tracers))


# `jax.debug.inspect_array_sharding` alone will not do: under vmap it reports the sharding of
# the batch without saying where the batch axes are, and it fails in pmap on older versions.
_observe_p = Primitive("inspect_arrays")
_observe_p.multiple_results = True


def _run(*arrays: Any, report: Report, batch_axes: BatchAxes) -> list[Any]:
    report(
        [
            Observed(getattr(array, "shape", ()), axes, getattr(array, "sharding", None))
            for array, axes in zip(arrays, batch_axes)
        ]
    )
    return []


def _batch(
    arrays: Sequence[Any], dims: Sequence[int | None], *, report: Report, batch_axes: BatchAxes
) -> tuple[list[Any], list[Any]]:
    moved = tuple(
        axes if dim is None else (dim, *(axis + (axis >= dim) for axis in axes))
        for axes, dim in zip(batch_axes, dims)
    )
    return _observe_p.bind(*arrays, report=report, batch_axes=moved), []


def _lower(ctx: Any, *operands: Any, report: Report, batch_axes: BatchAxes) -> Any:
    values = [Observed(aval.shape, axes, None) for aval, axes in zip(ctx.avals_in, batch_axes)]
    context = ctx.module_context.axis_context
    devices = getattr(context, "device_assignment", None) or getattr(context, "mesh", None)
    if devices is None or isinstance(devices, jax.sharding.AbstractMesh):
        report(values)
        return []

    # XLA answers for one value at a time, and once for each call site of a shared function.
    answers: list[deque[Observed]] = [deque() for _ in values]

    def collect(index: int, sharding: jax.sharding.Sharding) -> None:
        answers[index].append(values[index]._replace(sharding=sharding))
        if all(answers):
            report([queue.popleft() for queue in answers])

    def ask(*arrays: Any) -> list[Any]:
        for index, array in enumerate(arrays):
            if is_key(array):  # XLA would answer for the bits, which have one more axis.
                array = jax.lax.index_in_dim(jax.random.key_data(array), 0, -1, keepdims=False)
            jax.debug.inspect_array_sharding(array, callback=partial(collect, index))
        return []

    return mlir.lower_fun(ask, multiple_results=True)(ctx, *operands)


_observe_p.def_impl(_run)
_observe_p.def_effectful_abstract_eval(lambda *avals, **params: ([], compat.debug_effects()))
ad.primitive_jvps[_observe_p] = lambda primals, _, **params: (
    _observe_p.bind(*primals, **params),
    [],
)
batching.primitive_batchers[_observe_p] = _batch
mlir.register_lowering(_observe_p, _lower)
compat.lower_with_devices(_observe_p)
