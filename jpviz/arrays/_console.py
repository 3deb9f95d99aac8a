"""Printing to a terminal, a pipe or a notebook."""

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from jpviz._format import printable

_ASCII = str.maketrans("✔×…", "vx~")


def text(value: object, style: str = "") -> Text:
    """Users' text, with rich's markup and control characters made harmless."""
    return Text(printable(str(value)), style=style, overflow="fold")


def table(title: str, headers: list[str], numeric: set[str]) -> Table:
    """A table that wraps its cells in a narrow terminal and never cuts them."""
    result = Table(title=text(title, "bold"), box=box.SQUARE, min_width=min(len(title), 60))
    for header in headers:
        result.add_column(header, justify="right" if header in numeric else "left", overflow="fold")
    return result


def new_console() -> Console:
    # Made for each call, so that it follows redirections and the window's size.
    return Console(markup=False, emoji=False, highlight=False)


def show(renderable: RenderableType) -> None:
    console = new_console()
    if console.is_jupyter or console.encoding.startswith("utf"):
        console.print(renderable)
        return
    with console.capture() as captured:
        console.print(renderable)
    encoded = captured.get().translate(_ASCII).encode(console.encoding, "replace")
    print(encoded.decode(console.encoding), end="")
