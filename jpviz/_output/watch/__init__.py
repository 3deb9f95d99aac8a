"""A watch's log as text, and as a page that leads to each program and each diff."""

import html
import json
import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import resources

from jpviz._analysis.recompiles import History
from jpviz._format import counted, printable, quantity
from jpviz._ir import Graph
from jpviz._ir.compiles import Version
from jpviz._ir.fingerprints import Numbers
from jpviz._output.text import Screen, finding_lines
from jpviz._output.text.tables import table_lines
from jpviz._report import compiles

_MOST_LISTED = 500
_BLOCK_START = re.compile(r"(?=<script|<style)")


def text(history: History, screen: Screen, source: bool = True) -> str:
    table = compiles.table(history)
    lines: dict[str, dict[int, str]] = {}
    for version in history.versions:
        lines.setdefault(version.caller.file, {})[version.caller.line] = version.caller.text
    quoted = Graph("", (), (), (), (), (), sources=lines if source else {})
    return screen.joined(
        screen.wrapped(screen.text(compiles.heading(history), "bold")),
        table_lines(table, screen) if table.rows else [],
        finding_lines(quoted, compiles.findings(history), screen),
    )


def page(history: History, viewer: Callable[[Graph, Graph | None], str]) -> str:
    """`viewer(graph, earlier)` is the viewer's page of a program, or of its diff."""
    pages = _Pages(viewer)
    findings = (
        f"<li><code>{_escaped(f.source)}</code> {_escaped(f.message)}"
        f"<br><span>{_escaped(f.remedy)}</span></li>"
        for f in compiles.findings(history)
    )
    totals = compiles.table(history)
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return string.Template(template).substitute(
        heading=_escaped(compiles.heading(history)),
        findings="\n".join(findings),
        versions=_table(
            ("#", "Time", "Called at", "Function", "Why", "Open"),
            _version_rows(history.versions, pages),
        ),
        totals=_table(totals.columns, (map(_escaped, row.cells) for row in totals.rows)),
        pages=pages.json(),
    )


class _Pages:
    """The viewer's pages, with the scripts and styles that they share stored once."""

    def __init__(self, viewer: Callable[[Graph, Graph | None], str]) -> None:
        self._viewer = viewer
        self._blocks = Numbers()
        self._pages: list[list[int]] = []

    def button(self, label: str, graph: Graph, earlier: Graph | None = None) -> str:
        blocks = _BLOCK_START.split(self._viewer(graph, earlier))
        self._pages.append([self._blocks[block] for block in blocks])
        return f'<button data-page="{len(self._pages) - 1}">{label}</button>'

    def json(self) -> str:
        data = json.dumps({"blocks": list(self._blocks), "pages": self._pages})
        return data.replace("<", "\\u003c")


def _version_rows(versions: Sequence[Version], pages: _Pages) -> Iterator[list[str]]:
    listed = [at for at, version in enumerate(versions) if at < _MOST_LISTED or version.graph]
    for at in listed:
        version, buttons = versions[at], []
        if version.graph is not None:
            buttons.append(pages.button("Program", version.graph))
            if version.previous is not None and (earlier := versions[version.previous].graph):
                label = f"Diff from #{version.previous + 1}"
                buttons.append(pages.button(label, version.graph, earlier))
        time, reason = quantity(version.seconds, "s"), compiles.reason(version)
        cells = (str(at + 1), time, version.caller.source, version.function, reason)
        yield [*map(_escaped, cells), " ".join(buttons)]
    if left_out := len(versions) - len(listed):
        yield ["", "", "", "", f"and {counted(left_out, 'more compile')}", ""]


def _table(columns: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ["".join(f"<th>{column}</th>" for column in columns)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return "\n".join(["<table>", *(f"<tr>{line}</tr>" for line in lines), "</table>"])


def _escaped(words: str) -> str:
    return html.escape(printable(words))
