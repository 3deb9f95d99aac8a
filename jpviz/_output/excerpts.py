"""Taking the text of the source code out of a graph. Names, files and line numbers stay."""

import bisect
import re
from collections.abc import Mapping
from typing import Any

from jpviz._ir import Graph

_WORD_START = re.compile(r"(?<!\S)\S")
_ONLY_A_NAME = re.compile(r"[\w.]*")
_LISTING = re.compile(r"^[→ ] \d+ .*\n?", re.MULTILINE)
"""The numbered lines round a breakpoint, which can reach beyond the excerpts."""
_SHORTEST_CUT = 12


def without_source(graph: Graph) -> Graph:
    """Measured overlays and findings may quote a line, whole or cut short, at the end of theirs."""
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

    def cleaned(data: Any) -> Any:
        if isinstance(data, str):
            return "\n".join(map(unquoted, _LISTING.sub("", data).split("\n")))
        if isinstance(data, Mapping):
            return {place: cleaned(member) for place, member in data.items()}
        if isinstance(data, tuple):
            return getattr(data, "_make", tuple)(map(cleaned, data))
        return data

    return graph._replace(
        sources={}, overlays=cleaned(graph.overlays), findings=cleaned(graph.findings)
    )
