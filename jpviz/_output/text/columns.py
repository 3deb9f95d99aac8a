"""Rows as a tree with aligned columns, fitted to the width."""

import re
from collections.abc import Iterator, Sequence

from rich.text import Text

from jpviz._output.text.rows import Row
from jpviz._output.text.screen import MARK_STYLES, Screen
from jpviz._view import theme
from jpviz._view.diagram import Paint

_GAP = 2
_ROOM_FOR_TITLE = 44
"""Beyond the guides. A column is dropped before the titles get less."""
_STYLES = {
    "input": "cyan",
    "output": "yellow",
    "group": "bold blue",
    "part": "blue",
    "control": "bold magenta",
    "branch": "magenta",
    "port": "magenta",
    "backward": "bold blue",
    "recompute": "bold blue",
    "collective": "bold yellow",
    "effect": "green",
}
_HEAT_STYLES = dict(zip(theme.HEAT, ("dim", "", "", "yellow", "red", "bold red")))
_SIGNS = {"alert": "!", "warning": "?", "path": ">", "added": "+", "removed": "-", "changed": "~"}
_ROOM_FOR_BADGE = 26
_SHORT_BADGE = 12
"""Long titles are cut to make room for these."""
_DROPPED_FIRST = ("name", "holds", "type")


def aligned(rows: Sequence[Row], screen: Screen) -> list[Text]:
    """If any row is marked, the signs stand in a margin, as in a patch."""
    has_margin = any(row.paint.mark for row in rows)
    lines = []
    inside = screen._replace(width=screen.width - 2) if has_margin else screen
    for row, row_lines in zip(rows, _lines(rows, inside)):
        sign = Text(f"{_SIGNS.get(row.paint.mark, ' ')} " if has_margin else "")
        sign.stylize(MARK_STYLES.get(row.paint.mark, ""))
        lines += [sign + row_lines[0], *(Text(" " * len(sign)) + line for line in row_lines[1:])]
    return lines


