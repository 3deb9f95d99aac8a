"""Putting a picture or a page in front of the user: in a notebook's cell, or else in a file."""

import os
import re
import sys
import zlib


def fit_to_cell(svg: str) -> str:
    """Shrink to the cell's width, with ids of its own, as notebooks put many SVGs in one page."""
    prefix = f"jpviz-{zlib.crc32(svg.encode()):08x}-"
    svg = svg[svg.index("<svg") :]

    def isolate(tag: re.Match[str]) -> str:
        return re.sub(
            r'\sid="|\s(?:fill|stroke)="url\(#|\sxlink:href="#', rf"\g<0>{prefix}", tag[0]
        )

    svg = re.sub(r"<[a-zA-Z][^>]*>", isolate, svg)
    return svg.replace("<svg", '<svg style="max-width:100%;height:auto"', 1)


def show(svg: str) -> None:
    if notebook_shows("image/svg+xml"):
        put_in_cell({"image/svg+xml": svg, "text/plain": "<graph, as SVG>"})
    else:
        save_and_open(svg, ".svg", "picture")


def notebook_shows(mime_type: str) -> bool:
    ipython = sys.modules.get("IPython")  # If it is not loaded, we are not running in it.
    shell = ipython.get_ipython() if ipython else None
    return shell is not None and mime_type in shell.display_formatter.active_types


def put_in_cell(bundle: dict[str, str]) -> None:
    from IPython.display import display

    display(bundle, raw=True)


def save_and_open(text: str, suffix: str, noun: str) -> None:
    import pathlib
    import tempfile
    import webbrowser

    with tempfile.NamedTemporaryFile(prefix="jpviz-", suffix=suffix, delete=False) as file:
        file.write(text.encode())
    print(f"The {noun} is in {file.name}")
    # With no desktop, webbrowser would take the terminal over with a text browser.
    desktop = sys.platform in ("darwin", "win32") or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))
    )
    if desktop and sys.stdout.isatty():
        webbrowser.open(pathlib.Path(file.name).as_uri())
