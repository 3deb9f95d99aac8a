"""The `time` overlay: measured time, by operation, function, module, line and kernel."""

from collections import defaultdict

from jpviz._analysis.cost import are_flops_partial, total_flops
from jpviz._format import counted, quantity
from jpviz._ir import Graph, Note, Overlay, Row, Table
from jpviz._ir.profile import Profile
from jpviz._report import measures
from jpviz._report.peak import with_shares_of_peak
from jpviz._report.xla import operations_in, ranked_places

_METHOD = (
    "The time in one call during which a kernel ran, from JAX's profiler. Kernels that run at "
    "once share that time, and several accelerators are averaged. The operations in a fused kernel "
    "share its time by an estimate of their work. An operation with no time was optimised away, or "
    "merged with an equal one."
)
_CUT_SHORT = (
    " A call launches more kernels than the profiler can hold, so its start was recorded. Loops of "
    "known length are scaled up from that; the rest of the run is not placed."
)
_MOST_NOTED = 4
_MOST_KERNELS = 20


def overlay(graph: Graph) -> Overlay | None:
    profile, rollup = graph.profile, measures.seconds(graph)
    if profile is None or rollup is None:
        return None
    rate = _rate(graph, profile)
    stages, apart = _stages(profile, rate), _stage_summary(profile, rate)
    if not profile.kernels:
        summary = f"the profiler gave no per-operation events; {apart}"
        return Overlay("time", "Time", summary, unit="s", tables=(stages,))
    coarse = [rollup.table(by, "s") for by in ("module", "function")]
    ranked = [*(table for table in coarse if len(table.rows) > 1), rollup.table("line", "s")]
    blank = Overlay(
        "time",
        "Time",
        "; ".join(filter(None, [_kernel_summary(profile), apart, _caution(profile)])),
        _METHOD if profile.unrecorded_seconds is None else _METHOD + _CUT_SHORT,
        unit="s",
        notes=_notes(graph, profile),
        tables=(*ranked, _by_kernel(graph, profile), stages),
    )
    return with_shares_of_peak(graph, rollup.onto(blank))


def _time(seconds: float) -> str:
    return quantity(seconds, "s")


def _percent(seconds: float, profile: Profile) -> str:
    return f"{seconds / (profile.seconds or 1):.1%}"


def _rate(graph: Graph, profile: Profile) -> str:
    flops = total_flops(graph)
    if not flops or not profile.run_seconds or are_flops_partial(graph):
        return ""
    rate = quantity(flops / profile.run_seconds, "FLOP/s")
    has_open_loop = any(op.form == "while" for body in graph.bodies for op in body.ops)
    return f"{rate} with each while loop counted once" if has_open_loop else rate


def _kernel_summary(profile: Profile) -> str:
    text = f"{_time(profile.seconds)} in kernels"
    if profile.unrecorded_seconds is not None:
        text += ", estimated from the start of a call"
    if not profile.unplaced_seconds:
        return f"{text}, all placed"
    return f"{text}, {_percent(profile.unplaced_seconds, profile)} not placed"


def _stage_summary(profile: Profile, rate: str) -> str:
    run = f"run {_time(profile.run_seconds)}" + (f" ({rate})" if rate else "")
    once = {"compile": profile.compile_seconds, "trace": profile.trace_seconds}
    return ", ".join([run, *(f"{name} {_time(s)}" for name, s in once.items() if s is not None)])


def _caution(profile: Profile) -> str:
    if not profile.is_rough:
        return ""
    text = "the ranking of the smallest kernels cannot be trusted: "
    if profile.overhead_seconds:
        return text + f"the profiler's own cost was {_time(profile.overhead_seconds)}, taken out"
    return text + "their times are mostly the profiler's own cost"


def _stages(profile: Profile, rate: str) -> Table:
    plain, kind = profile.plain_runs, profile.device_kind
    runs = counted(plain or profile.profiled_runs, "run")
    how = f"median of {runs} {'without' if plain else 'under'} the profiler"
    devices = f"{profile.devices} × {kind}" if profile.devices > 1 else kind
    stages = [
        ("trace", profile.trace_seconds, "with jpviz's own records"),
        ("compile", profile.compile_seconds, f"for {devices}"),
        ("run", profile.run_seconds, ", ".join(filter(None, [how, rate, f"on {devices}"]))),
        ("profiler", profile.overhead_seconds or None, "added to the kernels, and taken out"),
    ]
    rows = (Row((name, _time(s), detail)) for name, s, detail in stages if s is not None)
    return Table("Stages", ("Stage", "Time", "Detail"), tuple(rows))


def _by_kernel(graph: Graph, profile: Profile) -> Table:
    entries = [
        (kernel.name, operations_in(graph, kernel) or "(not placed)", s, ranked_places(kernel))
        for kernel, s in profile.kernels[:_MOST_KERNELS]
    ]
    if rest := profile.kernels[_MOST_KERNELS:]:
        entries.append((f"({counted(len(rest), 'more kernel')})", "", sum(s for _, s in rest), []))
    if profile.unrecorded_seconds:
        entries.append(("(not recorded)", "", profile.unrecorded_seconds, []))
    rows = (
        Row((name, operations, _time(s), _percent(s, profile)), places[0] if places else "")
        for name, operations, s, places in entries
    )
    return Table("By kernel", ("Kernel", "Operations", "Time", "Share"), tuple(rows))


def _notes(graph: Graph, profile: Profile) -> dict[str, Note]:
    lines: dict[str, list[str]] = defaultdict(list)
    fused: set[str] = set()
    for kernel, seconds in profile.kernels:
        text, count = f"{_time(seconds)} in kernel {kernel.name}", len(kernel.fractions)
        if count > 1:
            fused.update(kernel.fractions)
            text += f", shared by {count} operations: {operations_in(graph, kernel)}"
        if kernel.is_inferred:
            text += ", which XLA added to feed it"
        for place, fraction in kernel.fractions.items():
            part = f"about {_time(seconds * fraction)} of the " if count > 1 else ""
            lines[place].append(part + text)
    for found in lines.values():
        if rest := found[_MOST_NOTED:]:
            found[_MOST_NOTED:] = [f"and {counted(len(rest), 'more kernel')}"]
    return {p: Note("\n".join(found), "fused" if p in fused else "") for p, found in lines.items()}
