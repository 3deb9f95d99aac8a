"""A name with a pytree path, taken apart or matched against a pattern."""

import functools
import re
from collections.abc import Callable

_KEY = re.compile(r"""\[(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\]]*)\]|\.[^\[.]*|[^\[.]+""")


@functools.lru_cache(maxsize=4096)
def keys_of(name: str) -> tuple[str, ...]:
    """`("params", "['dense']", ".weight")` for `params['dense'].weight`."""
    return tuple(_KEY.findall(name))


def root_of(name: str) -> str:
    """`params` for `params['dense'].weight`."""
    first = _KEY.match(name)
    return first[0] if first else name


def name_matcher(pattern: str) -> Callable[[str], bool]:
    """`*` and `?` are wildcards. Brackets are plain text, as in the name `blocks[2]`."""
    expression = re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL)
    return lambda name: expression.fullmatch(name) is not None
