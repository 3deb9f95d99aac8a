"""DOT text to the bytes of a picture, with bitmaps sharp and never shrunk."""

import math
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from jpviz._output.graphviz.errors import RenderError, Unavailable
from jpviz._output.graphviz.fonts import check_fonts
from jpviz._output.graphviz.process import Graphviz, Prog, commands, split_prog, time_limit

_BITMAPS = {"png", "jpg", "jpeg", "jpe", "gif", "bmp", "tif", "tiff", "webp"}
_SHARP_DPI = 192
_LOWEST_DPI = 72
_MAX_SIDE = 32_767  # Cairo's limit, to which Graphviz shrinks a picture with only a warning.
_MAX_PIXELS = 500e6  # 2 GB while it is drawn.
_EASY_PIXELS = 40e6  # Beyond this, sharpness is not worth the wait.

_NO_PICTURE = "Graphviz made no picture, and gave no reason"
_UP_TO_BODY = re.compile(rb'(?:"(?:\\.|[^"\\])*"|(?://|#)[^\n]*|/\*.*?\*/|[^{])*+\{', re.DOTALL)
_SVG_SIZE = re.compile(rb'<svg\s+width="([\d.]+)pt"\s+height="([\d.]+)pt"')


def render(
    dot_text: str,
    format: str,
    *,
    prog: Prog = "dot",
    timeout: float | None = None,
    encoding: str | None = None,
    shape_files: Sequence[str] = (),
) -> bytes:
    """Lay out `dot_text` and return it in a Graphviz output format, such as "svg" or "png".

    `timeout` is in seconds, 0 for no limit; by default JPVIZ_TIMEOUT, or else 60.
    `prog`, `encoding` and `shape_files` mean what they do in pydot.
    """
    if not isinstance(format, str) or not re.fullmatch(r"[\w.:-]+", format):
        raise ValueError(f"format must be a name such as 'svg', 'png' or 'pdf'; got {format!r}")
    source = dot_text.encode(encoding or "utf-8")
    seconds = time_limit(timeout)
    name, options = split_prog(prog)
    *preferred, last = commands(name)
    with tempfile.TemporaryDirectory() if shape_files else nullcontext() as folder:
        for path in shape_files:
            shutil.copy(path, str(folder))
        for command in preferred:
            with suppress(Unavailable):
                return _render(Graphviz(command, seconds, folder), source, format, options)
        return _render(Graphviz(last, seconds, folder), source, format, options)


def _render(graphviz: Graphviz, source: bytes, format: str, options: list[str]) -> bytes:
    kind = format.partition(":")[0].lower()
    if kind in _BITMAPS:
        source = _with_best_dpi(graphviz, source, kind, options)
    picture = graphviz.run(source, format, options)
    if kind in _BITMAPS or kind in ("pdf", "svg"):
        if not picture:
            raise RenderError(_NO_PICTURE)
        check_fonts(graphviz, text_is_drawn=kind != "svg")
    return picture


def svg_size(svg: bytes) -> tuple[float, float]:
    """Width and height in Graphviz's "points", which are pixels at the graph's dpi."""
    size = _SVG_SIZE.search(svg)
    if size is None:
        raise RenderError(_NO_PICTURE)
    return float(size[1]), float(size[2])


def _with_default_dpi(source: bytes, dpi: int) -> bytes:
    # The user's `dpi` outranks its synonym `resolution`, and their `resolution` comes later.
    head = _UP_TO_BODY.match(source)
    return head[0] + b"resolution=%d;" % dpi + source[head.end() :] if head else source


def _with_best_dpi(graphviz: Graphviz, source: bytes, format: str, options: list[str]) -> bytes:
    """Measure as SVG first: an oversized bitmap takes gigabytes before Graphviz complains."""

    def measure(dpi: int) -> tuple[bytes, float, float]:
        candidate = _with_default_dpi(source, dpi)
        return candidate, *svg_size(graphviz.run(candidate, "svg", options))

    best, width, height = measure(_SHARP_DPI)
    side, area = max(width, height) + 2, width * height + 1  # With room for rounding.
    room = min(_MAX_SIDE / side, math.sqrt(_EASY_PIXELS / area))
    if room < 1:
        best, width, height = measure(max(_LOWEST_DPI, int(_SHARP_DPI * room)))
    if max(width, height) > _MAX_SIDE or width * height > _MAX_PIXELS:
        raise RenderError(
            f"the picture is too large for {format.upper()}: {width:,.0f} × {height:,.0f} pixels, "
            f"where the limit is {_MAX_SIDE:,} a side and {_MAX_PIXELS / 1e6:.0f} million in all. "
            "Write SVG or PDF, draw less (a smaller max_nodes), or lower the dpi with set_dpi"
        )
    return best
