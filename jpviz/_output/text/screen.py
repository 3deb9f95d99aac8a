"""Where text is going: how wide it is, and which colours and characters it can take."""

import io
import os
import re
import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.style import Style
from rich.text import Text

from jpviz._format import printable

_NARROWEST = 20
_CONSOLE = Console(file=io.StringIO(), force_jupyter=False)
"""rich needs one to look up styles. Nothing is printed to it."""
_WORD = re.compile(r"(?:\S*\d (?=(?:[KMGTP]iB|B|[nµum]?s|[kMGTP]?FLOP)\b))?\S+\s*")
"""A number stays with its unit."""
_PIECE = re.compile(r".[^[/]*")
_ASCII = {
    "├": "|", "└": "`", "│": "|", "─": "-", "→": "->", "×": "x", "·": "-", "…": "...", "−": "-",
    "•": "_", "≥": ">=", "≤": "<=", "µ": "u", "“": '"', "”": '"',
    **dict(zip("▁▂▃▄▅▆▇█", "_.-:=+*#")),
}  # fmt: skip

MARK_STYLES = {
    "alert": "bold red",
    "removed": "red",
    "added": "green",
    "changed": "yellow",
    "warning": "yellow",
    "path": "red",
}


class Screen(NamedTuple):
    width: int
    colour: bool = False
    encoding: str = "utf-8"
    most_rows: int | None = 10
    """Of a table."""

    def text(self, words: str, style: str = "") -> Text:
        """Users' words, safe from the terminal, in characters that it has."""
        words = printable(words)
        if not self._can_show(words):
            words = "".join(c if self._can_show(c) else _ASCII.get(c, "?") for c in words)
        return Text.assemble((words, style))

    def cut(self, text: Text, width: int) -> Text:
        if text.cell_len <= width:
            return text
        ellipsis = self.text("…")
        text = text.copy()
        text.truncate(max(width - ellipsis.cell_len, 0), overflow="crop")
        return text + ellipsis if width >= ellipsis.cell_len else text

    def folded(self, text: Text, width: int) -> list[Text]:
        """Lines of at most `width`, broken at spaces, else between the keys of a path."""
        if text.cell_len <= width:
            return [text]
        cuts, used = [], 0
        for word in _WORD.finditer(text.plain):
            is_long = cell_len(word[0].rstrip()) > width
            for piece in _PIECE.finditer(text.plain, *word.span()) if is_long else [word]:
                if used and used + cell_len(piece[0].rstrip()) > width:
                    cuts.append(piece.start())
                    used = 0
                indent = word.start() if not cuts and not used else 0
                used += indent + cell_len(piece[0])
        lines: list[Text] = []
        for line in text.divide(cuts):
            line.rstrip()
            fits = line.cell_len <= width
            lines += [line] if fits else line.wrap(_CONSOLE, width, overflow="fold")
        return lines

    def wrapped(self, text: Text, indent: int = 0, hanging: int = 0) -> list[Text]:
        fits = indent + text.cell_len <= self.width
        lines = [text] if fits else self.folded(text, self.width - indent - hanging)
        return [
            Text(" " * (indent + hanging if at else indent)) + line for at, line in enumerate(lines)
        ]

    def rendered(self, layout: RenderableType) -> list[Text]:
        lines = _CONSOLE.render_lines(layout, _CONSOLE.options.update_width(self.width), pad=False)
        return [Text.assemble(*((part.text, part.style or "") for part in line)) for line in lines]

    def joined(self, *paragraphs: Sequence[Text]) -> str:
        return "\n\n".join("\n".join(map(self._written, lines)) for lines in paragraphs if lines)

    def _written(self, line: Text) -> str:
        line.rstrip()
        line = self.cut(line, self.width)
        if not self.colour:
            return line.plain
        return "".join(
            (part.style or Style()).render(part.text, color_system=ColorSystem.STANDARD)
            for part in line.render(_CONSOLE)
        )

    def _can_show(self, words: str) -> bool:
        try:
            words.encode(self.encoding)
        except UnicodeEncodeError:
            return False
        return True


FILE = Screen(100, most_rows=None)


def standard_output() -> Screen:
    is_terminal = getattr(sys.stdout, "isatty", bool)()
    wants_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(
        max(shutil.get_terminal_size().columns, _NARROWEST),
        is_terminal and wants_colour and not Console().legacy_windows,
        getattr(sys.stdout, "encoding", None) or "utf-8",
    )
