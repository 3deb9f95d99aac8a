"""`source=False`: a graph with no source text or absolute path. Names and line numbers stay."""

import bisect
import re
from collections.abc import Callable, Mapping
from typing import Any

from jpviz._format import FOLDERS
from jpviz._ir import Finding, Frame, Graph, Overlay
from jpviz._ir.call import Failure, Operand
from jpviz._ir.comparison import Change
from jpviz._ir.fingerprints import Numbers

_SOURCE_FIELDS: dict[type, dict[str, Any]] = {
    Graph: {"sources": {}},
    Frame: {"text": "", "expression": ""},
    Failure: {"statement": ""},
    Operand: {"expression": ""},
    Change: {"old_lines": (), "new_lines": ()},
}
"""The fields that hold source text, with their empty values."""
_PROSE = (Overlay, Finding, Failure)
"""The records whose sentences may quote a line, whole or cut short, at the end of one of theirs."""

_WORD_START = re.compile(r"(?<!\S)\S")
_ONLY_A_NAME = re.compile(r"""(?:[\w.]|\[['"]?\w+['"]?\])*""")
_LISTING = re.compile(r"^[→ ] \d+ .*\n?", re.MULTILINE)
"""The numbered lines round a breakpoint, which can reach beyond the excerpts."""
_SHORTEST_CUT = 12


def without_source(graph: Graph) -> Graph:
    folders = Numbers()
    unquoted = _unquoter(graph)
    # An output or a failing operand that has no name goes by its expression.
    callees = {
        frame.expression: frame.callee or "…"
        for frame in graph.frames
        if not _ONLY_A_NAME.fullmatch(frame.expression)
    }

    def hidden(folder: re.Match[str]) -> str:
        """Numbered, so that two keys which differ only in their folders stay apart."""
        return f"…{folders[folder[0]] or ''}/"

    def cleaned(data: Any, is_prose: bool) -> Any:
        if isinstance(data, str):
            text = callees.get(data) or (unquoted(data) if is_prose else data)
            return FOLDERS.sub(hidden, text) if "/" in text or "\\" in text else text
        if isinstance(data, Mapping):
            return {cleaned(key, False): cleaned(member, is_prose) for key, member in data.items()}
        if not isinstance(data, tuple) or not data:
            return data
        if type(data) in _SOURCE_FIELDS:
            data = data._replace(**_SOURCE_FIELDS[type(data)])  # type: ignore[attr-defined]
        is_prose = is_prose or isinstance(data, _PROSE)
        members = [m if type(m) is int else cleaned(m, is_prose) for m in data]
        if all(new is old for new, old in zip(members, data)):
            return data  # Types and parameters stay shared.
        return getattr(data, "_make", tuple)(members)

    return cleaned(graph, False)


def _unquoter(graph: Graph) -> Callable[[str], str]:
    lines = {text.strip() for excerpt in graph.sources.values() for text in excerpt.values()}
    code = sorted(line for line in lines if not _ONLY_A_NAME.fullmatch(line))

    def is_code(text: str) -> bool:
        start = text.removesuffix("…")
        at = bisect.bisect_left(code, start)
        found = code[at] if at < len(code) else ""
        is_cut = start != text and len(start) >= _SHORTEST_CUT
        return found.startswith(start) if is_cut else found == text

    def unquoted(line: str) -> str:
        starts = (word.start() for word in _WORD_START.finditer(line))
        return next((line[:at].rstrip() for at in starts if is_code(line[at:].rstrip())), line)

    return lambda text: "\n".join(map(unquoted, _LISTING.sub("", text).split("\n")))
