"""Any failure as one line, in the command's own words."""

import re
import sysconfig
import traceback
from pathlib import Path

from jpviz._format import printable, shorten

_LONGEST_CAUSE = 400
_AS_OPTIONS = (
    (r"a program from jpviz\.(run|profile)\(f\)\(\*args\)", r"--\1"),
    (r"a program from jpviz\.diff\(before, after\)", "jpviz diff"),
    (r"jpviz\.draw\(f, static_argnames=\.\.\.\)", "--static-argnames NAME"),
    (r"\b(expand|focus)=", r"--\1 "),
    (r"\b(color)_(by)=", r"--\1-\2 "),
    (r"\b(max)_(nodes)\b", r"--\1-\2"),
    (r"\b(static)_(argnums|argnames)\b(?!=)", r"--\1-\2"),
    (r": pass the function first and its arguments after.*", ""),
    (r'pass errors="show".*', "pass --errors show."),
    (r"\b(device|keep|tolerance|trace)=", r"--\1 "),
    (r"with jpviz\.run\(f\)\(\*args\)", "with --run"),
    (r"pass compiled=True", "pass --compiled"),
    (r"^(depth|runs)\b", r"--\1"),
)


class Mistake(ValueError):
    """An error in the command line."""


def with_options(message: str) -> str:
    """A message of the library, with the command's options in place of keyword arguments."""
    for pattern, option in _AS_OPTIONS:
        message = re.sub(pattern, option, message)
    return message


def one_line(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = Path(__file__).parents[1]
    installed = [
        str(ours),
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    ]
    places = [
        (Path(frame.filename).name, frame.lineno)
        for frame in frames
        if not frame.filename.startswith("<")
        and not any(map(Path(frame.filename).is_relative_to, installed))
    ]
    cause = " ".join(str(error).strip().split("\n\n")[0].split("\nThe error occurred")[0].split())
    if isinstance(error, SyntaxError) and error.filename:
        places, cause = [(Path(error.filename).name, error.lineno)], error.msg
    is_ours = not places and Path(frames[-1].filename).is_relative_to(ours)
    if is_ours and isinstance(error, ValueError | TypeError | OSError | RuntimeError):
        return printable(cause if isinstance(error, Mistake) else with_options(cause))
    where = [f"{file}:{line}" for file, line in places[-1:]]
    said = ": ".join(filter(None, (*where, type(error).__name__, shorten(cause, _LONGEST_CAUSE))))
    notes = [note for note in getattr(error, "__notes__", ()) if note.startswith("jpviz:")]
    advice = [with_options(note.removeprefix("jpviz: ")) for note in notes]
    advice.sort(key=lambda note: "--errors" in note)  # The general advice comes last.
    if advice and said[-1].isalnum():
        said += "."
    return printable(" ".join([said, *advice, "(--traceback shows more)"]))
