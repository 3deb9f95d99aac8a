"""Reading the call behind a trace or compile off the Python stack."""

import functools
import linecache
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import jax

from jpviz._ir.cache_key import Compared, KeyPart
from jpviz._ir.compiles import Caller, CompiledCall
from jpviz._jax import compat, libraries, plain, rules
from jpviz._jax.cache_key import jitted_cache_key
from jpviz._jax.capture.code import CodeIndex, is_jax
from jpviz._jax.capture.listings import cell_name
from jpviz._jax.capture.signatures import name_of, named_arguments
from jpviz._jax.capture.walk import leaves_of

_MOST_WRAPPERS = 32


class JitStack:
    """The frames from an event out to the user's own line."""

    def __init__(self, innermost: FrameType, codes: CodeIndex) -> None:
        self._codes = codes
        self._frames = list(self._out_to_the_user(innermost))
        self._jit = compat.jit_call(f for f in self._frames if is_jax(f.f_code.co_filename))

    @property
    def lowered_jaxpr(self) -> Any:
        """The program of a `jit(f).lower(...)`; None for any other event."""
        return self._jit.jaxpr if self._jit.function is None else None

    @property
    def function_name(self) -> str:
        function = self._jit.function
        name = "" if function is None else name_of(function)
        owner = getattr(function, "__qualname__", name).removesuffix(".__call__")
        return owner.rpartition(".")[2] if name == "__call__" else name

    @property
    def caller(self) -> Caller:
        """The user's line; if this thread has none, the nearest library's."""
        frame = self._frames[-1]
        if not self._is_users(frame):
            frame = next((f for f in self._frames if not is_jax(f.f_code.co_filename)), frame)
        file, line = frame.f_code.co_filename, frame.f_lineno
        text = linecache.getline(file, line, frame.f_globals).strip()
        return Caller(cell_name(file) or os.path.basename(file), line, text)

    @functools.cached_property
    def is_eager(self) -> bool:
        """Whether this is one of JAX's own operations, and not something that the user jitted."""
        function, jaxpr = self._jit.function, self._jit.jaxpr
        if function is None:
            return jaxpr is not None and is_jax(compat.definition_of(jaxpr)[1])
        if not all(is_jax(code.co_filename) for code in _codes(function)):
            return False
        # What JAX has jitted itself goes by its name only as the jitted function.
        name = getattr(function, "__name__", "_")
        module = sys.modules.get(getattr(function, "__module__", ""))
        return name.startswith("_") or getattr(module, name, None) is not function

    def compiled_call(self, name: str, lowered: Any) -> CompiledCall | None:
        """The call behind a compile; None for an eager operation or an eager backward pass."""
        jit = self._jit
        if jit.function is None and jit.jaxpr is None and lowered is not None:
            return CompiledCall(
                (name, compat.definition_of(lowered)), (_array_key(lowered),), lowered
            )
        if jit.function is None or jit.jaxpr is None:
            return None
        if self.is_eager:
            return self._control_flow_call()
        statics = jit.static_argnums, jit.static_argnames
        function, keys = jit.function, [_key(jit.function, jit.args, jit.kwargs, *statics)]
        if outer := self._library_wrapper():
            wrapper, args, kwargs = outer
            function = wrapper.__wrapped__
            if any(library.keeps_numbers_static(wrapper) for library in libraries.imported()):
                keys.insert(0, _key(function, args, kwargs, static_numbers=True))
            else:
                keys.insert(0, _key(function, args, kwargs, *statics))
        leaves = jax.tree.leaves((jit.args, jit.kwargs))
        transforms = frozenset(type(leaf) for leaf in leaves if isinstance(leaf, jax.core.Tracer))
        definition = (name, _codes(function), transforms, len(keys))
        return CompiledCall(definition, (*keys, _array_key(jit.jaxpr)), jit.jaxpr, not transforms)

    def _out_to_the_user(self, frame: FrameType | None) -> Iterator[FrameType]:
        while frame is not None and frame.f_code.co_filename != "<frozen runpy>":
            yield frame
            frame = None if self._is_users(frame) else frame.f_back

    def _is_users(self, frame: FrameType) -> bool:
        facts = self._codes.learn(frame.f_code)
        return not facts.hidden and not facts.package

    def _library_wrapper(self) -> tuple[Any, Any, Any] | None:
        """A library's own `jit`, with the arguments as the user gave them to it."""
        for frame in self._frames[:-1]:
            if frame.f_code.co_name == "__call__" and not is_jax(frame.f_code.co_filename):
                wrapper, args, kwargs = map(frame.f_locals.get, ("self", "args", "kwargs"))
                is_jit = hasattr(wrapper, "lower") and hasattr(wrapper, "__wrapped__")
                return (wrapper, args, kwargs) if is_jit and kwargs is not None else None
        return None

    def _control_flow_call(self) -> CompiledCall | None:
        """The call of an eager `scan`, `while` or `cond`, which recompiles for each new body."""
        jaxpr = self._jit.jaxpr
        eqns = compat.open_jaxpr(jaxpr)[0].eqns
        if len(eqns) != 1 or not compat.is_primitive_call(self._jit.function):
            return None
        form, regions = rules.wiring(eqns[0])
        if form not in ("scan", "while", "cond"):
            return None
        bodies = tuple(compat.definition_of(region.jaxpr) for region in regions)
        body = KeyPart("body", "function", Compared.of("", object()))
        return CompiledCall((bodies, _array_key(jaxpr)), ((body,),), jaxpr)


def _codes(function: Any) -> tuple[CodeType, ...]:
    """The code of a callable and of whatever it wraps."""
    codes = []
    for _ in range(_MOST_WRAPPERS):
        if function is None:
            break
        runs = function if hasattr(function, "__code__") else type(function).__call__
        codes += [runs.__code__] if hasattr(runs, "__code__") else []
        is_partial = isinstance(function, functools.partial)
        function = function.func if is_partial else getattr(function, "__wrapped__", None)
    return tuple(codes)


def _key(
    function: Any,
    args: Any,
    kwargs: Any,
    static_argnums: Any = (),
    static_argnames: Any = (),
    static_numbers: bool = False,
) -> tuple[KeyPart, ...]:
    positions = [number for number in static_argnums if number < len(args)]
    words = [name for name in static_argnames if name in kwargs]
    arguments = named_arguments(function, args, kwargs, positions, words)
    return jitted_cache_key(function, arguments, static_numbers)


def _array_key(jaxpr: Any) -> tuple[KeyPart, ...]:
    """The types that were compiled for. Under `vmap` they are not those of the call."""
    inputs = zip(leaves_of(jaxpr)[0], compat.open_jaxpr(jaxpr)[0].invars)
    return tuple(KeyPart(leaf.name, "array", type=plain.type_of(var.aval)) for leaf, var in inputs)
