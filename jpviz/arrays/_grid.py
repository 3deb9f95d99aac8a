"""An array drawn as a grid of its shards."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from jpviz._format import counted
from jpviz.arrays._console import new_console, show, text
from jpviz.arrays._facts import Facts, array_leaves, is_array, when_known
from jpviz.arrays._layout import Layout, Shard, Tile, device_names
from jpviz.arrays._tree import tree_printer

ColorMap = Callable[[float], Sequence[float]]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PALETTE = ("56b4e9", "e69f00", "009e73", "f0e442", "0072b2", "d55e00", "cc79a7", "bbbbbb")
_ALL_TILES_UP_TO = 64
_MOST_GRIDS = 16
_NARROWEST_CELL = 7
_HEIGHT = 6  # Lines inside the whole grid at scale 1.
_CHARACTER_ASPECT = 2.5


@dataclass(frozen=True)
class _Style:
    use_color: bool
    scale: float
    min_width: int
    max_width: int
    color_map: ColorMap | None

    def cell(self, number: int, count: int) -> str:
        if not self.use_color:
            return ""
        if self.color_map is None:
            rgb = bytes.fromhex(_PALETTE[number % len(_PALETTE)])
        else:
            rgb = bytes(round(255 * c) for c in self.color_map(number / max(count - 1, 1))[:3])
        light = 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2] > 115
        return f"{'#000000' if light else '#ffffff'} on #{rgb.hex()}"


def sharding_vis(
    arr: Any,
    *,
    use_color: bool = False,
    scale: float = 1.0,
    min_width: int = 9,
    max_width: int = 80,
    color_map: ColorMap | None = None,
) -> None:
    """Draw which devices hold which part of an array. A pytree gets one table.

    `scale` sizes the picture, `min_width` is a cell's width where there is room, and
    `max_width` bounds the whole. With `use_color`, cells take their colours from `color_map`,
    a Matplotlib colour map or any function from 0..1 to RGB.
    """
    leaves = array_leaves(arr)
    if not leaves:
        raise ValueError(f"sharding_vis needs an array or a pytree of arrays, not {type(arr)}")
    for option, value in (("scale", scale), ("min_width", min_width), ("max_width", max_width)):
        if not 0 < value < math.inf:
            raise ValueError(f"{option} must be a positive number, not {value!r}")
    if color_map is not None and not callable(color_map):
        raise TypeError(f"color_map must be a function from 0..1 to RGB, not {color_map!r}")
    if not is_array(arr):
        when_known(leaves.values(), tree_printer(arr, ""))
        return
    style = _Style(use_color, scale, int(min_width), int(max_width), color_map)
    when_known([arr], lambda facts: show(Group(*_picture(facts[0], style))))


def _picture(facts: Facts, style: _Style) -> Iterator[RenderableType]:
    layout = facts.layout
    if facts.deleted:
        yield text("deleted: this is where the array was")
    if facts.manual_axes:
        yield text(f"per-device block along manual axes: {', '.join(facts.manual_axes)}")
    if layout is None:
        where = "host memory" if facts.kind == "numpy" else "sharding unknown"
        cell = Table(box=box.SQUARE, show_header=False)
        cell.add_row(text(f"{facts.shape}: {'on each device' if facts.manual_axes else where}"))
        yield cell
        return

    rank, sharded = len(layout.shape), layout.sharded_axes
    if facts.batch_axes:
        yield text(f"in vmap: the whole batch, mapped along {sorted(facts.batch_axes)}")
    # The last two sharded axes make a grid; any others make one grid for each of their parts.
    unsharded = [axis for axis in range(rank) if axis not in sharded]
    shown, paged = sorted((sharded[-2:] + unsharded)[:2]), sharded[:-2]
    if rank > 2:
        yield text(f"showing dims {sorted(paged + shown)} from original shape {layout.shape}")
    pages = list(itertools.product(*(range(layout.parts[axis]) for axis in paged)))
    for page in pages[:_MOST_GRIDS]:
        if paged:
            yield text(", ".join(f"dim {a} = {layout.span(a, p)}" for a, p in zip(paged, page)))
        yield from _grids(layout, dict(zip(paged, page)), shown, style)
    if len(pages) > _MOST_GRIDS:
        yield text(f"and {counted(len(pages) - _MOST_GRIDS, 'more grid')}")
    if layout.spans_processes:
        yield text(f"* local to process {jax.process_index()}")


def _parts_shown(layout: Layout, axis: int | None) -> list[int | None]:
    """Every part, or in a large layout the first three and the last. None is the gap."""
    count = 1 if axis is None else layout.parts[axis]
    if math.prod(layout.parts) <= _ALL_TILES_UP_TO or count <= 5:
        return list(range(count))
    return [0, 1, 2, None, count - 1]


def _grids(
    layout: Layout, page: dict[int, int], shown: list[int], style: _Style
) -> Iterator[Table]:
    """One grid, cut into several bands of columns if it is too wide."""
    down, across = [None, None, *shown][-2:]
    rows, columns = _parts_shown(layout, down), _parts_shown(layout, across)
    shards: dict[Tile, list[Shard]] = {}
    for shard in sorted(layout.shards, key=lambda shard: shard.tile):
        shards.setdefault(shard.tile, []).append(shard)
    numbers = {tile: number for number, tile in enumerate(shards)}

    def span(axis: int | None, part: int | None) -> str:
        return "" if axis is None else "…" if part is None else layout.span(axis, part)

    def content(row: int | None, column: int | None) -> tuple[str, str]:
        if row is None or column is None:
            return "…", ""
        position = dict([*page.items(), (down, row), (across, column)])
        tile = tuple(position.get(axis, 0) for axis in range(len(layout.shape)))
        names = device_names(shards[tile], star_local=layout.spans_processes)
        return names, style.cell(numbers[tile], len(numbers))

    cells = {(row, column): content(row, column) for row in rows for column in columns}
    gutter = max(len(span(down, row)) for row in rows)
    room = min(style.max_width, new_console().width) - (gutter + 2 if gutter else 1)
    per_band = max(1, min(len(columns), room // (_NARROWEST_CELL + 1)))
    lengths = [1 if axis is None else max(layout.shape[axis], 1) for axis in (down, across)]
    to_scale = style.scale * _HEIGHT * _CHARACTER_ASPECT * lengths[1] / lengths[0] / len(columns)
    longest = max(len(names) for names, _ in cells.values()) + 2
    width = max(1, min(max(round(to_scale), style.min_width, longest), room // per_band - 1))
    air = int(style.scale * (1 if down is None else _HEIGHT) / len(rows) / 2)

    for start in range(0, len(columns), per_band):
        band = columns[start : start + per_band]
        grid = Table(box=box.SQUARE, padding=0, show_lines=True, show_header=across is not None)
        if gutter:
            grid.add_column(width=gutter, justify="right", vertical="middle", style="dim")
        for column in band:
            header = Text(_wrapped(span(across, column), width), style="not bold dim")
            grid.add_column(header, width=width, justify="center", overflow="fold")
        for row in rows:
            labels = [_wrapped(cells[row, column][0], width) for column in band]
            height = max(label.count("\n") for label in labels)
            boxes = [
                Padding(
                    label, (air, 0, air + height - label.count("\n"), 0), style=cells[row, c][1]
                )
                for label, c in zip(labels, band)
            ]
            grid.add_row(*([span(down, row)] if gutter else []), *boxes)
        yield grid


def _wrapped(label: str, width: int) -> str:
    """Break between numbers, never inside one."""
    lines = [""]
    for word in re.findall(r"[^ ,:]+[ ,:]?", label):
        if lines[-1] and len((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)
