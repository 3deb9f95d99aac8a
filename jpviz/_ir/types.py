"""The type of a value."""

import functools
import math
from typing import Literal, NamedTuple


class Type(NamedTuple):
    dtype: str
    """JAX's short name: `f32`, `bf16`, `bool`, `key<fry>`."""
    shape: tuple[int | str, ...]
    """A symbolic dimension is its text."""
    itemsize: int
    weak: bool = False
    kind: Literal["array", "ref", "opaque"] = "array"
    """An opaque type, such as a token, has only its name, in `dtype`."""
    sharding: tuple[tuple[str, ...], ...] | None = None
    """The mesh axes that split each dimension, where that is known."""

    @property
    def is_integral(self) -> bool:
        return self.dtype.startswith(("i", "u", "bool"))

    @property
    def size(self) -> int | None:
        """The number of elements; None if a dimension is symbolic."""
        return _size(self.shape)

    @property
    def nbytes(self) -> int | None:
        size = self.size
        return None if size is None else size * self.itemsize

    def differing_fields(self, other: "Type") -> list[str]:
        """Which of `shape`, `dtype`, `weak` and `sharding` differ."""
        names = ("shape", "dtype", "weak", "sharding")
        return [name for name in names if getattr(self, name) != getattr(other, name)]

    @property
    def text(self) -> str:
        return _text(self)


# A program has few types, and asks about them tens of thousands of times.
@functools.lru_cache(maxsize=4096)
def _size(shape: tuple[int | str, ...]) -> int | None:
    known = [extent for extent in shape if isinstance(extent, int)]
    return math.prod(known) if len(known) == len(shape) else None


@functools.lru_cache(maxsize=4096)
def _text(type_: Type) -> str:
    if type_.kind == "opaque":
        return type_.dtype
    split = type_.sharding or [()] * len(type_.shape)
    extents = ",".join(
        f"{extent}@{'+'.join(axes)}" if axes else str(extent)
        for extent, axes in zip(type_.shape, split)
    )
    return f"{'Ref ' if type_.kind == 'ref' else ''}{type_.dtype}[{extents}]"
