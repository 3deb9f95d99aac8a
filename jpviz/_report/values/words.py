"""The numbers of a run, as people read them."""

import math
import struct
from collections.abc import Sequence

from jpviz._format import counted, ordinal
from jpviz._ir import Graph, Path, call_stack, source_of
from jpviz._ir.places import line_of
from jpviz._ir.run import Summary
from jpviz._ir.sites import op_at

SPELLED = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
_EXACT_IN_FLOAT32 = 1 << 24


def roughly(number: float | None) -> str:
    """A number to four digits. None is NaN."""
    if isinstance(number, int):
        return str(number)
    text = "nan" if number is None else f"{number:.4g}"
    return SPELLED.get(text, text)


def _exactly(number: float, dtype: str) -> str:
    """The shortest text that reads back as the same number of this type."""
    if isinstance(number, int) or dtype in ("f64", "c128") or not abs(number) < 3.4e38:
        return SPELLED.get(str(number), str(number))
    shorter = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    same = (n for n in shorter if struct.pack("f", n) == struct.pack("f", number))
    return str(next(same, number)) if dtype in ("f32", "c64") else roughly(number)


def _typed(number: float, dtype: str) -> float:
    """An int for an integer type, unless it is too large to be exact in compiled code's float32."""
    is_whole = dtype.startswith(("i", "u")) and abs(number) <= _EXACT_IN_FLOAT32
    return int(number) if is_whole else number


def _scalar(summary: Summary, dtype: str, is_exact: bool) -> str:
    """The text of a scalar that was computed only once; empty for anything else."""
    if summary.elements != 1:
        return ""
    if summary.nans or (summary.infs and len(summary.sketch) != 1):
        return "NaN" if summary.nans else ""
    if dtype == "bool":
        return str(bool(summary.low))
    is_complex = dtype.startswith("c")
    numbers = summary.sketch if is_complex or summary.infs else (_typed(summary.low, dtype),)
    parts = [_exactly(number, dtype) if is_exact else roughly(number) for number in numbers]
    return f"{'+'.join(parts).replace('+-', '-')}j" if is_complex and parts else "".join(parts)


def faults(summary: Summary) -> str:
    """`2 NaN, 1 Inf`; empty if all is finite."""
    counts = ((summary.nans, "NaN"), (summary.infs, "Inf"))
    return ", ".join(f"{count:,} {kind}" for count, kind in counts if count)


def _range(summary: Summary, dtype: str) -> tuple[str, str, str]:
    low, high = (roughly(_typed(bound, dtype)) for bound in (summary.low, summary.high))
    return "magnitude " if dtype.startswith("c") else "", low, high


def in_full(summary: Summary, dtype: str) -> str:
    if number := _scalar(summary, dtype, True):
        return f"= {number}"
    parts = [f"{faults(summary)} of {summary.elements:,}"] if faults(summary) else []
    if dtype == "bool" and summary.finite:
        parts.append(f"{summary.total:,.0f} of {summary.finite:,} true")
    elif summary.finite > 0 and summary.low <= summary.high:
        size, low, high = _range(summary, dtype)
        if summary.low == summary.high:
            parts.append(f"{size}{'otherwise' if parts else 'all'} {low}")
        else:
            parts.append(f"{size}min {low}, max {high}")
            if math.isfinite(summary.total):
                parts.append(f"mean {roughly(summary.total / summary.finite)}")
    return ", ".join(parts)


def badge(summary: Summary, dtype: str, is_scalar: bool) -> str:
    """A value's range, or its counts of NaN and Inf if it has any."""
    if number := _scalar(summary, dtype, False):
        return f"= {number}"
    if faults(summary) or not summary.elements:
        return faults(summary)
    if dtype == "bool":
        return f"{summary.total:,.0f} of {summary.elements:,} true"
    size, low, high = _range(summary, dtype)
    return f"{size}{low} … {high}" if low != high else f"{size}{'=' if is_scalar else 'all'} {low}"


def iterations(trips: Sequence[int | None]) -> str:
    """`the 4th iteration, in the 2nd of the loop around it`, from indices, outermost first."""
    named = ["a later" if trip is None else f"the {ordinal(trip + 1)}" for trip in reversed(trips)]
    outer = "".join(f", in {name} of the loop around it" for name in named[1:])
    return f"{named[0]} iteration{outer}"


def at(graph: Graph, path: Path | None) -> str:
    """` at file.py:12`, if there is a source."""
    source = source_of(graph, path) if path else ""
    return f" at {source}" if source else ""


def operation_at(graph: Graph, path: Path) -> str:
    """`log at file.py:12`."""
    return op_at(graph, path).primitive + at(graph, path)


def in_library(graph: Graph, path: Path) -> str:
    """` (optax/_src/transform.py:290)`, if the innermost line is a library's."""
    stack = call_stack(graph, path)
    is_inside = bool(stack) and stack[0].library and not all(frame.library for frame in stack)
    return f" ({line_of(stack[0])})" if is_inside else ""


def outputs(graph: Graph, first: int, count: int) -> str:
    others = f" and {counted(count - 1, 'other output')}" if count > 1 else ""
    return graph.outputs[first].name + others
