"""Figures as people read them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jpviz._jax.run.tallies import Tally


def exactly(number: Any) -> str:
    """The shortest text that reads back as this NumPy scalar."""
    text = str(number)
    return {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}.get(text, text)


def roughly(number: Any) -> str:
    if isinstance(number, int | np.integer | np.bool_):
        return str(number)
    wide = complex(number) if np.iscomplexobj(number) else float(number)
    return exactly(f"{wide:.4g}")


def _is_integer(dtype: str) -> bool:
    return dtype.startswith(("i", "u"))


def _bound(number: Any, dtype: str) -> str:
    """Compiled code keeps its figures in float32, which holds integers up to 2**24."""
    is_whole = _is_integer(dtype) and abs(number) <= 1 << 24
    return roughly(int(number) if is_whole else number)


def lone(tally: Tally, dtype: str) -> Any:
    """The one number that a value was, if it was only ever one number, once."""
    if tally.scalar is not None or tally.count != 1 or dtype.startswith("c"):
        return tally.scalar
    if tally.nans or tally.infs:
        return None
    if dtype == "bool":
        return np.bool_(tally.low)
    if _is_integer(dtype):
        return int(tally.low) if abs(tally.low) <= 1 << 24 else None
    return tally.low if dtype == "f64" else np.float32(tally.low)


def faults(tally: Tally) -> str:
    """`2 NaN, 1 Inf`; empty if all is finite."""
    counts = ((tally.nans, "NaN"), (tally.infs, "Inf"))
    return ", ".join(f"{count:,} {kind}" for count, kind in counts if count)


def tally_text(tally: Tally, dtype: str) -> str:
    if (number := lone(tally, dtype)) is not None:
        return f"= {exactly(number)}"
    parts = []
    finite = tally.count - tally.nans - tally.infs
    if dtype == "bool" and finite:
        parts.append(f"{round(tally.total):,} of {finite:,} true")
    elif finite > 0 and tally.low <= tally.high:
        low, high = _bound(tally.low, dtype), _bound(tally.high, dtype)
        size = "magnitude " * dtype.startswith("c")
        if tally.low == tally.high:
            parts.append(f"{size}{'otherwise' if faults(tally) else 'all'} {low}")
        else:
            parts.append(f"{size}min {low}, max {high}")
            if math.isfinite(tally.total):
                parts.append(f"mean {roughly(tally.total / finite)}")
    if faults(tally):
        parts.insert(0, f"{faults(tally)} of {tally.count:,}")
    return ", ".join(parts)


def badge(tally: Tally, dtype: str, is_scalar: bool) -> str:
    """The range, unless there is a NaN or Inf to tell of."""
    if (number := lone(tally, dtype)) is not None:
        return f"= {roughly(number)}"
    if faults(tally) or not tally.count:
        return faults(tally)
    if dtype == "bool":
        return f"{round(tally.total):,} of {tally.count:,} true"
    size = "magnitude " * dtype.startswith("c")
    low, high = _bound(tally.low, dtype), _bound(tally.high, dtype)
    if low != high:
        return f"{size}{low} … {high}"
    return f"{size}{'=' if is_scalar else 'all'} {low}"


def ordinal(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10 * (not 10 < number % 100 < 14), "th")
    return f"{number:,}{ending}"


def iterations(trips: Sequence[int | None]) -> str:
    """`4th iteration of the 2nd iteration of the outer loop`, from indices, outermost first."""
    named = ["a later" if trip is None else f"the {ordinal(trip + 1)}" for trip in reversed(trips)]
    outer = "".join(f", in {name} of the loop around it" for name in named[1:])
    return f"{named[0]} iteration{outer}"
