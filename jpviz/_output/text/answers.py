"""The words around the outline: the heading, an overlay's notes, plot and tables, and findings."""

import re
from collections.abc import Sequence

from rich.text import Text

from jpviz._format import counted, shorten
from jpviz._ir import Finding, Graph, Overlay, path_of, source_of
from jpviz._output.text.plots import plot_lines, series_lines
from jpviz._output.text.screen import MARK_STYLES, Screen
from jpviz._output.text.tables import table_lines
from jpviz._report.registry import Facts
from jpviz._view.choose import View

_MOST_NOTES = 3


def heading_lines(view: View, screen: Screen) -> list[Text]:
    graph = view.scene.graph
    words = [counted(graph.root.size, "operation")]
    statics = [f"{name}={shorten(text, 24)}" for name, text in graph.statics if name.isidentifier()]
    if statics:
        words.append(f"static {', '.join(statics)}")
    if graph.mesh:
        words.append(f"mesh({', '.join(f'{axis}={size}' for axis, size in graph.mesh)})")
    title = screen.text(graph.name, "bold") + screen.text(f": {' · '.join(words)}")
    lines = screen.wrapped(title, hanging=2)
    shown = (*Facts(graph).answers, view.painter.colouring)
    overlays = {overlay.name: overlay for overlay in shown if overlay is not None}
    for overlay in overlays.values():
        answer = screen.text(f"{overlay.title}: ", "bold") + screen.text(overlay.summary)
        lines += screen.wrapped(answer, hanging=2)
    for remark in view.remarks:
        lines += screen.wrapped(screen.text(remark, "dim"), hanging=2)
    return lines


def answer_lines(view: View, findings: Sequence[Finding], screen: Screen) -> list[list[Text]]:
    overlay = view.painter.colouring
    if overlay is None:
        return []
    method = screen.wrapped(screen.text(overlay.method, "dim")) if overlay.method else []
    tables = [table_lines(table, screen) for table in overlay.tables if table.rows]
    notes = _notes(view.scene.graph, overlay, {finding.place for finding in findings}, screen)
    plots = [plot_lines(plot, screen) for plot in overlay.plots]
    return [*notes, series_lines(overlay, screen), *plots, *tables, method]


def finding_lines(graph: Graph, findings: Sequence[Finding], screen: Screen) -> list[Text]:
    lines = [screen.text(counted(len(findings), "finding"), "bold")] if findings else []
    for finding in findings:
        where = screen.text(f"{finding.source}: " if finding.source else "", "bold")
        said = screen.text(f"{finding.kind}: ", "yellow") + screen.text(finding.message)
        lines += screen.wrapped(where + said, hanging=4)
        lines += _quoted(graph, finding.source, screen)
        if finding.remedy:
            lines += screen.wrapped(screen.text(finding.remedy, "green"), 4)
    return lines


def _quoted(graph: Graph, source: str, screen: Screen) -> list[Text]:
    file, _, line = source.rpartition(":")
    code = graph.sources.get(file, {}).get(int(line), "") if re.fullmatch(r"\d{1,9}", line) else ""
    return [screen.text(f"    │ {code.strip()}", "dim")] if code else []


def _notes(graph: Graph, overlay: Overlay, told: set[str], screen: Screen) -> list[list[Text]]:
    """In full, the revealed notes that say more than a row can, unless a finding tells it."""
    notes = [
        (place, note)
        for place in overlay.reveal
        if (note := overlay.notes.get(place)) and place not in told
        if note.mark in ("", "alert") and "\n" in note.text
    ]
    paragraphs = []
    for place, note in notes[:_MOST_NOTES]:
        path = path_of(place)
        where = source_of(graph, path) if path else ""
        first, *rest = note.text.splitlines()
        title = first if where in first else f"{where}: {first}"
        lines = screen.wrapped(screen.text(title, MARK_STYLES.get(note.mark, "bold")), hanging=4)
        for line in rest:
            lines += screen.wrapped(screen.text(line), 2, 2)
        paragraphs.append(lines)
    return paragraphs
