"""When each temporary array of a computation is alive. Time is the index of a kernel.

Inputs and outputs lie in the caller's memory. An output may take the place of an input: that of a
donated argument, or of a loop's carry.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

from jpviz._analysis.memory.dataflow import Array, Computation, Step
from jpviz._analysis.memory.fusion import fuse
from jpviz._analysis.memory.schedule import scheduled


class Inner(NamedTuple):
    """The region of an operation that needs the most memory."""

    region: int
    buffers: "Buffers"
    copies: int


class Buffers:
    def __init__(self, computation: Computation, aliases: Mapping[int, int]) -> None:
        """`aliases` has, by position, the input whose place each output takes."""
        fuse(computation)
        self.outputs, self.barriers = computation.outputs, computation.barriers
        self._replaced = {
            array: computation.inputs[aliases[at]]
            for at, array in self.outputs.items()
            if at in aliases
        }
        self._returned = {a for at, a in self.outputs.items() if a.maker or at in aliases}
        """An input that is returned elsewhere has been copied there."""
        self.steps = scheduled(computation, self._replaced)
        self.written = {array: at for at, step in enumerate(self.steps) for array in step.results}
        self._last = self.written | {
            array: at for at, step in enumerate(self.steps) for array in step.operands
        }
        self._homes = {array: array for array in self._replaced.values()}
        """For each array that lies in the memory of a replaced input, that input."""
        self.overwritten: dict[Array, Array] = {}
        """For each result that is written in place, the operand that was there."""
        for at, step in enumerate(self.steps):
            self._overwrite(at, step)
        self.lifetimes = self._lifetimes()
        self.inner: dict[int, Inner] = {}
        self.levels: list[int] = []
        """The temporary bytes at each time, with those of the kernel's bodies."""

    def settle(self, inner: dict[int, Inner]) -> None:
        """Add up the levels, once those of the bodies are known."""
        changes = [0] * (len(self.steps) + 1)
        for array, (first, last) in self.lifetimes.items():
            changes[first] += array.nbytes
            changes[last + 1] -= array.nbytes
        self.inner, self.levels = inner, list(itertools.accumulate(changes[:-1]))
        for at, (_, buffers, copies) in inner.items():
            self.levels[at] += copies * buffers.peak

    @property
    def peak(self) -> int:
        return max(self.levels, default=0)

    def alive(self, at: int) -> list[Array]:
        return [array for array, (first, last) in self.lifetimes.items() if first <= at <= last]

    def _overwrite(self, at: int, step: Step) -> None:
        for result in step.results:
            if step.kind in ("fusible", "call"):
                choices = [
                    array
                    for array in step.operands
                    if array.nbytes == result.nbytes and array not in step.shifted
                ]
                own = self._replaced.get(result)
                choices.sort(key=lambda array: self._homes.get(array) is not own)
            else:
                choices = [step.targets[result]] if result in step.targets else []
            old = next((array for array in choices if self._can_overwrite(array, at)), None)
            if old is not None:
                self._last[old] = at - 1
                self.overwritten[result] = old
                if old in self._homes:
                    self._homes[result] = self._homes[old]

    def _can_overwrite(self, array: Array, at: int) -> bool:
        is_ours = array.maker is not None or array in self._homes
        return is_ours and self._last.get(array) == at and array not in self._returned

    def _lifetimes(self) -> dict[Array, tuple[int, int]]:
        occupied_until = {home: self._last.get(array, -1) for array, home in self._homes.items()}
        lifetimes = {}
        for array, first in self.written.items():
            if array in self._homes:
                continue
            if array not in self._returned:
                lifetimes[array] = first, self._last[array]
            elif array in self._replaced and occupied_until[self._replaced[array]] >= first:
                # It is made while the input is still needed, and copied there afterwards.
                lifetimes[array] = first, occupied_until[self._replaced[array]]
        return lifetimes
