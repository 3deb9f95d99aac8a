"""The file around the program: its header and checksum, and why a file cannot be read."""

import json
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jpviz
from jpviz._format import printable, shorten
from jpviz._ir import Graph
from jpviz._ir.store.codec import Damage, decoded, encoded
from jpviz._ir.store.invariants import check
from jpviz._ir.store.migrations import migrated

FORMAT = "jpviz"
VERSION = 2

_CONTENT = ("layouts", "types", "params", "program")
_HEADER = re.compile(r'"format"\s*:\s*"jpviz"')
_CUT_TOKEN = re.compile(r"[\w.+\\-]*[\s\0]*")
_FOREIGN = "is not a program that jpviz saved as .json"


def dumps(graph: Graph) -> str:
    """The graph as JSON, in ASCII so that no editor's choice of encoding can spoil it."""
    content = encoded(graph)
    header = {"format": FORMAT, "version": VERSION, "jpviz": jpviz.__version__}
    document = {**header, "checksum": _checksum(content), **content}
    return json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n"


def read(path: str | os.PathLike[str], rehearse: Callable[[Graph], None]) -> Graph:
    """Read a graph. One with no checksum is tried with `rehearse`, which raises if unusable."""
    name = printable(os.fsdecode(path))
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise type(error)(f"cannot read {name}: {error.strerror}") from None
    try:
        return _graph_in(_parsed(data), rehearse)
    except Damage as damage:
        raise ValueError(f"{name} is damaged: {printable(str(damage))}") from None
    except ValueError as error:
        raise ValueError(f"{name} {printable(str(error))}") from None


def _checksum(document: dict[str, Any]) -> str:
    """A CRC of the content, which spacing, the order of keys and 1.0 written as 1 leave alone."""
    content = [document[name] for name in _CONTENT if name in document]
    text = json.dumps(content, separators=(",", ":"), sort_keys=True)
    plain = re.sub(r"\.0(?=[,\]}])", "", text)
    return f"{zlib.crc32(plain.encode()):08x}"


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (RecursionError, ValueError) as error:
        raise ValueError(_why_not_json(data, error)) from None


def _why_not_json(data: bytes, error: Exception) -> str:
    if not data.removeprefix(b"\xef\xbb\xbf").strip():
        return "is empty"
    if data.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer; fetch the file with `git lfs pull`"
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        return "is compressed; unpack it first"
    if isinstance(error, UnicodeDecodeError):
        return f"{_FOREIGN}: byte {error.start:,} is not {error.encoding}"
    if not isinstance(error, json.JSONDecodeError):
        return f"{_FOREIGN}: it has too deep a nesting or too long a number"
    if not _HEADER.search(error.doc) and not error.doc.lstrip().startswith("{"):
        return f"{_FOREIGN}: it is not JSON"
    is_cut = error.msg.startswith("Unterminated") or _CUT_TOKEN.fullmatch(error.doc[error.pos :])
    if is_cut and not error.msg.startswith("Extra"):
        return f"is truncated: it ends after {len(data):,} bytes"
    return f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"


def _graph_in(document: Any, rehearse: Callable[[Graph], None]) -> Graph:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{_FOREIGN}: it has no "format": "{FORMAT}"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise Damage("should be a positive whole number", "version")
    if version > VERSION:
        raise ValueError(
            f"is in format version {version}, from a newer jpviz; this one reads up to version "
            f"{VERSION}. Upgrade jpviz to open it"
        )
    graph = decoded(migrated(document, version))
    check(graph)
    if "checksum" not in document:
        try:
            rehearse(graph)
        except Exception as error:  # An edit can break any of what JAX's primitives promise.
            cause = shorten(f"{type(error).__name__}: {error}", 80)
            raise Damage(f"was edited into a program that JAX cannot make ({cause})") from error
    elif document["checksum"] != _checksum(document):
        raise Damage(
            'has changed since it was saved; if that was on purpose, delete its "checksum" field'
        )
    return graph
