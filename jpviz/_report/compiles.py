"""The wording of a watch's log: its summary, its table and its `recompile` findings."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from jpviz._analysis.recompiles import History, Site, Total, cause_group
from jpviz._format import counted, quantity
from jpviz._ir import Finding, Row, Table
from jpviz._ir.comparison import Difference
from jpviz._ir.compiles import Caller, Version
from jpviz._report.differences import and_more, cause, listed

_MOST_NAMED = 3
_ALIKE = "its arguments were alike"
_REMEDIES = {
    "shape": "Pad it to a fixed size, or to one of a few sizes.",
    "dtype": "Cast it before the call, or start it with the dtype that it will have.",
    "weak": "Start it as an array with a dtype, such as jnp.float32(0), not as a Python number.",
    "sharding": "jax.device_put it with one sharding before the first call, or set in_shardings.",
    "devices": "jax.device_put it where it will stay, before the first call.",
    "structure": "Keep the pytree the same: start with arrays, not with None or missing keys.",
    "static": "If it takes many values, pass it as an array so that it is traced.",
    "identity": "JAX compares it by identity: make it once, and pass that same object each time.",
    "function": "Define the function and jit it once, outside the loop. "
    "Pass what changes as an argument.",
    "passing": "Pass it the same way in every call.",
    "setting": "Make every call under the same setting.",
    "": "Look for a jax.jit that is made anew or with other options, for jax.clear_caches(), "
    "and for a context manager of JAX's around the call.",
}


class _Cause(NamedTuple):
    """Arguments that changed in one way, in the same compiles, are one cause."""

    aspect: str
    versions: tuple[int, ...]


def heading(history: History) -> str:
    totals = history.totals.values()
    compiles, traces = sum(t.compiles for t in totals), sum(t.traces for t in totals)
    if not compiles and not traces:
        return "Nothing was traced or compiled."
    seconds = quantity(sum(total.seconds for total in totals), "s")
    text = f"{counted(compiles, 'compile')} and {counted(traces, 'trace')} in {seconds}"
    if again := [version for version in history.versions if version.previous is not None]:
        seconds = quantity(sum(version.seconds for version in again), "s")
        return f"{text}, of which {counted(len(again), 'recompile')} took {seconds}"
    return f"{text}; no function was compiled twice"


def records(history: History) -> list[dict[str, Any]]:
    """A row for each function and line that called it, the slowest first."""
    ranked = sorted(history.totals.items(), key=lambda item: -item[1].seconds)
    return [
        {
            "name": _name(site, total),
            "kind": site.kind,
            "source": site.caller.source,
            "traces": total.traces,
            "compiles": total.compiles,
            "seconds": total.seconds,
        }
        for site, total in ranked
    ]


def table(history: History) -> Table:
    rows = (
        (
            quantity(r["seconds"], "s"),
            f"{r['compiles']:,}",
            f"{r['traces']:,}",
            r["source"],
            r["name"],
        )
        for r in records(history)
    )
    columns = ("Time", "Compiles", "Traces", "Called at", "Function")
    return Table("By function and line", columns, tuple(map(Row, rows)))


def _name(site: Site, total: Total) -> str:
    prefix = {"function": "", "eager": "eager ", "nested": "within other functions: "}[site.kind]
    return prefix + listed(total.names)


def findings(history: History) -> tuple[Finding, ...]:
    """A finding for each cause of recompiling at each line, the costliest first."""
    versions, found = history.versions, []
    for (aspect, numbers), arguments in _causes(versions).items():
        first, seconds = versions[numbers[0]], sum(versions[at].seconds for at in numbers)
        again = "again" if len(numbers) == 1 else counted(len(numbers), "more time")
        why = f"because {_clauses(arguments)}" if first.causes else f"although {_ALIKE}"
        message = f"{first.function} was compiled {again} ({quantity(seconds, 's')}) {why}"
        remedy = _REMEDIES.get(aspect, "")
        found.append((seconds, Finding("recompile", message, first.caller.source, remedy)))
    return tuple(finding for _, finding in sorted(found, key=lambda pair: -pair[0]))


def _causes(versions: Sequence[Version]) -> dict[_Cause, list[list[Difference]]]:
    """For each cause, each argument's differences in the first of its compiles."""
    cases: dict[tuple[str, Caller, str, str], dict[int, list[Difference]]] = defaultdict(dict)
    for at, version in enumerate(versions):
        if version.previous is not None:
            for group, differences in (_by_argument(version) or {("", ""): []}).items():
                cases[version.function, version.caller, *group][at] = differences
    causes = defaultdict(list)
    for (*_, aspect), by_version in cases.items():
        causes[_Cause(aspect, tuple(by_version))].append(next(iter(by_version.values())))
    return causes


def _by_argument(version: Version) -> dict[tuple[str, str], list[Difference]]:
    groups = defaultdict(list)
    for difference in version.causes:
        groups[cause_group(difference)].append(difference)
    return groups


def _clauses(arguments: Sequence[Sequence[Difference]]) -> str:
    named = [differences[0] for differences in arguments[:_MOST_NAMED]]
    unnamed = sum(map(len, arguments)) - len(named)
    return and_more(", and ".join(map(cause, named)), unnamed + 1)


def reason(version: Version) -> str:
    """Why one compile took place."""
    if version.previous is None:
        return "first call"
    return _clauses(list(_by_argument(version).values())) if version.causes else _ALIKE
