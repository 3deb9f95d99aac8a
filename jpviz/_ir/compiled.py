"""What XLA made of the program. Types and bytes are those of one device.

Each place is a path (`3.0.12`); an empty one means that no operation is known to be the cause.
"""

from collections.abc import Mapping
from typing import NamedTuple

from jpviz._ir.types import Type


class XlaMemory(NamedTuple):
    """XLA's `memory_analysis()`."""

    argument_bytes: int
    output_bytes: int
    temp_bytes: int
    alias_bytes: int
    """Outputs that are written over donated arguments, and so are in both figures."""

    @property
    def total_bytes(self) -> int:
        return self.argument_bytes + self.output_bytes + self.temp_bytes - self.alias_bytes


class Transfer(NamedTuple):
    """One array in a collective that the compiler added."""

    number: int
    """The collective's number, from 1. XLA may combine several arrays' transfers into one."""
    kind: str
    """XLA's name: `all-reduce`, `all-gather`."""
    axes: tuple[str, ...]
    """Empty if its devices do not lie along the axes of a known mesh."""
    devices: int | None
    array: Type
    """What each device has afterwards."""
    sent_bytes: float | None
    """What each device sends, each time that it runs."""
    runs: int
    """How often it runs in one call. A loop of unknown length counts once."""
    place: str = ""
    widened_to: str = ""
    """The wider dtype in which the CPU's compiler sends it. The other fields ignore that."""
    arguments: tuple[int, ...] = ()
    """The inputs that the array is a cast, slice or elementwise function of, if it is no more."""

    @property
    def total_bytes(self) -> float:
        return (self.sent_bytes or 0) * self.runs


class Kernel(NamedTuple):
    """One instruction that XLA launches: a fusion, a library call or a collective."""

    name: str
    fractions: Mapping[str, float] = {}
    """By place, each operation's estimated part of the work. They sum to 1, or there are none."""
    is_inferred: bool = False
    """It came from no operation, so it is placed on the one that it feeds."""


class Buffer(NamedTuple):
    """An array that XLA writes to memory."""

    array: Type
    place: str = ""
    runs: int = 1
    """How often it is written in one call. A loop of unknown length counts once."""
    argument: int | None = None
    """For a copy: the position of the function's input that it copies, if it is one."""


class Compiled(NamedTuple):
    platform: str = "cpu"
    """`cpu`, `gpu` or `tpu`. Empty in a file of format version 1, which has only the memory."""
    devices: int = 1
    memory: XlaMemory | None = None
    transfers: tuple[Transfer, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    """The largest buffers, in descending order."""
    copies: tuple[Buffer, ...] = ()
    """The largest of the buffers that only copy another."""
    partitions: Mapping[str, int] = {}
    """By place, among how many devices XLA divides the operation's work, where that is known."""
