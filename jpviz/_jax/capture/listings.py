"""The source text behind a code object: the text that it was compiled from, or none."""

import ast
import contextlib
import dis
import functools
import linecache
import re
import sys
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any

from jpviz._jax.capture import statements
from jpviz._jax.capture.statements import Span

_NAME_LOADS = frozenset(dis.opmap[name] for name in ("LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF"))
_TIMED = re.compile(r"get_ipython\(\)\.run_(?:cell|line)_magic(\('time', .*\))$")
_NUMBER = re.compile(r"\d+\.?\d*(e-?\d+)?")


class Listing:
    """One code object with the lines of its file."""

    def __init__(self, code: CodeType, is_library: bool) -> None:
        self.code = code
        self.lines: Sequence[str] = (
            linecache.getlines(code.co_filename) if is_library else _lines_compiled_to(code)
        )
        self._is_library = is_library
        self._positions = list(code.co_positions())

    @functools.cached_property
    def last_line(self) -> int:
        return max((last for _, last, _, _ in self._positions if last), default=0)

    def line(self, offset: int) -> int:
        return self._positions[max(offset, 0) // 2][0] or self.code.co_firstlineno

    def span(self, offset: int) -> Span | None:
        line, last_line, column, last_column = self._positions[max(offset, 0) // 2]
        if line is None or last_line is None or column is None or last_column is None:
            return None
        return Span(line, column, last_line, last_column)

    def expression(self, offset: int) -> str:
        span = self.span(offset)
        return statements.text_at(self.lines, span) if span else ""

    def statement(self, offset: int) -> tuple[int, str]:
        """Its first line and its text. In a lambda, those of the lambda's body."""
        node = self.node(offset)
        if node is None:
            return self.line(offset), ""
        if isinstance(node, ast.stmt):
            return node.lineno, statements.statement_text(self.lines, node)
        return node.lineno, statements.text_at(self.lines, statements.span_of(node))

    def node(self, offset: int) -> ast.stmt | ast.expr | None:
        span, tree = self.span(offset), self._tree
        if span is None or tree is None:
            return None
        if self.code.co_name.startswith("<") and (function := statements.lambda_at(tree, span)):
            return function.body
        return statements.statement_at(tree, span)

    @functools.cached_property
    def _tree(self) -> ast.Module | None:
        if not self.code.co_name.startswith("<"):
            return statements.parse_function(self.lines, self.code, self.last_line)
        # A lambda or a comprehension can start anywhere in a statement.
        return None if self._is_library else _parse_file("".join(self.lines))


_parse_file = functools.lru_cache(maxsize=8)(statements.parse)
_earlier_lines: dict[str, Sequence[str]] = {}
"""Each edited file's last text but one: code that was not reloaded still comes from that."""


def _lines_compiled_to(code: CodeType) -> Sequence[str]:
    return next((lines for lines in _versions(code.co_filename) if _agrees(code, lines)), ())


def _versions(file: str) -> Iterator[Sequence[str]]:
    known = linecache.getlines(file)
    linecache.checkcache(file)
    current = linecache.getlines(file)
    if current != known:
        _earlier_lines[file] = known
    yield current
    yield _earlier_lines.get(file, ())
    if is_timed(file):
        yield from _timed_cells()


def is_timed(file: str) -> bool:
    return file.startswith("<timed ")


def _timed_cells() -> Iterator[Sequence[str]]:
    """The source of each `%%time` cell, read from the magic's call, which is all IPython keeps."""
    shell = _shell()
    for file in reversed(list(linecache.cache)) if shell else ():
        for line in linecache.getlines(file) if cell_name(file) else ():
            if call := _TIMED.search(line):
                with contextlib.suppress(SyntaxError, ValueError):  # It was written by hand.
                    *_, source = ast.literal_eval(call[1])
                    yield shell.transform_cell(source).splitlines(keepends=True)


def _agrees(code: CodeType, lines: Sequence[str]) -> bool:
    """Whether the names, numbers and operators of the bytecode stand at their places in the text.

    Import hooks such as pytest's add instructions, which borrow the place of a larger expression.
    """
    if code.co_firstlineno > len(lines):
        return False
    for instruction in dis.get_instructions(code):
        line, last_line, start, stop = instruction.positions or (None,) * 4
        if line is None or line != last_line or start is None or stop is None or start == stop:
            continue
        if line > len(lines):
            return False
        text = lines[line - 1].encode(errors="replace")[start:stop].decode(errors="replace")
        if not _is_spelled(instruction, text):
            return False
    return True


def _is_spelled(instruction: dis.Instruction, text: str) -> bool:
    value = instruction.argval
    if instruction.opcode in _NAME_LOADS:
        is_plain = value.isidentifier() and value.isascii() and "__" not in value
        return not is_plain or value in text or text.startswith(("assert", "@", "[", "{", "("))
    if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        return not value.isascii() or value.startswith("_") or value in text or "assert" in text
    if instruction.opname == "BINARY_OP":
        return instruction.argrepr[0] in text or "assert" in text
    if instruction.opname == "LOAD_CONST" and _NUMBER.fullmatch(text):
        return not isinstance(value, int | float) or float(text) == float(value)
    return True


def _shell() -> Any:
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def cell_name(file: str) -> str:
    """`In[3]` for a notebook cell, whose file name is random."""
    describe = getattr(getattr(_shell(), "compile", None), "format_code_name", None)
    described = describe(file) if describe else None
    return described[1] if described else ""
