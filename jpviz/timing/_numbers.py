"""Numbers as spreadsheets write them, with either decimal mark and grouped digits."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

_MISSING = {"", "n/a", "#n/a", "na", "nan", "none", "null", "-"}
_SPACES = " \u00a0\u202f\u2009'’"
_TWO_READINGS = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"\+?(?:\d+|(?=[{mark}]\d)|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{2,3}})*"
        rf"[{group}{_SPACES}]\d{{3}})(?:[{mark}]\d*)?(?:[eE][-+]?\d{{1,3}})?"
    )
    for mark, group in (".,", ",.")
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that can be read in one way only."""
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None


def parse(cell: str, mark: str | None) -> Decimal | None:
    """The cell's value, or None if it is empty. An error's message follows the cell's text."""
    if cell.lower() in _MISSING:
        return None
    if mark is None and _TWO_READINGS.fullmatch(cell):
        raise ValueError(
            "may hold a decimal mark or a thousands separator; save the file with four decimals"
        )
    mark = mark or "."
    if not _NUMBER[mark].fullmatch(cell):
        if is_number(cell):
            raise ValueError(f"does not fit this file's decimal mark, {mark!r}")
        negative = cell[0] in "-−" and is_number(cell[1:])
        raise ValueError("is negative" if negative else "is not a number")
    value = Decimal(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(mark, "."))
    if not math.isfinite(value):
        raise ValueError("is too large")
    return value
