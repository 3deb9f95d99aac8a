"""A picture as a notebook output: SVG that follows the theme, and PNG for where SVG is refused."""

import base64
import math
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jpviz._output.graphviz.errors import RenderError
from jpviz._output.graphviz.formats import svg_size

Renderer = Callable[[str, int], bytes]
"""Gives one graph in a format, at a dpi."""
Bundle = tuple[dict[str, str], dict[str, Any]]
"""Data and metadata, by MIME type."""

DARK_PAGES = 'body[data-jp-theme-light="false"], body.vscode-dark, body.dark'
"""How JupyterLab, VS Code and marimo mark a dark theme."""

_DARKEN = "filter:invert(.92) hue-rotate(180deg)"
# Inside a page the picture sees that page's marks; as an image, it is given the page's scheme.
_STYLE = (
    f"<style>:is({DARK_PAGES}) svg.jpviz-light{{{_DARKEN}}}"
    f"@media (prefers-color-scheme:dark){{svg.jpviz-light:root{{{_DARKEN}}}}}</style>"
)
_WHITE_PAPER = re.compile(r'<polygon fill="(?:white|#ffffff)"')
_PNG_DPI = 144
_PNG_PIXELS = 3e6
"""The PNG is saved in the notebook, and seldom seen."""


def svg_for_cell(draw: Renderer) -> str:
    """Shrunk to the cell's width, with ids of its own, as notebooks put many SVGs in one page."""
    svg = draw("svg", 72).decode()
    prefix = f"jpviz-{zlib.crc32(svg.encode()):08x}-"
    svg = svg[svg.index("<svg") :]

    def isolate(tag: re.Match[str]) -> str:
        return re.sub(
            r'\sid="|\s(?:fill|stroke)="url\(#|\sxlink:href="#', rf"\g<0>{prefix}", tag[0]
        )

    opening, _, rest = re.sub(r"<[a-zA-Z][^>]*>", isolate, svg).partition(">")
    opening += ' style="max-width:100%;height:auto"'
    if _WHITE_PAPER.match(rest, rest.find("<polygon")):
        return f'{opening} class="jpviz-light">{_STYLE}{rest}'
    return f"{opening}>{rest}"


def picture_bundle(draw: Renderer, text: str) -> Bundle:
    data = {"text/plain": text, "image/svg+xml": svg_for_cell(draw)}
    width, height = (points / 72 for points in svg_size(data["image/svg+xml"].encode()))
    dpi = min(_PNG_DPI, int(math.sqrt(_PNG_PIXELS / (width * height or 1))))
    with suppress(RenderError):  # Too large for a bitmap, or no fonts: the SVG is still good.
        data["image/png"] = base64.b64encode(draw("png", max(dpi, 1))).decode()
    return data, {"image/png": {"width": round(width * 96)}}
