"""An accelerator's peak figures."""

from collections.abc import Mapping
from typing import NamedTuple


class Device(NamedTuple):
    """The figures of one chip."""

    name: str
    memory_bytes: int
    bytes_per_second: float
    """The bandwidth of its memory."""
    flops_per_second: Mapping[str, float]
    """By the element type of a product: `bf16`, `i8`, `f8`. `f32` is plain arithmetic, and `tf32`
    the rate of an `f32` product at the default precision."""
    link_bytes_per_second: float | None = None
    """What it can send to other chips, over all its links."""
    source: str = ""
    """Where the figures come from; empty for the user's own."""

    @property
    def is_gpu(self) -> bool:
        """Whether it is known to be one. Only GPUs have TF32."""
        return "tf32" in self.flops_per_second
