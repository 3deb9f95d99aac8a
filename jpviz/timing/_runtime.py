"""A Timer's use of JAX: waiting for results, compiling, and gathering from other processes."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

_MEMORY_FIELDS = {
    "generated_code": "generated_code_size_in_bytes",
    "argument_size": "argument_size_in_bytes",
    "output_size": "output_size_in_bytes",
    "temp_size": "temp_size_in_bytes",
}


def wait_for_inputs(inputs: Any) -> None:
    """Wait until the inputs are ready, so that computing them is not timed."""
    leaves = jax.tree.leaves(inputs)
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        raise TypeError("a Timer cannot run under jit, grad or vmap: time the transformed function")
    _wait(leaves)


def wait_for_output(output: Any) -> None:
    leaves = jax.tree.leaves(output)
    # With no array in sight, the results are in an updated model or an object that is no pytree.
    _wait(leaves if any(map(_is_array, leaves)) else jax.live_arrays())


def _wait(leaves: Sequence[Any]) -> None:
    for leaf in leaves:
        if isinstance(leaf, jax.Array) and not leaf.is_deleted():
            leaf.block_until_ready()


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | np.generic)


def trace(
    fun: Callable[..., Any], args: Any, kwargs: Any, static_argnums: int | Sequence[int]
) -> Any:
    if isinstance(fun, jax.stages.Wrapped):
        traced = fun.trace(*args, **kwargs)
        return getattr(traced, "traced", traced)  # nnx.jit wraps JAX's object in its own.
    try:
        return jax.jit(fun, static_argnums=static_argnums).trace(*args, **kwargs)
    except TypeError:
        return _trace_arrays_only(fun, args, kwargs)


def _trace_arrays_only(fun: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Trace only the arrays, for arguments that jit refuses, such as a model or a string."""
    leaves, tree = jax.tree.flatten((args, kwargs))

    def call(arrays: list[Any]) -> list[Any]:
        merged = [leaf if array is None else array for leaf, array in zip(leaves, arrays)]
        args, kwargs = jax.tree.unflatten(tree, merged)
        return list(filter(_is_array, jax.tree.leaves(fun(*args, **kwargs))))

    call.__name__ = getattr(fun, "__name__", call.__name__)
    return jax.jit(call).trace([leaf if _is_array(leaf) else None for leaf in leaves])


def memory(compiled: Any) -> dict[str, int]:
    """XLA's figures per device; empty on a backend that has none."""
    analysis = compiled.memory_analysis()
    if analysis is None:
        return {}
    return {name: int(getattr(analysis, field)) for name, field in _MEMORY_FIELDS.items()}


class Processes:
    """The processes that own `devices`: all of them by default."""

    def __init__(self, devices: Sequence[Any] | None) -> None:
        chosen = jax.devices() if devices is None else np.ravel(devices)
        self._indices = sorted({device.process_index for device in chosen})
        if not self._indices:
            raise ValueError("devices is empty: leave it out to use every device")
        self.is_writer = jax.process_index() == self._indices[0]

    def gather(self, value: Any) -> dict[int, Any]:
        """Each process's value. It travels as JSON: lengths may differ, and floats stay exact."""
        if len(self._indices) == 1:
            return {self._indices[0]: value}
        text = json.dumps(value).encode()
        longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
        texts = multihost_utils.process_allgather(np.frombuffer(text.ljust(longest), np.uint8))
        return {index: json.loads(texts[index].tobytes()) for index in self._indices}


def whole_arrays(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays, with the parts that other processes hold fetched."""
    return {
        name: multihost_utils.process_allgather(array, tiled=True)
        if isinstance(array, jax.Array) and not array.is_fully_addressable
        else array
        for name, array in arrays.items()
    }
