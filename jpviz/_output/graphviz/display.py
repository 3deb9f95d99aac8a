"""Putting a picture or a page in front of the user: in a notebook's cell, or else in a file."""

import os
import sys
from typing import Any


def notebook_shows(mime_type: str) -> bool:
    ipython = sys.modules.get("IPython")  # If it is not loaded, we are not running in it.
    shell = ipython.get_ipython() if ipython else None
    return shell is not None and mime_type in shell.display_formatter.active_types


def put_in_cell(data: dict[str, str], metadata: dict[str, Any]) -> None:
    from IPython.display import display

    display(data, metadata=metadata, raw=True)


def in_marimo() -> bool:
    return "marimo" in sys.modules and sys.modules["marimo"].running_in_notebook()


def put_in_marimo(markup: str) -> None:
    marimo = sys.modules["marimo"]
    marimo.output.append(marimo.Html(markup))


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
