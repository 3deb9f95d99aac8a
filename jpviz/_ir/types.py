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
        if self.kind == "opaque":
            return self.dtype
        split = self.sharding or [()] * len(self.shape)
        extents = ",".join(
            f"{extent}@{'+'.join(axes)}" if axes else str(extent)
            for extent, axes in zip(self.shape, split)
        )
        return f"{'Ref ' if self.kind == 'ref' else ''}{self.dtype}[{extents}]"


@functools.lru_cache(maxsize=4096)
def _size(shape: tuple[int | str, ...]) -> int | None:
    known = [extent for extent in shape if isinstance(extent, int)]
    return math.prod(known) if len(known) == len(shape) else None
