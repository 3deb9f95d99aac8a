"""The statement and the expression at a position in a function's source, each as one line."""

import ast
import re
import warnings
from collections.abc import Sequence
from types import CodeType
from typing import NamedTuple

_LONGEST_TEXT = 500
_CLOSING_LINES = 8
"""How far past its last instruction a function's brackets are looked for."""
_STRING = r"""(?P<quote>'''|\"\"\"|'|")(?:\\.|(?!(?P=quote)).)*(?P=quote)"""
_TOKEN = re.compile(
    rf"(?P<string>{_STRING})|(?P<gap>[ \t]*(?:(?:#[^\n]*|\\)?\r?\n\s*)+|[ \t]*#.*)|\w+|.", re.S
)


class Span(NamedTuple):
    """A range of source text. Lines count from 1; columns count UTF-8 bytes."""

    line: int
    column: int
    last_line: int
    last_column: int

    def holds(self, other: "Span") -> bool:
        return self[:2] <= other[:2] and other[2:] <= self[2:]


def span_of(node: ast.stmt | ast.expr) -> Span:
    return Span(node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)


def text_at(lines: Sequence[str], span: Span) -> str:
    encoded = [line.encode(errors="replace") for line in lines[span.line - 1 : span.last_line]]
    if len(encoded) != span.last_line - span.line + 1 or not encoded:
        return ""
    encoded[-1] = encoded[-1][: span.last_column]
    return one_line(b"".join(encoded)[span.column :].decode(errors="replace"))[:_LONGEST_TEXT]


def one_line(source: str) -> str:
    """The source without comments, line breaks, or the comma that ends a broken list."""
    if "\n" not in source and "#" not in source:
        return source.strip()
    words: list[str] = []
    # For each open bracket, how many more commas it can hold and still be a one-item tuple.
    one_tuples: list[int] = []
    broken = False
    for token in _TOKEN.finditer(source.strip()):
        word, last = token[0], words[-1] if words else "("
        if token["gap"] is not None:
            broken = True
            continue
        if word in ")]}" and one_tuples:
            if one_tuples.pop() != 0 and broken and last == ",":
                words.pop()
        elif broken and last not in "([{" and word != ".":
            words.append(" ")
        if word in "([{":
            is_call = not broken and re.match(r"\w|[)\]]", last)
            one_tuples.append(1 if word == "(" and not is_call else -1)
        elif word == "," and one_tuples:
            one_tuples[-1] -= 1
        words.append(" ".join(word.split()) if "\n" in word else word)
        broken = False
    return "".join(words)


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python said them when it ran the file.
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def parse_function(lines: Sequence[str], code: CodeType, last: int) -> ast.Module | None:
    """The tree of one `def` whose instructions end on line `last`, with its file's positions."""
    first = code.co_firstlineno
    if first > len(lines):
        return None
    head = "\n" * (first - 1)
    if lines[first - 1][:1].isspace():
        head = "if 1:" + head
    trees = (
        parse(head + "".join(lines[first - 1 : last + extra])) for extra in range(_CLOSING_LINES)
    )
    return next(filter(None, trees), None)


def statement_at(tree: ast.AST, span: Span) -> ast.stmt | None:
    """The innermost statement around a position."""
    found = None
    pending = [tree]
    while pending:
        for node in ast.iter_child_nodes(pending.pop()):
            if isinstance(node, ast.ExceptHandler | ast.match_case):
                pending.append(node)
            elif isinstance(node, ast.stmt) and _extent(node).holds(span):
                found, pending = node, [node]
                break
    return found


def _extent(statement: ast.stmt) -> Span:
    decorators = getattr(statement, "decorator_list", None)
    span = span_of(statement)
    return span._replace(line=decorators[0].lineno, column=0) if decorators else span


def statement_text(lines: Sequence[str], statement: ast.stmt) -> str:
    """A statement as one line; of a compound statement, only the header."""
    span = span_of(statement)
    if isinstance(statement, ast.Match):
        return f"match {text_at(lines, span_of(statement.subject))}:"
    if body := getattr(statement, "body", None):
        line, column, _, _ = _extent(body[0])
        span = span._replace(last_line=line, last_column=column)
    return text_at(lines, span)


def lambda_at(tree: ast.AST, span: Span) -> ast.Lambda | None:
    """The innermost lambda whose body is around a position."""
    nodes = ast.walk(statement_at(tree, span) or tree)
    around = [n for n in nodes if isinstance(n, ast.Lambda) and span_of(n.body).holds(span)]
    return around[-1] if around else None
