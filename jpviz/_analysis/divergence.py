"""The first operation at which the values of two runs differ."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jpviz._analysis.dtypes import dtypes_in
from jpviz._analysis.values.flow import onward
from jpviz._ir import Graph, Path, ops_along, place_of
from jpviz._ir.graph import LOOP_FORMS
from jpviz._ir.run import Divergence, Summary
from jpviz._ir.sites import ValueKey, op_at, summary_at, value_at

_TOLERANCES = {"bf16": 1e-2, "f16": 2e-3, "f32": 3e-5, "c64": 3e-5}
"""The default tolerance by a program's coarsest type: a little more than its rounding."""
_FINEST_TOLERANCE = 1e-10
_NOISE = 1e-6
"""An output this much smaller than the largest may be nothing but rounding."""


class _Gap(NamedTuple):
    """Differences relative to the size of the values."""

    first: float
    """The difference, element by element, the first time that they were computed."""
    overall: float


class _Pair(NamedTuple):
    place: str
    before: ValueKey
    after: ValueKey
    path: Path = ()
    is_edited: bool = False


def first_divergence(
    before: Graph,
    after: Graph,
    pairs: Iterable[tuple[Path, Path]],
    outputs: Sequence[tuple[int, int]],
    tolerance: float | None,
) -> Divergence | None:
    """The first paired value that differs, and whose difference lasts until an output."""
    limit = _default_tolerance(before, after) if tolerance is None else tolerance
    # The results may stay within the tolerance and yet show a trace of what parted on the way.
    trace = min(limit, _TOLERANCES["f32"])
    beyond = _differing_outputs(before, after, outputs, limit)
    differing = beyond or _differing_outputs(before, after, outputs, trace)
    if not differing:
        return None
    paired = list(_paired_values(before, after, pairs))
    paired += (_Pair(f"out{new}", *_output_keys(before, after, old, new)) for old, new in outputs)
    gaps = {pair: gap for pair in paired if (gap := _gap(before, after, pair.before, pair.after))}
    parted = [pair for pair, gap in gaps.items() if gap.overall > limit]
    if not beyond:  # Then only the user's own arrays count: a mean near zero parts by a lot.
        values = ((pair, value_at(after, pair.after)) for pair in parted)
        parted = [pair for pair, value in values if value.name and value.type.size != 1]
    still_open = {pair.after for pair in gaps if gaps[pair].overall > (limit if beyond else trace)}
    closed = {pair.after for pair in gaps} - still_open
    ends: set[ValueKey] = {((), after.root.outputs[at]) for at in differing}
    first = next((pair for pair in parted if _reaches(after, pair.after, ends, closed)), None)
    if first is None:
        return None
    if loop := _outermost_loop(after, first.path):
        # What parts late in one trip makes the start of the next part as well.
        inside = [p for p in parted if len(p.path) > len(loop) and p.path[: len(loop)] == loop]
        likely = [p for p in inside if gaps[p].first > limit] + [p for p in inside if p.is_edited]
        first = next((p for p in likely if _reaches(after, p.after, ends, closed)), first)
    summaries = summary_at(before, first.before), summary_at(after, first.after)
    difference = gaps[first].overall
    return Divergence(first.place, first.after[1], *summaries, difference, limit, tuple(differing))


def _default_tolerance(*graphs: Graph) -> float:
    dtypes = set().union(*map(dtypes_in, graphs))
    return max((_TOLERANCES.get(dtype, _FINEST_TOLERANCE) for dtype in dtypes), default=0.0)


def _output_keys(before: Graph, after: Graph, old: int, new: int) -> tuple[ValueKey, ValueKey]:
    return ((), before.root.outputs[old]), ((), after.root.outputs[new])


def _differing_outputs(
    before: Graph, after: Graph, outputs: Sequence[tuple[int, int]], limit: float
) -> list[int]:
    keys = {new: _output_keys(before, after, old, new) for old, new in outputs}
    sizes = {
        at: max(summary_at(before, old).magnitude, summary_at(after, new).magnitude)
        for at, (old, new) in keys.items()
        if value_at(after, new).type.dtype[0] in "fbc"
    }
    noise = _NOISE * max(sizes.values(), default=0.0)
    gaps = {at: gap.overall for at in keys if (gap := _gap(before, after, *keys[at]))}
    return [
        at
        for at, gap in gaps.items()
        if gap == math.inf or (gap > limit and sizes.get(at, math.inf) > min(noise, _NOISE))
    ]


def _paired_values(
    before: Graph, after: Graph, pairs: Iterable[tuple[Path, Path]]
) -> Iterator[_Pair]:
    inputs = {leaf.name: value for leaf, value in zip(before.inputs, before.root.inputs)}
    for at, (leaf, value) in enumerate(zip(after.inputs, after.root.inputs)):
        if leaf.name in inputs:
            yield _Pair(f"in{at}", ((), inputs[leaf.name]), ((), value))
    for old, new in pairs:
        olds, news = op_at(before, old).results, op_at(after, new).results
        is_edited = _spelling(before, old) != _spelling(after, new)
        for a, b in zip(olds, news) if len(olds) == len(news) else ():
            yield _Pair(place_of(new), (old[:-1], a), (new[:-1], b), new, is_edited)


def _spelling(graph: Graph, path: Path) -> tuple[str | None, ...]:
    op = op_at(graph, path)
    return op.primitive, *(value_at(graph, (path[:-1], operand)).literal for operand in op.operands)


def _gap(before: Graph, after: Graph, old: ValueKey, new: ValueKey) -> _Gap | None:
    """How far two values are apart; None if they cannot be compared."""
    a, b = summary_at(before, old), summary_at(after, new)
    if not a.elements or a.elements != b.elements:
        return None
    if (a.nans > 0, a.infs > 0) != (b.nans > 0, b.infs > 0):
        return _Gap(0.0, math.inf)
    is_alike = value_at(before, old).type.shape == value_at(after, new).type.shape
    first = _distance(a.sketch, b.sketch) if is_alike and len(a.sketch) == len(b.sketch) else 0.0
    return _Gap(first, max(first, _shift(a, b)))


def _distance(a: Sequence[float], b: Sequence[float]) -> float:
    finite = [(x, y) for x, y in zip(a, b) if math.isfinite(x) and math.isfinite(y)]
    size = max(math.hypot(*side) for side in zip(*finite)) if finite else 0.0
    return math.hypot(*(x - y for x, y in finite)) / size if size else 0.0


def _shift(a: Summary, b: Summary) -> float:
    """The largest relative change in the least, greatest or mean element."""
    size = max(a.magnitude, b.magnitude)
    if not size or a.finite <= 0 or b.finite <= 0:
        return 0.0
    shifts = (a.low - b.low, a.high - b.high, a.total / a.finite - b.total / b.finite)
    return max((abs(shift) / size for shift in shifts if math.isfinite(shift)), default=0.0)


def _reaches(graph: Graph, start: ValueKey, ends: set[ValueKey], closed: set[ValueKey]) -> bool:
    """Whether an end is reached past no `closed` value. Dead ends are added to `closed`."""
    waiting, seen = [start], {start}
    while waiting:
        key = waiting.pop()
        if key in ends:
            return True
        following = {one for one, _ in onward(graph, key)} - seen - closed
        seen |= following
        waiting += following
    closed |= seen
    return False


def _outermost_loop(graph: Graph, path: Path) -> Path | None:
    owners = (op for _, _, op in ops_along(graph, path)[:-1])
    depths = (depth for depth, op in enumerate(owners) if op.form in LOOP_FORMS)
    return next((path[: 2 * depth + 1] for depth in depths), None)
