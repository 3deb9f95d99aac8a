"""The files beside a timing CSV: a Markdown report, its picture and an npz archive."""

import dataclasses
import hashlib
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from jpviz._files import write_whole
from jpviz._format import printable, shorten, size
from jpviz.timing._row import CONFIGURATION, SIZES, TIMES, Row

_SIZE_TITLES = ("Generated Code", "Argument Size", "Output Size", "Temporary Size")
_TIME_TITLES = ("JIT Time", "Min Time", "Max Time", "Mean Time", "Std Time", "Last Time")
_CODE_TITLES = {"COMPILED": "Compiled Code", "LOWERED": "Lowered Code", "JAXPR": "JAXPR"}


@dataclasses.dataclass
class Code:
    """The timed function's jaxpr and compiled text, or why they are missing."""

    texts: dict[str, str] = dataclasses.field(default_factory=dict)
    jaxpr: Any = None
    failure: str | None = None


def report_stem(csv_path: Path, row: Row) -> Path:
    """Unique to each configuration. For a cube on one node it is jax-hpc-profiler's name."""
    shape = row.x if row.x == row.y == row.z else f"{row.x}x{row.y}x{row.z}"
    name = f"{shape}_{row.px}_{row.py}_{row.backend}_{row.precision}_{row.function}"
    name += f"_{row.nodes}nodes" if row.nodes > 1 else ""
    safe = re.sub(r"[^\w.+-]", "_", name).encode()[:200].decode(errors="ignore")
    if safe != name:
        safe += "_" + hashlib.sha256(name.encode()).hexdigest()[:8]
    return (
        csv_path.parent / (csv_path.stem if csv_path.suffix else f"{csv_path.name}_reports") / safe
    )


def npz_bytes(arrays: Mapping[str, Any]) -> bytes:
    """What `numpy.savez` writes, but for any names: it takes `file` as its own argument."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in arrays.items():
            try:
                array = np.asarray(value)
            except (TypeError, ValueError, RuntimeError) as error:
                raise ValueError(f"npz_data[{name!r}] is not an array: {cause(error)}") from None
            if array.dtype.isbuiltin == 2:  # bfloat16 and its kin would load as raw bytes.
                array = array.astype(np.float32)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
    return buffer.getvalue()


def write_markdown(
    path: Path,
    row: Row,
    extra_info: Mapping[str, Any],
    runs: Mapping[str, Sequence[float]],
    code: Code,
) -> None:
    """`runs` holds the columns of the table of runs, by title."""
    parameters = [
        (name.upper() if len(name) <= 2 else name.title(), getattr(row, name))
        for name in CONFIGURATION
    ]
    figures = [(title, _time(getattr(row, name))) for title, name in zip(_TIME_TITLES, TIMES)]
    figures += [(title, _size(getattr(row, name))) for title, name in zip(_SIZE_TITLES, SIZES)]
    parts = [
        f"# Reporting for {_text(row.function)}",
        "## Parameters",
        _table(("Parameter", "Value"), [*parameters, *extra_info.items()]),
        "## Profiling Data",
        _table(("Parameter", "Value"), figures),
        "JIT Time is the first call: tracing, compiling and one run. Sizes are per device.",
        "## Iteration Runs",
        _runs_table(runs),
    ]
    if code.failure:
        parts += ["## Missing Code and Sizes", _text(code.failure)]
    if code.jaxpr is not None:
        parts += ["## Graph", _picture(path, code.jaxpr)]
    for key, title in _CODE_TITLES.items():
        if key in code.texts:
            parts += [f"## {title}", _fenced(code.texts[key])]
    write_whole(path, "\n\n".join(parts) + "\n")


def cause(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return shorten(f"{type(error).__name__}: {first_line}", 300)


def _picture(report: Path, jaxpr: Any) -> str:
    path = report.with_name(report.name.removesuffix(".md") + ".svg")
    try:
        from jpviz._api import draw

        write_whole(path, draw(jaxpr)().create(format="svg"))
    except Exception as error:  # Whatever went wrong, the timings matter more.
        return f"The picture is missing. {_text(cause(error))}"
    return f"![The graph of the timed function]({quote(path.name)})"


def _runs_table(runs: Mapping[str, Sequence[float]]) -> str:
    count = max(map(len, runs.values()))
    rows = [
        (
            f"Run {run}",
            *(_time(times[run] if run < len(times) else None) for times in runs.values()),
        )
        for run in range(count)
    ]
    return _table(("Iteration", *runs), rows) if rows else "No run was timed."


def _time(milliseconds: float | None) -> str:
    return "N/A" if milliseconds is None else f"{milliseconds:.4f} ms"


def _size(count: int | None) -> str:
    return "N/A" if count is None else size(count)


def _text(value: object) -> str:
    # An underscore inside a word has no meaning in Markdown, and names are full of them.
    special = r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", printable(str(value)))


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(map(_text, line)) + " |" for line in lines)


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}text\n{code.rstrip()}\n{fence}"
