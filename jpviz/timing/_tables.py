"""Several timing CSVs at once: loading, describing and merging them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from jpviz._format import counted, printable
from jpviz.timing._read import FilePath, read_csv
from jpviz.timing._row import Row, latest
from jpviz.timing._write import write_table

Files = FilePath | Iterable[FilePath]


def load(csv_files: Files) -> dict[str, list[Row]]:
    """Each file's latest rows, under the shortest ending of its path that tells it apart."""
    given = [csv_files] if isinstance(csv_files, str | os.PathLike) else list(csv_files)
    if not given:
        raise ValueError("no CSV file was given")
    tables = {Path(os.path.abspath(path)): latest(read_csv(path)) for path in given}
    if not any(tables.values()):
        raise ValueError(f"there are no rows in {', '.join(map(str, given))}")
    for depth in range(1, max(len(path.parts) for path in tables)):
        names = [Path(*path.parts[-depth:]).with_suffix("").as_posix() for path in tables]
        if len(set(names)) == len(names):
            return dict(zip(names, tables.values()))
    return {str(path): rows for path, rows in tables.items()}


def inventory(rows: Sequence[Row]) -> dict[str, str]:
    """What each filter can be given to match these rows."""
    shapes = sorted({(row.volume, row.x, row.y, row.z) for row in rows})
    values: dict[str, Iterable[object]] = {
        "functions": sorted({row.function for row in rows}),
        "precisions": sorted({row.precision for row in rows}),
        "backends": sorted({row.backend for row in rows}),
        "device counts": sorted({row.devices for row in rows}),
        "decompositions": [
            f"{px}x{py}" for _, px, py in sorted({(row.devices, row.px, row.py) for row in rows})
        ],
        "sizes": [f"global_{x}x{y}x{z}" for _, x, y, z in shapes]
        + [f"local_{volume}" for volume in sorted({row.local_volume for row in rows})],
    }
    return {name: printable(", ".join(map(str, found))) for name, found in values.items()}


def probe_csv_metadata(csv_files: Files) -> str:
    """What each file holds, in the words that the plots' filters take."""
    lines = []
    for name, rows in load(csv_files).items():
        lines.append(f"{printable(name)}: {counted(len(rows), 'configuration')}")
        lines += [f"  {kind + ':':16}{found}" for kind, found in inventory(rows).items() if rows]
    return "\n".join(lines)


def concatenate_csvs(root_dir: FilePath, output_dir: FilePath) -> list[Path]:
    """Merge the same-named CSVs under each `root_dir/<group>/` into `output_dir/<group>/`.

    The last row of each configuration is kept, taking the output file first, if it exists, and
    then the inputs in the order of their paths. Returns the files written.
    """
    root, output = Path(root_dir), Path(output_dir)
    if not root.is_dir():
        raise NotADirectoryError(f"{root} is not a folder")
    if root.resolve() == output.resolve():
        raise ValueError(f"the output folder must differ from the input folder, {root}")
    nested = output.resolve().is_relative_to(root.resolve())
    sources = defaultdict(list)
    for path in sorted(root.rglob("*.[cC][sS][vV]"), key=_natural_order):
        *folders, name = parts = path.relative_to(root).parts
        hidden = any(part.startswith(".") for part in parts)
        is_output = nested and path.resolve().is_relative_to(output.resolve())
        if path.is_file() and not hidden and not is_output:
            sources[output.joinpath(*folders[:1], name)].append(path)
    if not sources:
        raise ValueError(f"there are no CSV files under {root}")
    merged = {  # Everything is read first, so that a bad file leaves the output as it was.
        target: latest(row for path in [target, *paths] if path.exists() for row in read_csv(path))
        for target, paths in sources.items()
    }
    for target, rows in merged.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        write_table(target, rows)
    return list(merged)


def _natural_order(path: Path) -> str:
    """A sort key by which job_10 comes after job_9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())
