"""Reading timing CSVs: as a Timer or jax-hpc-profiler writes them, or a spreadsheet saves them."""

import csv
import dataclasses
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

from jpviz._format import printable, shorten
from jpviz.timing import _numbers
from jpviz.timing._row import COLUMNS, COUNTS, LABELS, SIZES, TIMES, Row, unguard

FilePath = str | os.PathLike[str]
Record = tuple[int, list[str]]  # The line that it starts on, and its cells.

_COLUMN_BY_LETTERS = {name.replace("_", ""): name for name in COLUMNS} | {"stddiv": "std_time"}


@dataclasses.dataclass(frozen=True)
class Layout:
    """A file's encoding, delimiter, decimal mark and columns."""

    encoding: str = "utf-8"
    delimiter: str = ","
    decimal_mark: str | None = "."  # None: nothing in the file tells.
    header: tuple[str, ...] | None = None  # "" stands for a column that is not ours.


def read_csv(path: FilePath) -> list[Row]:
    """Every row of a timing CSV, in order. A ValueError names the file, line and cause."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise type(error)(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    try:
        return list(_rows(*_split(data)))
    except ValueError as error:
        raise ValueError(printable(f"{os.fspath(path)}, {error}")) from None


def layout_at_end(data: bytes) -> Layout:
    """The layout that a row added to this file needs. Damaged rows do not matter here."""
    layout, records = _split(data)
    for line, cells in records:
        layout = dataclasses.replace(layout, header=_header(line, cells) or layout.header)
    return layout


def _split(data: bytes) -> tuple[Layout, list[Record]]:
    text, encoding = _decode(data)
    tables = {delimiter: _records(text, delimiter) for delimiter in ",;\t|"}
    fits = {
        delimiter: sum(_is_table(cells) for _, cells in records[:100])
        for delimiter, records in tables.items()
    }
    delimiter = max(fits, key=fits.__getitem__)
    records = tables[delimiter]
    if records and not fits[delimiter]:
        line, cells = max((table[0] for table in tables.values() if table), key=lambda r: len(r[1]))
        raise ValueError(f"line {line}: not a timing CSV: {_wrong_width(len(cells), len(COLUMNS))}")
    mark = _numbers.decimal_mark(cell for _, cells in records for cell in cells[len(COUNTS) :])
    return Layout(encoding, delimiter, mark or ("." if delimiter == "," else None)), records


def _decode(data: bytes) -> tuple[str, str]:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("line 1: this is a workbook or an archive; save the sheet as CSV")
    decoded = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or (text and decoded.contains_replacement_characters):
        line = text.partition("\0")[0].count("\n") + 1 if "\0" in text else 1
        raise ValueError(f"line {line}: this is not text; save the file as UTF-8 CSV")
    return text.replace("\ufeff", "").removesuffix("\x1a"), decoded.original_encoding or "utf-8"


def _records(text: str, delimiter: str) -> list[Record]:
    """The records that are neither blank nor a comment."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    records, line = [], 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if reader.line_num > line and max(c.count(delimiter) for c in cells) > len(COUNTS):
                raise csv.Error("a quotation mark is not closed")
            if any(cells) and (not cells[0].startswith(("#", "sep=")) or _is_table(cells)):
                records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None
    return records


def _column(cell: str) -> str:
    letters = re.sub(r"[(\[](ms|bytes|b)[)\]]|[\W_]", "", cell.lower())
    return _COLUMN_BY_LETTERS.get(letters, "")


def _is_header(cells: list[str]) -> bool:
    return sum(bool(_column(cell)) for cell in cells) > len(LABELS)


def _is_data(cells: list[str]) -> bool:
    return len(cells) >= len(COLUMNS) and sum(map(_numbers.is_number, cells)) >= len(COUNTS)


def _is_table(cells: list[str]) -> bool:
    return _is_header(cells) or _is_data(cells)


def _header(line: int, cells: list[str]) -> tuple[str, ...] | None:
    if not _is_header(cells):
        return None
    names = tuple(map(_column, cells))
    if missing := [name for name in COLUMNS if name not in names]:
        raise ValueError(f"line {line}: the header lacks {', '.join(missing)}")
    if repeated := [name for name in COLUMNS if names.count(name) > 1]:
        raise ValueError(f"line {line}: the header repeats {', '.join(repeated)}")
    return names


def _rows(layout: Layout, records: list[Record]) -> Iterator[Row]:
    header = None
    for line, cells in _below_title(records):
        if found := _header(line, cells):
            header = found
            continue
        try:
            named = _by_header(cells, header) if header else _by_position(cells, layout.delimiter)
            yield Row(**{name: _value(name, named[name], layout.decimal_mark) for name in COLUMNS})
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None


def _below_title(records: list[Record]) -> list[Record]:
    """The records less any title above the table. A damaged row is kept, to be reported."""
    for index, (_, cells) in enumerate(records):
        if _is_table(cells) or sum(map(_numbers.is_number, cells)) > 1:
            return records[index:]
    return records


def _by_header(cells: list[str], header: tuple[str, ...]) -> dict[str, str]:
    needed = max(map(header.index, COLUMNS)) + 1
    if len(cells) < needed or any(cells[len(header) :]):
        raise ValueError(_wrong_width(len(cells), len(header)))
    return dict(zip(header, cells))


def _by_position(cells: list[str], delimiter: str) -> dict[str, str]:
    while len(cells) > len(COLUMNS) and not cells[0]:
        cells = cells[1:]  # A sheet whose table does not start in its first column.
    # jax-hpc-profiler does not quote, so a comma in the function's name adds cells on the left.
    for extra in range(len(cells) - len(COLUMNS) + 1):
        precision, *counts, backend = cells[extra + 1 : extra + 8]
        if all(map(_numbers.is_number, counts)) and not _numbers.is_number(precision + backend):
            cells = [delimiter.join(cells[: extra + 1]), *cells[extra + 1 :]]
            break
    # Its older versions wrote one more column, flops.
    if len(cells) < len(COLUMNS) or any(cells[len(COLUMNS) + 1 :]):
        raise ValueError(_wrong_width(len(cells), len(COLUMNS)))
    return dict(zip(COLUMNS, cells))


def _wrong_width(found: int, expected: int) -> str:
    return f"expected {expected} columns (function, precision, x, y, z, ...), found {found}"


def _value(name: str, cell: str, mark: str | None) -> Any:
    if name in LABELS:
        if not cell and name != "backend":
            raise ValueError(f"{name} is empty; if this is a total or a note, delete the row")
        return unicodedata.normalize("NFC", unguard(cell))
    try:
        number = _numbers.parse(unicodedata.normalize("NFKC", cell), mark)
        if number is None and name not in COUNTS:
            return None
        if number is not None and name in TIMES:
            return float(number)
        least = 0 if name in SIZES else 1
        if number is None or number != int(number) or number < least:
            raise ValueError(f"is not a whole number of at least {least}")
        return int(number)
    except ValueError as error:
        raise ValueError(f"{name} {shorten(cell, 40)!r} {error}") from None
