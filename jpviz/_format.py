"""Numbers and users' text as people read them."""

import re

_CONTROL = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
FOLDERS = re.compile(
    r"""
    (?: (?: (?<![\w.~)\]}>/\\…*]) | (?<=://) | (?<=\\[nt]) | (?<=-[A-Z]) ) /(?=[\w.~$@])
      | (?<![A-Za-z0-9]) [A-Za-z]: (?:\\+|/(?!/))
      | (?<![\w\\]) \\{2,4} [\w.$-]{2,} \\+ )
    (?: (?:home|Users) [\\/]+ [^\\/\s'"]+ (?![^\n'"]*[\\/])    # A user's name is not a file's.
      | (?: [^\\/\n'"]* [^\\/\s'"] [\\/]+ )* )
    """,
    re.VERBOSE,
)
"""The folders of an absolute path, POSIX or Windows, wherever it starts in a text."""


def printable(text: str) -> str:
    """One line with no character that a terminal, XML or Graphviz would act on."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def ordinal(number: int) -> str:
    last = 0 if 10 < number % 100 < 14 else number % 10
    return f"{number:,}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(last, 'th') }"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def _scaled(amount: float, base: int, units: tuple[str, ...]) -> tuple[float, str]:
    for unit in units[:-1]:
        if abs(amount) < base:
            return amount, unit
        amount /= base
    return amount, units[-1]


def size(count: float | None) -> str:
    """Bytes, as `512 B` or `2.6 MiB`."""
    if count is None:
        return "unknown"
    amount, unit = _scaled(count, 1024, ("B", "KiB", "MiB", "GiB", "TiB", "PiB"))
    return f"{amount:.0f} B" if unit == "B" else f"{amount:.1f} {unit}"


def quantity(amount: float, unit: str) -> str:
    """An amount of `B` (bytes), `s` (seconds) or any unit that takes SI prefixes."""
    if unit == "B":
        return size(amount)
    if unit == "s":
        scaled, name = _scaled(amount * 1e9, 1000, ("ns", "µs", "ms", "s"))
    else:
        scaled, prefix = _scaled(amount, 1000, ("", "k", "M", "G", "T", "P", "E"))
        name = prefix + unit
    return f"{scaled:.0f} {name}".strip() if abs(scaled) >= 100 else f"{scaled:.3g} {name}".strip()
