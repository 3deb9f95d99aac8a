"""Calling a compiled function again and again, without harm to the user's arguments."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

from jpviz._format import counted
from jpviz._jax import compat
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.hlo import Executable

_REF = getattr(jax, "Ref", ())


def xla_options() -> dict[str, str]:
    """Options that turn off a GPU's command buffers, which hide the names of kernels."""
    return {"xla_gpu_enable_command_buffer": ""} if jax.default_backend() == "gpu" else {}


def check_runnable(traced: Traced) -> None:
    inputs = traced.graph.inputs
    if traced.arguments is None and inputs:
        raise TypeError(
            f"profile runs the jaxpr, so it needs {counted(len(inputs), 'argument')}: "
            "jpviz.profile(jaxpr)(*arrays)"
        )
    for leaf, value in zip(inputs, traced.arguments or ()):
        if isinstance(value, jax.core.Tracer):
            raise TypeError(
                f"profile runs the function, but {leaf.name} is a tracer: "
                "call jpviz.profile outside jit, grad and vmap"
            )
        if isinstance(value, jax.ShapeDtypeStruct | jax.core.ShapedArray):
            raise TypeError(
                f"profile runs the function, but {leaf.name} is a {type(value).__name__}, which "
                "has no values: pass arrays, or use jpviz.trace for what follows from shapes alone"
            )
    if any(isinstance(const, jax.core.Tracer) for const in compat.open_jaxpr(traced.jaxpr)[1]):
        raise TypeError(
            "profile runs the function, but it closes over a tracer: "
            "call jpviz.profile outside jit, grad and vmap"
        )


@contextlib.contextmanager
def as_in_production() -> Iterator[None]:
    """Turn off JAX's debugging modes, which take a program apart or check its results."""
    with jax.disable_jit(False), jax.debug_nans(False), jax.debug_infs(False):
        yield


@contextlib.contextmanager
def running(traced: Traced) -> Iterator[None]:
    """Run even inside a `jit`, and then put back what was written to closed-over Refs."""
    with jax.ensure_compile_time_eval():
        consts = compat.open_jaxpr(traced.jaxpr)[1]
        saved = [(ref, ref[...]) for ref in consts if isinstance(ref, _REF)]
        try:
            yield
        finally:
            for ref, content in saved:
                ref[...] = content


class Runner:
    """Calls an executable with the same arguments, as often as asked."""

    def __init__(self, executable: Executable, arguments: Sequence[Any]) -> None:
        self._compiled = executable.compiled
        self._donated = frozenset(executable.donated)
        inputs, _ = executable.shardings()
        # Moved once, so that no run pays for a transfer. An unused input has no sharding.
        self._arguments = [
            value if to is None or isinstance(value, _REF) else _placed(value, to)
            for value, to in zip(arguments, inputs)
        ]

    def prepared(self) -> Callable[[], float]:
        """One call, which returns its seconds. It has its own copy of whatever a call uses up."""
        arguments = list(self._arguments)
        for index, value in enumerate(arguments):
            if isinstance(value, _REF):
                arguments[index] = jax.new_ref(jax.block_until_ready(value[...]))
            elif index in self._donated:
                arguments[index] = jax.device_put(value, may_alias=False)
        jax.block_until_ready([value for value in arguments if isinstance(value, jax.Array)])

        def call() -> float:
            started = time.perf_counter()
            results = self._compiled(*arguments)
            jax.block_until_ready(results)
            for value in arguments:
                if isinstance(value, _REF):
                    jax.block_until_ready(value[...])
            jax.effects_barrier()
            return time.perf_counter() - started

        return call


def _placed(value: Any, sharding: Any) -> Any:
    """The value on its devices. A committed array is already where it was compiled for."""
    if getattr(value, "committed", False) or getattr(value, "dtype", None) == jax.dtypes.float0:
        return value
    return jax.device_put(value, sharding)
