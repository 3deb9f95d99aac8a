"""A cache for each graph, so that an analysis runs once however many reports use it.

A graph is a tuple that holds dicts: it can be neither hashed nor weakly referenced. So its cache is
found by its identity, and lasts while someone holds the cache, as a `Program` does.
"""

import functools
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from jpviz._ir.graph import Graph

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Cache:
    """The results of the analyses of one graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph  # While it is held, no other graph can take its id.
        self.results: dict[Any, Any] = {}


_CACHES: weakref.WeakValueDictionary[int, Cache] = weakref.WeakValueDictionary()
_NEWEST: deque[Cache] = deque(maxlen=2)
"""Keeps alive the caches of graphs that no `Program` holds yet. A comparison needs two."""


def cache_of(graph: Graph) -> Cache:
    cache = _CACHES.get(id(graph))
    if cache is None:
        cache = _CACHES[id(graph)] = Cache(graph)
        _NEWEST.append(cache)
    return cache


def per_graph(
    analysis: Callable[Concatenate[Graph, _Arguments], _Result],
) -> Callable[Concatenate[Graph, _Arguments], _Result]:
    """Cache a function of a graph and of hashable arguments. Callers must not change its result."""

    @functools.wraps(analysis)
    def cached(graph: Graph, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        cache, key = cache_of(graph), (analysis, args, *kwargs.items())
        if key not in cache.results:
            cache.results[key] = analysis(graph, *args, **kwargs)
        return cache.results[key]

    return cached
