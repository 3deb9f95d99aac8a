"""An estimate of how large Graphviz will make a diagram whose rows are known, in points."""

from collections.abc import Mapping, Sequence

from jpviz._view.diagram import FONTS, Arrow, Box, Line

ROW_GAP, COLUMN_GAP, FRAME_MARGIN = 20, 22, 10
Pages = tuple[tuple[float, float], ...]
"""Widths and heights in points, one of which a picture is to fit."""
SHEETS: Pages = ((1020, 1420), (1440, 980))
"""Within these, the smallest text is still 8 pixels on a sheet."""
WINDOW: Pages = SHEETS[1:]
"""What the viewer, whose rows are closer, shows legibly in a laptop's browser."""
_KEPT_GAP = 90
"""The room for an arrow between two columns."""
_EDGE = 16
_COLUMN = 260
"""The usual width of a column of statements."""
_INPUT_ROWS = 6
"""So few rows above a turn hold only its inputs, which spread over all of its columns."""


def text_width(words: Line) -> float:
    return sum(len(run.text) * FONTS[run.style].letter + 6 for run in words)


def box_width(box: Box) -> float:
    return max([box.width, *(text_width(words) + 16 for words in (*box.lines, *box.paint.lines))])


def _box_height(box: Box) -> float:
    extra = {"bare": 0, "compact": 5, "double": 18}.get(box.stroke.shape, 10)
    return extra + 14 * (len(box.lines) + len(box.paint.lines))


def extent(
    frames: Sequence[Box],
    nodes: Sequence[Box],
    arrows: Sequence[Arrow],
    rows: Mapping[str, int],
    turn_row: int = 0,
) -> tuple[float, float]:
    """The width and the height, without the heading. A turn starts at `turn_row`."""
    count = max(rows.values(), default=0) + 1
    parents = {box.id: box.parent for box in (*frames, *nodes)}
    widths: dict[str | None, list[float]] = {id_: [0.0] * count for id_ in (None, *parents)}
    heights, tops, bottoms = [0.0] * count, [0.0] * count, [0.0] * count
    for box in nodes:
        widths[box.parent][rows[box.id]] += box_width(box) + COLUMN_GAP
        heights[rows[box.id]] = max(heights[rows[box.id]], _box_height(box))
    for arrow in arrows:
        top, bottom = sorted((rows[arrow.source], rows[arrow.target]))
        parent = parents[arrow.source] if parents[arrow.source] == parents[arrow.target] else None
        widths[parent][top] += _KEPT_GAP if top == bottom else 0
        for row in range(top + 1, bottom):
            widths[parent][row] += _EDGE
    crossed = _crossed_sides(parents, arrows, rows)
    above: dict[str | None, dict[int, float]] = {}
    below: dict[str | None, dict[int, float]] = {}
    for frame in reversed(frames):
        used = [row for row, width in enumerate(widths[frame.id]) if width]
        if not used:
            continue
        margin = FRAME_MARGIN if frame.lines else 0
        content = max(widths[frame.id]) - COLUMN_GAP
        # An edge that runs through its top and its bottom leaves the title only one side.
        beside = content / 2 if crossed[frame.id] >= {"top", "bottom"} and frame.lines else 0
        width = max(content, box_width(frame) - COLUMN_GAP + beside) + 2 * margin
        for row in range(used[0], used[-1] + 1):
            widths[frame.parent][row] += width + COLUMN_GAP
        title = (
            14 * (max(len(frame.lines) - 1, 1) + len(frame.paint.lines)) + 6 if frame.lines else 0
        )
        for stacked, total, row, extra in (
            (above, tops, used[0], title),
            (below, bottoms, used[-1], 0),
        ):
            depth = stacked.get(frame.id, {}).get(row, 0) + margin + extra
            outer = stacked.setdefault(frame.parent, {})
            outer[row] = max(outer.get(row, 0), depth)
            total[row] = max(total[row], depth)
    before, beside = max(widths[None][:turn_row], default=0), max(widths[None][turn_row:])
    # A turn's first column lies under the middle of what comes before, and the rest beside it.
    shift = max(before - _COLUMN, 0) / 2 if turn_row > _INPUT_ROWS else 0
    return max(before, beside + shift), sum(heights) + sum(tops) + sum(bottoms) + ROW_GAP * count


def _crossed_sides(
    parents: Mapping[str, str | None], arrows: Sequence[Arrow], rows: Mapping[str, int]
) -> dict[str, set[str]]:
    """For each frame, whether arrows come through its `top` and its `bottom`."""
    around: dict[str, set[str]] = {}
    for id_, parent in parents.items():
        around[id_] = {parent, *around[parent]} if parent else set()
    crossed: dict[str, set[str]] = {id_: set() for id_ in parents}
    for arrow in arrows:
        upper, lower = sorted((arrow.source, arrow.target), key=rows.__getitem__)
        for inner, outer, side in ((lower, upper, "top"), (upper, lower, "bottom")):
            for frame in around[inner] - around[outer] if rows[upper] < rows[lower] else ():
                crossed[frame].add(side)
    return crossed
