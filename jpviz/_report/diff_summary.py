"""A comparison in one line and one table of totals: what changed, and whether JAX recompiles."""

from collections import Counter
from collections.abc import Iterator

from jpviz._format import counted, quantity
from jpviz._ir import Graph, Row, Table, path_of, source_of
from jpviz._ir.comparison import Comparison, Difference
from jpviz._report.differences import and_more, cause, listed

_FIGURES = (
    ("flops", "FLOPs", ""),
    ("peak_bytes", "peak memory", "B"),
    ("xla_bytes", "XLA's memory", "B"),
    ("xla_temp_bytes", "XLA's temporaries", "B"),
)
_EXCUSES = {
    "": "",
    "unused": ", unless jit drops it as unused",
    "in_shardings": ", unless in_shardings puts it in the same place",
    "own equality": ", unless its class's __eq__ ignores that",
}


def summary(graph: Graph, comparison: Comparison) -> str:
    totals = [
        f"{name} {quantity(old, unit)} → {quantity(new, unit)} ({_growth(old, new)})"
        for name, old, new, unit in _figures(comparison)
        if old != new and name != "XLA's temporaries"
    ]
    return "; ".join([*_divergence(graph, comparison), *_verdict(comparison), *totals])


def totals_table(comparison: Comparison) -> Table:
    rows = (
        Row((name, quantity(old, unit), quantity(new, unit), _growth(old, new)))
        for name, old, new, unit in _figures(comparison)
    )
    return Table("Totals", ("Figure", "Before", "After", "Change"), tuple(rows))


def _figures(comparison: Comparison) -> Iterator[tuple[str, int, int, str]]:
    for field, name, unit in _FIGURES:
        old, new = getattr(comparison.before, field), getattr(comparison.after, field)
        if old is not None and new is not None:
            yield name, old, new, unit


def _divergence(graph: Graph, comparison: Comparison) -> list[str]:
    if comparison.divergence is None:
        return []
    path = path_of(comparison.divergence.place)
    source = source_of(graph, path) if path else ""
    return [f"values part at {source}" if source else "the results differ"]


def _verdict(comparison: Comparison) -> list[str]:
    """The clauses that say what changed, and whether JAX would recompile."""
    work = _work(comparison)
    causes = [d for d in comparison.cache_key if d.aspect not in ("value", "function")]
    if causes and comparison.is_one_function:
        first = min(causes, key=lambda difference: bool(_condition(difference)))
        reason = and_more(cause(first), len(causes)) + _condition(first)
        return [f"JAX would recompile because {reason}", *(work or ["no operation changed"])]
    if work:
        return work
    if causes:
        return [f"no operation changed, but the calls differ in {listed(d.name for d in causes)}"]
    words = ["no operation changed" if comparison.divergence else "no change"]
    if unread := comparison.unread_constants:
        words = [f"{words[0]}, but the values of {counted(unread, 'constant')} were not compared"]
    return [*words, _for_equal_arguments(comparison)] if comparison.is_one_function else words


def _condition(difference: Difference) -> str:
    """What must hold for a difference to make JAX compile again."""
    if difference.aspect == "flag":
        return ", unless it is traced"
    return _EXCUSES[difference.excuse]


def _for_equal_arguments(comparison: Comparison) -> str:
    for difference in comparison.cache_key:
        if difference.aspect == "function":
            return f"JAX would recompile only because {cause(difference)}"
    verdict = "JAX would not recompile for these arguments"
    if comparison.uncompared is None:
        return f"{verdict}, unless they differ in their structure, devices or static objects"
    if comparison.uncompared:
        return f"{verdict}, unless {listed(comparison.uncompared, 2)} is a new or unequal object"
    return verdict


def _work(comparison: Comparison) -> list[str]:
    counts: Counter[str] = Counter()
    for change in comparison.changes:
        counts[change.mark] += change.operations * change.calls
    marks = [mark for mark in ("added", "removed", "changed") if counts[mark]]
    words = []
    if marks:
        first = f"{counted(counts[marks[0]], 'operation')} {marks[0]}"
        words.append(", ".join([first, *(f"{counts[mark]:,} {mark}" for mark in marks[1:])]))
    elif comparison.outputs:
        words.append(f"{counted(len(comparison.outputs), 'result')} changed")
    if comparison.jit:
        words.append("now under jit" if comparison.jit == "added" else "no longer under jit")
    return words


def _growth(old: int, new: int) -> str:
    if old == new or not old:
        return "none" if old == new else "new"
    percent = 100 * abs(new - old) / old
    digits = (
        f"{percent:,.0f}" if percent >= 10 else f"{percent:.2g}" if percent >= 0.01 else "<0.01"
    )
    return f"{'+' if new > old else '−'}{digits}%"
