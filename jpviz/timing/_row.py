"""One measured configuration: a row of a timing CSV."""

import dataclasses
import re
from collections.abc import Iterable


@dataclasses.dataclass(frozen=True)
class Row:
    """A row of a timing CSV, whose columns are these fields in this order.

    Times are in milliseconds, and sizes in bytes per device. None, `N/A` in the file, means not
    measured.
    """

    function: str
    precision: str
    x: int
    y: int
    z: int
    px: int
    py: int
    backend: str
    nodes: int
    jit_time: float | None = None
    min_time: float | None = None
    max_time: float | None = None
    mean_time: float | None = None
    std_time: float | None = None
    last_time: float | None = None
    generated_code: int | None = None
    argument_size: int | None = None
    output_size: int | None = None
    temp_size: int | None = None

    @property
    def devices(self) -> int:
        return self.px * self.py

    @property
    def volume(self) -> int:
        return self.x * self.y * self.z

    @property
    def local_volume(self) -> int:
        return self.volume // self.devices


COLUMNS = tuple(field.name for field in dataclasses.fields(Row))
CONFIGURATION, TIMES, SIZES = COLUMNS[:9], COLUMNS[9:15], COLUMNS[15:]
LABELS = ("function", "precision", "backend")
COUNTS = tuple(name for name in CONFIGURATION if name not in LABELS)

_FORMULA = re.compile(r"'*[=+\-@]")


def guard(label: str) -> str:
    """Escape a label that a spreadsheet would run as a formula."""
    return "'" + label if _FORMULA.match(label) else label


def unguard(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def latest(rows: Iterable[Row]) -> list[Row]:
    """The last measurement of each configuration."""
    return list({tuple(getattr(row, name) for name in CONFIGURATION): row for row in rows}.values())


def shape_text(row: Row, cubes: bool = True) -> str:
    if cubes and row.x == row.y == row.z:
        return f"{row.x}³"
    shape = [row.x, row.y, row.z]
    while len(shape) > 1 and shape[-1] == 1:
        shape.pop()
    return "×".join(map(str, shape))


def volume_text(volume: int, cubes: bool = True) -> str:
    side = round(volume ** (1 / 3))
    return f"{side}³" if cubes and side > 1 and side**3 == volume else f"{volume:,}"
