"""The `time` overlay."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from jpviz._analysis.cost import total_flops
from jpviz._format import counted, quantity
from jpviz._ir import Graph, Note, Overlay, Path, Row, Table, ops_along, place_of
from jpviz._jax.hlo import Module
from jpviz._jax.profile import ranking
from jpviz._jax.profile.placing import Placement, Placer
from jpviz._jax.profile.sampling import Measured

_METHOD = (
    "The time in one call during which a kernel ran, from JAX's profiler. Kernels that run at "
    "once, on several threads or devices, share that time. The operations in a fused kernel share "
    "its time by an estimate of their work. An operation with no time was optimised away, or "
    "merged with an equal one."
)
_CUT_SHORT = (
    " A call launches more kernels than the profiler can hold, so its start was recorded. Loops of "
    "known length are scaled up from that; the rest of the run is not placed."
)
_NOTED_KERNELS = 4


class Stages(NamedTuple):
    trace: float
    compile: float
    devices: str


def time_overlay(graph: Graph, module: Module, measured: Measured, stages: Stages) -> Overlay:
    flops = total_flops(graph)
    rate = quantity(flops / measured.run, "FLOP/s") if flops and measured.run else ""
    if rate and any(op.form == "while" for body in graph.bodies for op in body.ops):
        rate += " with each while loop counted once"
    overview = _overview(measured, stages, rate)
    run = f"run {_time(measured.run)}" + (f" ({rate})" if rate else "")
    apart = f"{run}, compile {_time(stages.compile)}, trace {_time(stages.trace)}"
    if not measured.kernels:
        summary = f"the profiler gave no per-operation events; {apart}"
        return Overlay("time", "Time", summary, unit="s", tables=(overview,))

    placer = Placer(graph, module)
    ranked = sorted(measured.kernels.items(), key=lambda pair: -pair[1])
    kernels = [(name, seconds, placer.place(name)) for name, seconds in ranked if seconds > 0]
    times: dict[Path, float] = defaultdict(float)
    for _, seconds, placement in kernels:
        for path, share in placement.shares.items():
            times[path] += seconds * share
    unplaced = math.fsum(seconds for _, seconds, placement in kernels if not placement.shares)
    if not measured.is_whole:
        unplaced = max(unplaced, round(measured.run - sum(times.values()), 9))
    whole = sum(times.values()) + unplaced

    amounts: dict[str, float] = defaultdict(float)
    for path, seconds in times.items():
        for stop in range(1, len(path) + 1, 2):
            amounts[place_of(path[:stop])] += seconds
    placed = [
        (name, _operations(graph, shares), max(shares, key=shares.__getitem__), seconds)
        for name, seconds, (shares, _) in kernels
        if shares
    ]
    estimated = "" if measured.is_whole else ", estimated from the start of a call"
    missing = f"{ranking.percent(unplaced, whole)} not placed" if unplaced else "all placed"
    return Overlay(
        "time",
        "Time",
        f"{_time(whole)} in kernels{estimated}, {missing}; {apart}",
        _METHOD + ("" if measured.is_whole else _CUT_SHORT),
        unit="s",
        amounts=dict(amounts),
        unplaced=unplaced,
        notes=_notes(graph, kernels),
        tables=(
            ranking.by_group(graph, times, unplaced),
            ranking.by_line(graph, times, unplaced),
            ranking.by_kernel(placed, unplaced),
            overview,
        ),
    )


def _time(seconds: float) -> str:
    return quantity(seconds, "s")


def _overview(measured: Measured, stages: Stages, rate: str) -> Table:
    plain, profiled = measured.plain_runs, measured.profiled_runs
    where = "without" if plain else "under"
    how = f"median of {counted(plain or profiled, 'run')} {where} the profiler"
    rows = [
        ("trace", _time(stages.trace), "with jpviz's own records"),
        ("compile", _time(stages.compile), f"for {stages.devices}"),
        ("run", _time(measured.run), ", ".join(filter(None, [how, rate]))),
    ]
    return Table("Stages", ("Stage", "Time", "Detail"), tuple(map(Row, rows)))


def _operations(graph: Graph, shares: dict[Path, float]) -> str:
    """`dot_general, add ×2`: the costliest first."""
    ranked = sorted(shares, key=lambda path: -shares[path])
    counts = Counter(ops_along(graph, path)[-1][2].primitive for path in ranked)
    words = [name if count == 1 else f"{name} ×{count}" for name, count in counts.items()]
    return ", ".join(words[:4]) + ", …" * (len(words) > 4)


def _notes(graph: Graph, kernels: list[tuple[str, float, Placement]]) -> dict[str, Note]:
    lines: dict[Path, list[str]] = defaultdict(list)
    shared: set[Path] = set()
    for name, seconds, (shares, is_inferred) in kernels:
        if len(shares) > 1:
            shared.update(shares)
            others = f"{len(shares)} operations: {_operations(graph, shares)}"
        for path, share in shares.items():
            line = f"{_time(seconds)} in kernel {name}"
            if len(shares) > 1:
                line = f"about {_time(seconds * share)} of the {line}, shared by {others}"
            lines[path].append(line + ", which XLA added to feed it" * is_inferred)
    notes = {}
    for path, found in lines.items():
        if rest := found[_NOTED_KERNELS:]:
            found[_NOTED_KERNELS:] = [f"and {counted(len(rest), 'more kernel')}"]
        notes[place_of(path)] = Note("\n".join(found), "fused" if path in shared else "")
    return notes
