"""The titles and legend labels of a scaling plot."""

import re
from collections.abc import Sequence

from jpviz._format import printable
from jpviz.timing._scaling import Point

COLUMN_TITLES = {
    "jit_time": "first-call time",
    "min_time": "minimum time",
    "max_time": "maximum time",
    "mean_time": "mean time",
    "std_time": "deviation of time",
    "last_time": "last run's time",
    "generated_code": "generated code",
    "argument_size": "argument memory",
    "output_size": "output memory",
    "temp_size": "temporary memory",
}
PLACEHOLDERS = {
    "file": ("m", "method_name", "methodname"),
    "function": ("f", "function"),
    "column": ("pn", "plot_name"),
    "precision": ("pr", "precision"),
    "backend": ("b", "backend"),
    "decomposition": ("p", "pdims", "decomposition"),
    "nodes": ("n", "node", "nodes"),
}
_FIELD_BY_PLACEHOLDER = {name: field for field, names in PLACEHOLDERS.items() for name in names}


def line_labels(lines: Sequence[Sequence[Point]], template: str | None) -> list[str]:
    """The template filled in for each line, or else just what tells the lines apart."""
    described = [_fields(line) for line in lines]
    if template is not None:
        return [printable(_filled(template, fields)) for fields in described]
    distinguishing: list[str] = []

    def distinct(names: list[str]) -> int:
        return len({tuple(fields[name] for name in names) for fields in described})

    for name in ("function", "precision", "backend", "column", "strategy"):
        if distinct([name]) > 1:
            distinguishing.append(name)
    if distinct([*distinguishing, "file"]) > distinct(distinguishing):
        distinguishing.insert(0, "file")
    return [
        printable(", ".join(fields[name] for name in distinguishing or ["function"]))
        for fields in described
    ]


def _fields(line: Sequence[Point]) -> dict[str, str]:
    first = line[0]
    decompositions = {f"{point.row.px}x{point.row.py}" for point in line}
    strategy = first.strategy.removeprefix("plot_")
    return {
        "file": first.file,
        "function": first.row.function,
        "column": first.column,
        "precision": first.row.precision,
        "backend": first.row.backend,
        "strategy": strategy,
        "decomposition": decompositions.pop() if len(decompositions) == 1 else strategy,
        "nodes": "/".join(map(str, sorted({point.row.nodes for point in line}))),
    }


def _filled(template: str, fields: dict[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in _FIELD_BY_PLACEHOLDER:
            known = ", ".join(f"%{names[0]}% ({field})" for field, names in PLACEHOLDERS.items())
            raise ValueError(f"unknown placeholder {match[0]} in the label; choose from {known}")
        return fields[_FIELD_BY_PLACEHOLDER[match[1]]]

    return re.sub(r"%([a-z_]+)%", value, template)
