"""The key under which `jax.jit` caches a call: two calls with equal keys share one executable."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, Self

from jpviz._ir.types import Type


class Compared(str):
    """The text of a value, with a token that is equal exactly when JAX finds the values equal.

    Only the text is saved, so that a file is the same in every run.
    """

    token: Hashable

    @classmethod
    def of(cls, text: str, token: Hashable) -> Self:
        compared = cls(text)
        compared.token = token
        return compared


class KeyPart(NamedTuple):
    """One leaf, container or field of the key. A container comes before its members."""

    path: str
    """`x`, `params['w']`, `config.dropout`; for a setting its name, or none for all of them."""
    kind: Literal[
        "array", "static", "flag", "object", "container", "passing", "setting", "function"
    ]
    """A `flag` is a bool that may be static or traced, as the function is not jitted yet. The text
    of an `object` does not tell whether JAX finds it equal to another."""
    text: str = ""
    """The value as text. An array has none; a traced Python number has, but JAX ignores it."""
    type: Type | None = None
    """An array's type."""
    devices: str = ""
    """What an array is committed to; empty if it is uncommitted."""
