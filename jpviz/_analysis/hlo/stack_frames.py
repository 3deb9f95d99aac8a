"""The source lines that JAX wrote into a module's metadata."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from jpviz._analysis.hlo.text import Instruction

_LOCATION = re.compile(
    r"^(\d+) \{file_name_id=(\d+) function_name_id=(\d+) line=(\d+)", re.MULTILINE
)
_FRAME = re.compile(r"^(\d+) \{file_location_id=(\d+) parent_frame_id=(\d+)", re.MULTILINE)
_INLINE = re.compile(r'source_file="(.*?)" source_line=(\d+)')


class Location(NamedTuple):
    file: str
    """The file's name without its folders, which differ between machines."""
    line: int
    function: str
    """The function's name without its class. Empty if an older XLA does not say."""


def location(file: str, line: int | str, function: str = "") -> Location:
    return Location(re.split(r"[/\\]", file)[-1], int(line), function.rpartition(".")[2])


def stack_reader(text: str) -> Callable[[Instruction], tuple[Location, ...]]:
    """A function that gives the call stack of this module's instructions, innermost first."""
    files, functions = _names(text, "FileNames"), _names(text, "FunctionNames")
    locations = {
        at: location(files.get(file, ""), line, functions.get(function, ""))
        for at, file, function, line in _LOCATION.findall(text)
    }
    frames = {int(at): (where, int(parent)) for at, where, parent in _FRAME.findall(text)}
    # The first frame has no parent, and some versions of XLA print every parent's number plus one.
    shift = frames[1][1] if 1 in frames else 0

    @functools.cache
    def from_frame(at: int) -> tuple[Location, ...]:
        found = []
        while at in frames and frames[at][0] in locations:
            found.append(locations[frames[at][0]])
            at = min(frames[at][1] - shift, at - 1)
        return tuple(found)

    def stack(instruction: Instruction) -> tuple[Location, ...]:
        metadata = instruction.attributes.get("metadata", "")
        frame, inline = re.search(r"stack_frame_id=(\d+)", metadata), _INLINE.search(metadata)
        found = from_frame(int(frame[1])) if frame else ()
        return found or ((location(inline[1], inline[2]),) if inline else ())

    return stack


def _names(text: str, table: str) -> dict[str, str]:
    rows = re.search(rf'^{table}\n((?:\d+ ".*"\n)*)', text, re.MULTILINE)
    return dict(re.findall(r'(\d+) "(.*)"', rows[1])) if rows else {}
