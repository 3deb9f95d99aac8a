"""The source lines that JAX wrote into a module's metadata."""

import functools
import re
from collections.abc import Callable

from jpviz._analysis.hlo.text import Instruction

SourceLine = tuple[str, int]
"""A file's name without its folders, which differ between machines, and a line number."""

_FILE_NAMES = re.compile(r'^FileNames\n((?:\d+ ".*"\n)*)', re.MULTILINE)
_LOCATION = re.compile(r"^(\d+) \{file_name_id=(\d+) .*?\bline=(\d+)", re.MULTILINE)
_FRAME = re.compile(r"^(\d+) \{file_location_id=(\d+) parent_frame_id=(\d+)", re.MULTILINE)
_INLINE = re.compile(r'source_file="(.*?)" source_line=(\d+)')


def source_line(file: str, line: int | str) -> SourceLine:
    return re.split(r"[/\\]", file)[-1], int(line)


def stack_reader(text: str) -> Callable[[Instruction], tuple[SourceLine, ...]]:
    """From an instruction of the module with this text to its call stack, innermost first."""
    files = dict(re.findall(r'(\d+) "(.*)"', "".join(_FILE_NAMES.findall(text))))
    locations = {at: source_line(files.get(file, ""), n) for at, file, n in _LOCATION.findall(text)}
    frames = {int(at): (location, int(parent)) for at, location, parent in _FRAME.findall(text)}
    # The first frame has no parent, and some versions of XLA print every parent's number plus one.
    shift = frames[1][1] if 1 in frames else 0

    @functools.cache
    def from_frame(at: int) -> tuple[SourceLine, ...]:
        lines = []
        while at in frames and frames[at][0] in locations:
            lines.append(locations[frames[at][0]])
            at = min(frames[at][1] - shift, at - 1)
        return tuple(lines)

    def stack(instruction: Instruction) -> tuple[SourceLine, ...]:
        metadata = instruction.attributes.get("metadata", "")
        frame, inline = re.search(r"stack_frame_id=(\d+)", metadata), _INLINE.search(metadata)
        lines = from_frame(int(frame[1])) if frame else ()
        return lines or ((source_line(*inline.groups()),) if inline else ())

    return stack
