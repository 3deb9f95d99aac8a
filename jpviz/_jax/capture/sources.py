"""The table of frames, with the source text that they point into."""

import ast
import linecache
import re
import sys
from pathlib import PurePath
from types import CodeType

from jpviz._ir import Frame
from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import installed_path

_LONGEST_EXCERPT = 400
_LONGEST_LINE = 500


class Sources:
    def __init__(self, home_package: str) -> None:
        self._own_packages = ("", home_package)
        self.frames: list[Frame] = []
        self.excerpts: dict[str, dict[int, str]] = {}
        self._indices: dict[tuple[int | None, int, int], int] = {}
        self._by_call: dict[tuple[Call, int], int | None] = {}
        self._spots: dict[tuple[int, int], tuple[int, str]] = {}
        self._positions: dict[int, list[tuple[int | None, ...]]] = {}
        self._names: dict[str, str] = {}

    def is_library(self, package: str) -> bool:
        return package not in self._own_packages

    def frame_calling(self, call: Call, cut: int) -> int | None:
        """The frame from which `call` was made, with its callers up to depth `cut`."""
        pending = []
        while len(call.path) > cut and (call, cut) not in self._by_call:
            pending.append(call)
            call = call.path[-1]
        index = self._by_call.get((call, cut))
        for call in reversed(pending):
            caller = call.path[-1]
            if not caller.entry:
                key = (index, id(caller.code), call.offset)
                if key not in self._indices:
                    self._indices[key] = len(self.frames)
                    self.frames.append(self._frame(caller, call.offset, index))
                index = self._indices[key]
            self._by_call[call, cut] = index
        return index

    def callee_text(self, call: Call) -> str:
        """How the caller's source spells the function: `optimizer.update`."""
        caller = call.caller
        return "" if caller is None or caller.entry else self._spot(caller, call.offset)[1]

    def _frame(self, call: Call, offset: int, caller: int | None) -> Frame:
        line, callee = self._spot(call, offset)
        file = self._display_name(call.code.co_filename)
        return Frame(file, line, call.code.co_name, caller, self.is_library(call.package), callee)

    def _spot(self, call: Call, offset: int) -> tuple[int, str]:
        code = call.code
        spot = self._spots.get((id(code), offset))
        if spot is None:
            if id(code) not in self._positions:
                self._positions[id(code)] = list(code.co_positions())
                if not self.is_library(call.package):
                    lines = [last for _, last, _, _ in self._positions[id(code)] if last]
                    last = min(max(lines, default=0), code.co_firstlineno + _LONGEST_EXCERPT)
                    self._excerpt(code, code.co_firstlineno, last)
            first, last_line, start, stop = self._positions[id(code)][max(offset, 0) // 2]
            line = first or code.co_firstlineno
            self._excerpt(code, line, line)
            lines_of = [
                linecache.getline(code.co_filename, n) for n in range(line, (last_line or 0) + 1)
            ]
            spot = self._spots[id(code), offset] = (line, _callee(lines_of, start, stop))
        return spot

    def _excerpt(self, code: CodeType, first: int, last: int) -> None:
        for line in range(first, last + 1):
            if text := linecache.getline(code.co_filename, line):
                excerpt = self.excerpts.setdefault(self._display_name(code.co_filename), {})
                excerpt[line] = text.rstrip()[:_LONGEST_LINE]

    def _display_name(self, file: str) -> str:
        """As much of the path as tells the file from the others."""
        if file not in self._names:
            parts = [part for part in PurePath(file).parts if part != PurePath(file).anchor]
            tails = ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
            known = installed_path(file) or _cell_name(file)
            choices = [known] if known else tails
            taken = set(self._names.values())
            spare = f"{choices[0] if choices else 'source'} ({len(taken)})"
            self._names[file] = next((name for name in choices if name not in taken), spare)
        return self._names[file]


def _callee(lines: list[str], start: int | None, stop: int | None) -> str:
    if not lines or start is None or stop is None:
        return ""
    encoded = [line.encode(errors="replace") for line in lines]  # Columns count bytes.
    encoded[-1] = encoded[-1][:stop]
    text = b"".join(encoded)[start:].decode(errors="replace")
    if not re.match(r"[\w.]+\(", text) or "\\" in text:
        return ""
    try:
        expression = ast.parse(f"({text})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return ""
    name = ast.unparse(expression.func) if isinstance(expression, ast.Call) else ""
    return name if re.fullmatch(r"[\w.]+", name) else ""


def _cell_name(file: str) -> str:
    """`In[3]` for a notebook cell, whose file name is random."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    describe = getattr(getattr(shell, "compile", None), "format_code_name", None)
    described = describe(file) if describe else None
    return described[1] if described else ""
