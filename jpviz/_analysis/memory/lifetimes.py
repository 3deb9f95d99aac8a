"""When each buffer of a body is alive, and so how much memory each operation sees.

Time is the index of an operation. A buffer that a caller no longer needs is handed to the body,
which frees it after its last use, so wrapping code in `jax.jit` does not change the estimate.
"""

import itertools
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

from jpviz._analysis.liveness import Needs, solved
from jpviz._analysis.memory.buffers import Buffers
from jpviz._ir import Graph, Op, Region, primitives

_Question = tuple[Needs, frozenset[int]]
"""A use of a body, and the inputs whose buffers it owns."""


class Inner(NamedTuple):
    """The region of an operation that needs the most memory."""

    region: int
    profile: "Profile"
    copies: int

    @property
    def peak(self) -> int:
        return self.copies * self.profile.peak


@dataclass(eq=False, slots=True)
class Profile:
    needs: Needs
    first: dict[int, int]
    last: dict[int, int]
    """By buffer, for those that this body accounts for: the times between which it is alive."""
    inner: dict[int, Inner]
    levels: list[int]
    """The bytes alive at each time, less those that the operation's bodies account for."""
    peak: int = 0
    peak_at: int = 0
    """One past the last operation if the most is alive when the body returns."""

    def level(self, at: int) -> int:
        return self.levels[at] + (self.inner[at].peak if at in self.inner else 0)

    def alive(self, at: int) -> list[int]:
        return [buffer for buffer, first in self.first.items() if first <= at <= self.last[buffer]]


def profiles_of(graph: Graph, buffers: Buffers, root: Needs, donated: set[int]) -> list[Profile]:
    """Each after those of the bodies that it runs, so the function's own is last."""
    found = solved((root, frozenset(donated)), lambda q: _Timeline(graph, buffers, *q).profile())
    return list(found.values())


class _Timeline:
    def __init__(self, graph: Graph, buffers: Buffers, needs: Needs, owned: frozenset[int]) -> None:
        self._graph, self._buffers, self._needs = graph, buffers, needs
        self._body = body = graph.bodies[needs.body]
        self._homes = homes = buffers.homes[needs.body]
        self._first = dict.fromkeys(sorted(owned), 0)
        self._last = last = dict.fromkeys(owned, -1)
        for at in needs.ops:
            for value in needs.operands.get(at, body.ops[at].operands):
                last[homes[value]] = at
        last.update((homes[body.outputs[at]], len(body.ops)) for at in needs.outputs)

    def profile(self) -> Generator[_Question, Profile, Profile]:
        inner = {}
        for at in self._needs.ops:
            op = self._body.ops[at]
            if at in self._needs.inner and op.form != "kernel":  # A kernel works in on-chip memory.
                inner[at] = yield from self._run(at, op)
            else:
                self._compute(at, op)
        end, sizes = len(self._body.ops), self._buffers.sizes[self._needs.body]
        changes = [0] * (end + 2)
        for buffer, first in self._first.items():
            changes[first] += sizes[buffer]
            changes[self._last[buffer] + 1] -= sizes[buffer]
        levels = list(itertools.accumulate(changes))
        profile = Profile(self._needs, self._first, self._last, inner, levels)
        profile.peak_at = max([*self._needs.ops, end], key=profile.level)
        profile.peak = profile.level(profile.peak_at)
        return profile

    def _compute(self, at: int, op: Op) -> None:
        for result in op.results:
            is_made = op.primitive != "swap" or result in self._last
            if self._homes[result] == result and is_made:
                self._first[result] = at
                self._last.setdefault(result, at)
        if op.primitive in primitives.UPDATES and self._ends(self._homes[op.operands[0]], at):
            self._last[self._homes[op.operands[0]]] = at - 1

    def _ends(self, buffer: int, at: int) -> bool:
        return buffer in self._first and self._last[buffer] == at

    def _run(self, at: int, op: Op) -> Generator[_Question, Profile, Inner]:
        homes, copies = self._homes, self._buffers.copies(op)
        given = Counter(homes[value] for value in self._needs.operands[at])
        spare = {buffer for buffer, count in given.items() if count == 1 and self._ends(buffer, at)}
        choices = []
        handed: dict[int, set[int]] = {}
        for number, needs in self._needs.inner[at].items():
            owned = self._owned(op, op.regions[number], needs, spare)
            handed[number] = spare.intersection(owned.values())
            choices.append(Inner(number, (yield needs, frozenset(owned)), copies))
        chosen = max(reversed(choices), key=lambda choice: choice.peak)
        for buffer in handed[chosen.region]:
            self._last[buffer] = at - 1
        if op.form == "cond":  # What only another branch needs is freed once the choice is made.
            for buffer in spare:
                self._last[buffer] = at - 1
        stacked = {port.slot for port in op.regions[-1].outputs if port.role == "stack"}
        for slot, result in enumerate(op.results):
            if homes[result] == result and result in self._last:
                self._first[result] = at if slot in stacked else at + 1
        return chosen

    def _owned(self, op: Op, region: Region, needs: Needs, spare: set[int]) -> dict[int, int]:
        """The inputs that a body may free, each with the buffer that it comes from."""
        sizes, copies = self._buffers.sizes, self._buffers.copies(op)
        owned = {}
        for port, value in zip(region.inputs, self._graph.bodies[region.body].inputs):
            if port.slot is None or value not in needs.values:
                continue
            buffer = self._homes[op.operands[port.slot]]
            is_whole = sizes[region.body][value] * copies == sizes[self._needs.body][buffer]
            runs_once = op.form not in ("scan", "while")
            # A loop overwrites its carry, so it works on a copy if the caller needs the original.
            if port.role == "carry" or (runs_once and is_whole and buffer in spare):
                owned[value] = buffer
        return owned
