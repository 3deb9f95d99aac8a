"""A name with a pytree path, taken apart."""

import re

_KEY = re.compile(r"""\[(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\]]*)\]|\.[^\[.]*|[^\[.]+""")


def keys_of(name: str) -> tuple[str, ...]:
    """`("params", "['dense']", ".weight")` for `params['dense'].weight`."""
    return tuple(_KEY.findall(name))
