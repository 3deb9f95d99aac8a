"""Saving a program in the format that the file's suffix names."""

import os
from collections.abc import Callable
from pathlib import PurePath

from jpviz._files import write_whole
from jpviz._format import printable
from jpviz._output.redaction import without_source
from jpviz._progress import progress
from jpviz._report.registry import Facts
from jpviz._view.options import Options
from jpviz._view.pictures import diagram_of

Writer = Callable[[Facts, Options], str | bytes]


def _html(facts: Facts, options: Options) -> str:
    from jpviz._output.viewer import page

    return page(facts, options)


def _json(facts: Facts, options: Options) -> str:
    from jpviz._ir.store import dumps

    return dumps(facts.graph)


def _graphviz(format: str) -> Writer:
    def write(facts: Facts, options: Options) -> str | bytes:
        from jpviz._output.dot import to_dot

        picture = to_dot(diagram_of(facts, options))
        return picture.to_string() if format == "dot" else picture.create(format=format)

    return write


def _mermaid(facts: Facts, options: Options) -> str:
    from jpviz._output.mermaid import to_mermaid

    return to_mermaid(diagram_of(facts, options))


def _text(facts: Facts, options: Options) -> str:
    from jpviz._output.text import FILE, outline

    return outline(facts, options, FILE) + "\n"


WRITERS: dict[str, Writer] = {
    ".html": _html,
    ".json": _json,
    **{f".{format}": _graphviz(format) for format in ("svg", "png", "pdf", "dot")},
    ".mmd": _mermaid,
    ".txt": _text,
}


def writer_for(path: str | os.PathLike[str]) -> Writer:
    writer = WRITERS.get(PurePath(path).suffix.lower())
    if writer is None:
        raise ValueError(
            f"cannot tell the format of {printable(os.fspath(path))}: "
            f"end its name with one of {' '.join(WRITERS)}"
        )
    return writer


def save(facts: Facts, path: str | os.PathLike[str], source: bool, options: Options) -> None:
    writer = writer_for(path)
    with progress(f"writing {PurePath(path).name}"):
        content = writer(facts if source else Facts(without_source(facts.graph)), options)
    write_whole(path, content)
