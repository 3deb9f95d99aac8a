"""The table of frames, with the source text that they point into."""

import re
from pathlib import PurePath

from jpviz._ir import Frame
from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import FORWARD_METHODS, installed_path
from jpviz._jax.capture.listings import Listing, cell_name, is_timed

_LONGEST_EXCERPT = 400
_LONGEST_LINE = 500
_CALL = re.compile(r"([\w.]+)\((.*)\)")
_STRINGS = re.compile(r"""'[^']*'|"[^"]*\"""")


class Sources:
    def __init__(self, home_package: str) -> None:
        self._own_packages = ("", home_package)
        self.frames: list[Frame] = []
        self.excerpts: dict[str, dict[int, str]] = {}
        self.call_names: dict[object, str] = {}
        """The names of calls into JAX, by their place, which `titles` works out."""
        self._indices: dict[tuple[int | None, int, int], int] = {}
        self._by_call: dict[tuple[Call, int], int | None] = {}
        self._spots: dict[tuple[int, int], Frame] = {}
        self._listings: dict[int, Listing] = {}
        self._names: dict[object, str] = {}

    def is_library(self, package: str) -> bool:
        return package not in self._own_packages

    def frame_calling(self, call: Call, cut: int) -> int | None:
        """The frame from which `call` was made, with its callers up to depth `cut`."""
        path = call.path
        if len(path) <= cut:
            return None
        caller = path[-1]
        above = self._by_call.get((caller, cut), -1)
        if above == -1:
            above = self._frame_of_caller(caller, cut)
        if caller.entry:
            return above
        key = (above, id(caller.code), call.offset)
        index = self._indices.get(key)
        if index is None:
            index = self._indices[key] = len(self.frames)
            self.frames.append(self._spot(caller, call.offset)._replace(caller=above))
        return index

    def _frame_of_caller(self, caller: Call, cut: int) -> int | None:
        """A caller's frame, made without recursion, as a stack can be very deep."""
        pending = [caller]
        while len(caller.path) > cut and (caller.path[-1], cut) not in self._by_call:
            caller = caller.path[-1]
            pending.append(caller)
        for caller in reversed(pending):
            index = self._by_call[caller, cut] = self.frame_calling(caller, cut)
        return index

    def callee_text(self, call: Call) -> str:
        """How the caller's source spells the function: `optimizer.update`."""
        caller = call.caller
        if caller is None or caller.entry:
            return ""
        spot = self._spots.get((id(caller.code), call.offset)) or self._spot(caller, call.offset)
        return spot.callee

    def listing(self, call: Call) -> Listing:
        code = call.code
        listing = self._listings.get(id(code))
        if listing is None:
            library = self.is_library(call.package)
            listing = self._listings[id(code)] = Listing(code, library)
            if not library:
                last = min(listing.last_line, code.co_firstlineno + _LONGEST_EXCERPT)
                self._excerpt(listing, code.co_firstlineno, last)
        return listing

    def _spot(self, call: Call, offset: int) -> Frame:
        """The frame at one position, without its caller."""
        code = call.code
        frame = self._spots.get((id(code), offset))
        if frame is None:
            listing, library = self.listing(call), self.is_library(call.package)
            line, expression = listing.line(offset), listing.expression(offset)
            self._excerpt(listing, line, line)
            file = self._display_name(listing)
            frame = Frame(file, line, code.co_name, None, library, _callee(expression), line)
            if not library or code.co_name in FORWARD_METHODS:
                statement, text = listing.statement(offset)
                frame = frame._replace(statement=statement, text=text, expression=expression)
            self._spots[id(code), offset] = frame
        return frame

    def _excerpt(self, listing: Listing, first: int, last: int) -> None:
        if lines := listing.lines[first - 1 : last]:
            excerpt = self.excerpts.setdefault(self._display_name(listing), {})
            excerpt.update(enumerate((text.rstrip()[:_LONGEST_LINE] for text in lines), first))

    def _display_name(self, listing: Listing) -> str:
        """As much of the path as tells the file from the others."""
        file = listing.code.co_filename
        key = (file, *listing.lines) if is_timed(file) else file
        if key not in self._names:
            parts = [part for part in PurePath(file).parts if part != PurePath(file).anchor]
            tails = ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
            known = installed_path(file) or cell_name(file)
            choices = [known] if known else tails
            taken = set(self._names.values())
            spare = f"{choices[0] if choices else 'source'} ({len(taken)})"
            self._names[key] = next((name for name in choices if name not in taken), spare)
        return self._names[key]


def _callee(expression: str) -> str:
    """`f.g` for `f.g(x)`, but nothing for `f(x)(y)` or `f(x) + g(y)`."""
    call = _CALL.fullmatch(expression)
    if call is None:
        return ""
    depth = 0
    for bracket in re.findall(r"[()]", _STRINGS.sub("", call[2])):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            return ""
    return call[1]