def _lines(rows: Sequence[Row], screen: Screen) -> Iterator[list[Text]]:
    guides = [screen.text(guide, "dim") for guide in _guides(rows, screen.width)]
    titles = [
        guide + screen.text(r.title, _STYLES.get(r.look, "")) for guide, r in zip(guides, rows)
    ]
    columns = {
        "name": [screen.text(f"→ {row.name}" if row.name else "") for row in rows],
        "type": [_type(row.type, screen) for row in rows],
        "holds": [screen.text(row.holds, "dim") for row in rows],
        "figure": [_figure(row, screen) for row in rows],
    }
    widths = {name: max((c.cell_len for c in cells), default=0) for name, cells in columns.items()}
    widths = {name: width for name, width in widths.items() if width}

    def room() -> int:
        return screen.width - sum(width + _GAP for width in widths.values())

    least = (min(t.cell_len, g.cell_len + _ROOM_FOR_TITLE) for t, g in zip(titles, guides))
    needed = min(max(least, default=0), screen.width * 3 // 5)
    if room() + widths.get("name", 0) < needed + _GAP and "type" in widths:
        columns["type"] = [_type(re.split(r" [·+] ", row.type)[0], screen) for row in rows]
        widths["type"] = max(cell.cell_len for cell in columns["type"])
    for name in _DROPPED_FIRST:
        if room() < needed:
            widths.pop(name, None)
    details = [screen.text(f" {row.detail}".rstrip(), "dim") for row in rows]
    widest = max((t.cell_len + d.cell_len for t, d in zip(titles, details)), default=0)
    badges = _badges(rows, screen)
    wanted = min(max(badge.cell_len + _GAP for badge in badges), _ROOM_FOR_BADGE)
    if wanted > _GAP and room() < widest + wanted:
        widths.pop("name", None)
    usual = _usual_width(badges)
    if usual and room() < widest + usual:
        widths.pop("holds", None)
    first = max(min(widest, room() - (usual if usual <= _SHORT_BADGE else 0)), needed)
    for at, row in enumerate(rows):
        cells = {name: columns[name][at] for name in widths}
        title = titles[at] + details[at]
        if "type" not in widths and row.look in ("input", "output") and row.type:
            title += Text(" " * _GAP) + columns["type"][at]  # It has little else to say.
        line = _line(title, first, cells, widths, screen)
        yield _with_badge(line, badges[at], guides[at], screen)


def _badges(rows: Sequence[Row], screen: Screen) -> list[Text]:
    """One change marks many rows in a run, and is named on the first."""
    badges, before = [], Paint()
    for row in rows:
        paint = row.paint
        repeats = paint.mark in ("added", "removed") and paint.badge == before.badge
        badges.append(
            screen.text("" if repeats else paint.badge, MARK_STYLES.get(paint.mark, "dim"))
        )
        before = paint
    return badges


def _usual_width(badges: Sequence[Text]) -> int:
    """The room for a typical badge; none if they are so few that each can have its own line."""
    widths = sorted(badge.cell_len + _GAP for badge in badges if badge)
    return widths[len(widths) // 2] if len(widths) > 2 else 0


def _guides(rows: Sequence[Row], width: int) -> list[str]:
    """The lines of the tree. Past a third of the width, the outer levels give way."""
    # For each depth, whether a later row hangs from the same parent.
    continues: list[bool] = []
    step, guides = 3 if width >= 100 else 2, []
    most = max(width // 3 // step, 2)
    for row in reversed(rows):
        continues = (continues + [False] * row.depth)[: row.depth]
        parts = ["│" if later else " " for later in continues[:-1]]
        parts += ["├" if later else "└" for later in continues[-1:]]
        if len(parts) > most:
            parts = ["…", *parts[1 - most :]]
        guides.append("".join(p.ljust(step - 1, "─" if p in "├└" else " ") + " " for p in parts))
        continues[-1:] = [True] if continues else []
    return guides[::-1]


def _type(words: str, screen: Screen) -> Text:
    return screen.cut(screen.text(words, "green"), screen.width // 3 + 4)


def _figure(row: Row, screen: Screen) -> Text:
    figure = screen.text(row.paint.figure, _HEAT_STYLES.get(row.paint.fill or "", ""))
    amount, dot, share = figure.plain.rpartition(screen.text(" · ").plain)
    if dot and share.endswith("%"):
        figure.plain = f"{amount} {share:>4}"
    return screen.cut(figure, max(screen.width // 3, 30))


def _line(
    title: Text, first: int, cells: dict[str, Text], widths: dict[str, int], screen: Screen
) -> Text:
    """A long title runs on into whatever space its row leaves free."""
    rest = Text()
    for name, cell in cells.items():
        padding = Text(" " * (widths[name] - cell.cell_len))
        rest += Text(" " * _GAP) + (
            padding + cell if name in ("holds", "figure") else cell + padding
        )
    if not rest.plain.strip():
        return screen.cut(title, screen.width)
    free = len(rest.plain) - len(rest.plain.lstrip()) - _GAP
    title = screen.cut(title, first + free)
    return title + Text(" " * (first + free - title.cell_len)) + rest[free:]


def _with_badge(line: Text, badge: Text, guide: Text, screen: Screen) -> list[Text]:
    """After the row if it fits, else below it: a badge is often the answer, so it is never lost."""
    if not badge:
        return [line]
    beside = line.copy()
    if beside.cell_len + _GAP + badge.cell_len > screen.width:
        beside.rstrip()
    if beside.cell_len + _GAP + badge.cell_len <= screen.width:
        return [beside + Text(" " * _GAP) + badge]
    below = guide.plain.translate(str.maketrans("├└─`-", "│    "))
    lead = screen.text(f"{below}  ", "dim")
    return [line, *(lead + part for part in screen.folded(badge, screen.width - lead.cell_len))]
