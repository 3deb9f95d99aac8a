"""Which font to ask for, and noticing a system with none: Graphviz draws boxes without a word."""

import os
import sys
import warnings

from jpviz._output.graphviz.errors import RenderError, install_line
from jpviz._output.graphviz.process import Graphviz
from jpviz._view.diagram import FONTS, Font

# A bare "Helvetica" is an alias in Graphviz, measured in a wider font than browsers then draw.
FONT = "Helvetica,Arial,sans-serif"
MONOSPACE = "Liberation Mono,Menlo,Consolas,monospace"


def _sample(font: Font) -> str:
    letters = "<b>a·×…↻∂›−→</b>" if font.bold else "a·×…↻∂›−→"
    face = MONOSPACE if font.mono else FONT
    return f'<font point-size="{font.size}" face="{face}">{letters}</font>'


# With another `pagedir`, Graphviz would take the next graph for a second page, and change its ids.
SPECIMEN = f"digraph{{pagedir=TL a[label=<{''.join(map(_sample, FONTS.values()))}>]}}\n".encode()
"""A graph in each of our fonts. Loading them takes `dot` longer than laying a picture out."""

_PROBE = 'graph{node[shape=plaintext width=0] iiii WWWW "%s"}' % ("i\u0301" * 4)
_seen_with_fonts: set[tuple[str | None, ...]] = set()


def check_fonts(graphviz: Graphviz, *, text_is_drawn: bool) -> None:
    """Refuse a picture of empty boxes. SVG only warns, as its reader brings the fonts."""
    if has_fonts(graphviz):
        return
    cure = f"To cure it, run: {install_line(graphviz=False)}"
    if text_is_drawn:
        raise RenderError(f"Graphviz finds no fonts, so all text would be empty boxes. {cure}")
    warnings.warn(f"Graphviz finds no fonts, so text may not fit its boxes. {cure}", stacklevel=3)


def _setup(graphviz: Graphviz) -> tuple[str | None, ...]:
    return (*graphviz.command, *map(os.environ.get, ("FONTCONFIG_FILE", "FONTCONFIG_PATH")))


def fonts_are_known(graphviz: Graphviz) -> bool:
    return sys.platform in ("darwin", "win32") or _setup(graphviz) in _seen_with_fonts


def has_fonts(graphviz: Graphviz) -> bool:
    if fonts_are_known(graphviz):
        return True
    rows = [row.split() for row in graphviz.run(_PROBE.encode(), "plain").splitlines()]
    widths = [float(row[4]) for row in rows if row[:1] == [b"node"]]
    # Empty boxes are all one width, and unlike in a monospace font an accent takes one too.
    if len(widths) == 3 and widths[0] == widths[1] < widths[2]:
        return False
    _seen_with_fonts.add(_setup(graphviz))
    return True
