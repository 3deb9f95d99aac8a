"""The path from the first NaN or Inf to the result."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from jpviz._analysis.values.flow import onward
from jpviz._ir import Graph, Path, call_stack, path_of
from jpviz._ir.index import index_of
from jpviz._ir.run import Birth, Fault
from jpviz._ir.sites import ValueKey, op_at, summary_at, value_at


class FaultPath(NamedTuple):
    steps: list[Path]
    """The operations that passed it on, in order: one shortest path, of perhaps many."""
    output: int
    escape: Path | None = None
    """The first step in the backward pass, if it reaches a result only through that pass."""
    mask: Path | None = None
    """The `where` that keeps the forward pass clean."""


class _Reach(NamedTuple):
    reached_from: dict[ValueKey, tuple[ValueKey, Path | None] | None]
    """Each value reached, nearest first, with the value and the operation before it."""
    selects: list[Path]
    """Each `where` that discarded it."""


def key_of(birth: Birth) -> ValueKey:
    return (path_of(birth.place) or ())[:-1], birth.value


def call_sites(graph: Graph, path: Path) -> list[tuple[str, int, str]]:
    """The call stack, in a form shared by all that one call makes, its derivative included."""
    return [(frame.file, frame.line, frame.callee) for frame in call_stack(graph, path)]


def path_of_fault(graph: Graph, fault: Fault, start: ValueKey) -> FaultPath:
    """The path to one of its outputs, through the forward pass alone if there is one."""
    ends: dict[ValueKey, int] = {((), graph.root.outputs[at]): at for at in reversed(fault.outputs)}
    for forward_only in (True, False):
        reached_from = _reach(graph, [start], fault.serial, forward_only).reached_from
        if key := next((key for key in reached_from if key in ends), None):
            break
    else:
        return FaultPath([], fault.outputs[0])
    output, steps = ends[key], []
    while (link := reached_from[key]) is not None:
        key, path = link
        steps += [] if path is None else [path]
    steps.reverse()
    birth = path_of(fault.birth.place)
    whole = [birth, *steps] if birth else steps
    escape = next((path for path in whole if index_of(graph).phase(path) == "backward"), None)
    return FaultPath(steps, output, escape, _mask(graph, start, birth) if escape else None)


def _mask(graph: Graph, start: ValueKey, birth: Path | None) -> Path | None:
    """The `where` that is the last to see the fault going forward.

    The birth may be in a derivative, or in a checkpoint's second run, so what is followed is all
    that the same call in the source made in the forward pass.
    """
    starts, wanted = [start], []
    if birth and graph.run:
        wanted = call_sites(graph, birth)
        starts = [
            key_of(other)
            for other in graph.run.births
            if (maker := path_of(other.place))
            if index_of(graph).phase(maker) == "forward" and call_sites(graph, maker) == wanted
        ]
    reached_from, selects = _reach(graph, starts, math.inf, True)
    last = max((link[1] for link in reached_from.values() if link and link[1]), default=())
    # A `where` inside the call, as in jnp.std, is not the user's. Only source text tells the calls
    # of one line apart.
    if wanted and wanted[0][0] in graph.sources:
        selects = [select for select in selects if call_sites(graph, select) != wanted]
    return max((select for select in selects if select > last), default=None)


def _reach(graph: Graph, starts: Sequence[ValueKey], serial: float, forward_only: bool) -> _Reach:
    """Search breadth first, through values with a NaN or Inf from birth `serial` or earlier."""
    reached_from, selects = reach = _Reach(dict.fromkeys(starts), [])
    waiting = deque(starts)
    while waiting:
        key = waiting.popleft()
        for following, path in onward(graph, key):
            if forward_only and path and index_of(graph).phase(path) not in ("", "forward"):
                continue
            op = op_at(graph, path) if path else None
            uses_ref = op is not None and bool(op.ref_accesses() or op.primitive == "new_ref")
            if uses_ref or _may_hold(graph, following, serial):
                if following not in reached_from:
                    reached_from[following] = key, path
                    waiting.append(following)
            elif path and op and op.primitive == "select_n":
                selects.append(path)
    return reach


def _may_hold(graph: Graph, key: ValueKey, serial: float) -> bool:
    earliest = summary_at(graph, key).earliest
    return (earliest is not None and earliest <= serial) or value_at(graph, key).type.kind == "ref"
