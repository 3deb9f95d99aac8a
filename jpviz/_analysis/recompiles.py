"""The history of a script's compiles: totals for each line, and the cause of each recompile."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jpviz._analysis.diff.cache_keys import key_differences
from jpviz._ir import Graph
from jpviz._ir.call import CallFacts
from jpviz._ir.comparison import Difference
from jpviz._ir.compiles import Caller, CompiledCall, Event, Kind, Version

_MOST_COMPARED = 8
"""A compile is compared with this many of the function's latest."""
_GRAPHS_PER_FUNCTION = 4
_MOST_GRAPHS = 48


class Site(NamedTuple):
    """What events are summed by. All the eager operations of a line share one."""

    kind: Kind
    function: str
    caller: Caller


@dataclass
class Total:
    traces: int = 0
    compiles: int = 0
    seconds: float = 0.0
    names: dict[str, None] = field(default_factory=dict)
    """The names of the functions or operations, in order."""
    pending_seconds: float = 0.0
    """Spent since the last compile, and so counted towards the next."""


class _Earlier(NamedTuple):
    number: int
    call: CompiledCall


class History:
    """The compile events of one watch, summed by line, with the cause of each recompile."""

    def __init__(self, graph_of: Callable[[Any], Graph | None]) -> None:
        self.totals: dict[Site, Total] = defaultdict(Total)
        self.versions: list[Version] = []
        self._graph_of = graph_of
        self._earlier: dict[Hashable, deque[_Earlier]] = {}
        self._graphs: Counter[Hashable] = Counter()
        self._causes: set[Hashable] = set()
        self._lock = threading.RLock()

    def add(self, event: Event) -> None:
        function = event.function if event.kind == "function" else ""
        with self._lock:
            total = self.totals[Site(event.kind, function, event.caller)]
            total.names[event.function] = None
            total.traces += event.stage == "trace"
            total.compiles += event.stage == "compile"
            total.seconds += event.seconds
            total.pending_seconds += event.seconds
            if event.stage == "compile":
                version = Version(event.function, event.caller, total.pending_seconds)
                total.pending_seconds = 0.0
                if event.call is not None:
                    self._add_version(version, event.call)

    def _add_version(self, version: Version, call: CompiledCall) -> None:
        earlier = self._earlier.setdefault(call.definition, deque(maxlen=_MOST_COMPARED))
        candidates = []
        for number, other in earlier:
            causes = _causes(other, call)
            # Two functions from one factory, each with its own line, are not one made anew.
            is_another = self.versions[number].caller != version.caller and any(
                cause.aspect == "function" for cause in causes
            )
            if not is_another and (causes or call.is_direct):
                candidates.append((len(causes), -number, causes))
        if candidates:
            _, latest, causes = min(candidates)
            version = version._replace(previous=-latest, causes=causes)
        if self._is_worth_a_graph(version, call) and (graph := self._graph_of(call.jaxpr)):
            self._graphs[call.definition] += 1
            version = version._replace(graph=graph._replace(call=CallFacts(call.keys[0])))
        earlier.append(_Earlier(len(self.versions), call._replace(jaxpr=None)))
        self.versions.append(version)

    def _is_worth_a_graph(self, version: Version, call: CompiledCall) -> bool:
        causes = {(call.definition, cause_group(cause)) for cause in version.causes}
        is_new = not causes <= self._causes
        self._causes |= causes
        is_early = self._graphs[call.definition] < _GRAPHS_PER_FUNCTION
        return (is_new or is_early) and self._graphs.total() < _MOST_GRAPHS


def _causes(old: CompiledCall, new: CompiledCall) -> tuple[Difference, ...]:
    """The differences at the first level that has any, which is the nearest to the user's call."""
    last_resort: tuple[Difference, ...] = ()
    for keys in zip(old.keys, new.keys):
        differences = key_differences(*keys) if all(keys) else []
        # JAX's context also holds the sizes of mapped axes, which the shapes explain better.
        unnamed = tuple(d for d in differences if d.aspect == "setting" and not d.name)
        if causes := tuple(d for d in differences if d.aspect != "value" and d not in unnamed):
            return causes
        last_resort = last_resort or unnamed
    return last_resort


def cause_group(cause: Difference) -> tuple[str, str]:
    """The argument and what changed in it: equal for differences that have one explanation."""
    argument = cause.name.replace("[", ".").partition(".")[0]
    if cause.types is not None:
        old, new = cause.types
        return argument, next(iter(old.differing_fields(new)), "type")
    if cause.aspect in ("added", "removed", "kind", "structure"):
        return argument, "structure"
    return (cause.name if cause.aspect == "static" else argument), cause.aspect
