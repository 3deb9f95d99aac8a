"""Tracing every function afresh, and noticing where JAX has cached it as it was before an edit.

JAX keys its trace caches weakly by the function. While a drawing is traced, each cache is handed a
stand-in for the function that lives only as long as the drawing. So the function runs again while
the recorder watches, its entries vanish afterwards, and the user's own entries stay as they were.
Where the user does have an entry, its jaxpr is compared with the fresh one.
"""

import contextlib
import enum
import functools
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any

import jax
import numpy as np

from jpviz._jax import compat
from jpviz._jax.capture import recorder, shape_checks
from jpviz._jax.capture.code import is_jax
from jpviz._jax.capture.equivalence import are_equivalent, has_custom_rules

_DATA = (
    jax.core.Tracer, int, float, complex, str, type(None), type, np.dtype, np.ndarray, np.generic,
    enum.Enum, jax.Array, jax.sharding.Sharding, jax.sharding.PartitionSpec,
)  # fmt: skip
_data_classes: set[type] = set()
"""Classes known to be data, cached because `isinstance` is slow for JAX's types."""

_current = threading.local()
compat.hide_frames(__file__)


class _StandIn(functools.partial[Any]):
    """Calls a function without keeping it alive, and adds no frame to the stack."""

    original: weakref.ref[Any]


class _CheckStandIn(functools.partial[Any]):
    """A stand-in for shape checks alone, so that the program never gets their unrecorded trace."""


class FreshTraces:
    """Bypasses JAX's trace caches for one drawing, and notes what they hold that is stale.

    With `reuse`, a function that the user has cached is not traced again, as in a real call.
    """

    def __init__(self, reuse: bool = False) -> None:
        self._reuse = reuse
        self._stand_ins: dict[int, _StandIn] = {}
        self._checks: dict[object, tuple[_CheckStandIn, FunctionType]] = {}
        self._reader = compat.CacheReader()
        self._hits: dict[int, tuple[Any, Any, bool]] = {}
        self._copies: dict[int, Any] = {}

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        outer = getattr(_current, "traces", None)
        with contextlib.ExitStack() as hooks:
            for path in compat.trace_caches():
                hooks.enter_context(_hook(path))
            _current.traces = self
            try:
                yield
            finally:
                _current.traces = outer
                self._stand_ins.clear()
                self._checks.clear()

    def look_up(self, cache: Any, first: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        function = compat.cached_function(first)
        if isinstance(function, _CheckStandIn):
            return compat.without_strong_cache(cache)(first, *args, **kwargs)
        if shape_checks.is_shape_check(first):
            with recorder.paused(True):
                check = self._check_stand_in(first)
                return compat.without_strong_cache(cache)(check, *args, **kwargs)
        if isinstance(function, _StandIn):  # An outer cache has passed it on.
            function = function.original()
        elif function is first and (stand_in := self._stand_in(function)) is not None:
            first = stand_in
        else:
            return cache(first, *args, **kwargs)
        try:
            cached = self._reader.read(cache, function, first, args, kwargs, self._reuse)
        except Exception:  # There is no entry, or a static argument's `__eq__` raised.
            cached = None
        if cached is not None and self._reuse:
            return cached
        with recorder.paused(False):  # Even in a shape check: the program may use this trace too.
            fresh = compat.without_strong_cache(cache)(first, *args, **kwargs)
        if cached is not None and id(cached) not in self._hits:
            self._hits[id(cached)] = cached, fresh, compat.is_differentiating()
        return fresh

    def own_copy(self, cache: Any) -> Any:
        """A cache that lasts only as long as this drawing."""
        if id(cache) not in self._copies:
            self._copies[id(cache)] = cache if self._reuse else compat.empty_copy(cache)
        return self._copies[id(cache)]

    def _stand_in(self, function: Any) -> _StandIn | None:
        """A function's stand-in, made on first use.

        By identity: the recorder may keep alive a bound method that is equal to a later one.
        """
        key, known = id(function), self._stand_ins
        if key not in known:
            try:
                hash(function)
                original = weakref.ref(function, lambda _: known.pop(key, None))
            except TypeError:  # JAX cannot cache it either, and will say so.
                return None
            known[key] = _StandIn(weakref.proxy(function))
            known[key].original = original
        return known[key]

    def _check_stand_in(self, check: FunctionType) -> _CheckStandIn:
        """One for all equal checks, so that JAX traces only the first."""
        own, key = _CheckStandIn(weakref.proxy(check)), shape_checks.key_of(check)
        return own if key is None else self._checks.setdefault(key, (own, check))[0]

    def compare(self, values: Mapping[int, Any]) -> tuple[list[Any], list[Any]]:
        """The fresh jaxprs that differ from the cached ones, innermost first, and then those whose
        cached derivatives may differ, which only a trace with `reuse` can tell.

        `values` has the arrays behind some tracers, by their ids.
        """
        stale, doubtful = [], []
        for cached, fresh, is_differentiated in self._hits.values():
            old, new = compat.cached_jaxpr(cached), compat.cached_jaxpr(fresh)
            if old is None or new is None:
                continue
            jaxpr, consts = new
            if not are_equivalent(old, (jaxpr, [values.get(id(one), one) for one in consts])):
                stale.append(jaxpr)
            elif is_differentiated and has_custom_rules(jaxpr):
                doubtful.append(jaxpr)
        return stale, doubtful


@functools.cache
def _hook(path: str) -> compat.Hook:
    return compat.Hook(path, functools.partial(_intercepted, path))


def _intercepted(path: str, cache: Any) -> Callable[..., Any]:
    is_jit, pins = path == compat.JIT_CACHE, path in compat.PINNING_CACHES

    def look_up(first: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (
            # JAX's own function, with no closure, runs no code that the user can edit.
            type(first) is FunctionType
            and first.__closure__ is None
            and is_jax(first.__code__.co_filename)
            and (not is_jit or _are_data(args))
        ) or (traces := getattr(_current, "traces", None)) is None:
            return cache(first, *args, **kwargs)
        if pins:
            return traces.own_copy(cache)(first, *args, **kwargs)
        return traces.look_up(cache, first, args, kwargs)

    vars(look_up).update({name: getattr(cache, name) for name in dir(cache) if name[0] != "_"})
    return look_up


def _are_data(given: tuple[Any, ...]) -> bool:
    """Whether a jit's `(info, args, kwargs)` hold only data. Every call of `jax.numpy` asks."""
    if len(given) == 3 and not given[2]:
        for argument in given[1]:
            if type(argument) not in _data_classes:
                break
        else:
            return True
    return _is_data(given[1:3])


def _is_data(thing: Any) -> bool:
    kind = type(thing)
    if kind in (tuple, list, dict):
        members = thing.values() if kind is dict else thing
        return _data_classes.issuperset(map(type, members)) or all(map(_is_data, members))
    if kind not in _data_classes and isinstance(thing, _DATA):
        _data_classes.add(kind)
    return kind in _data_classes
