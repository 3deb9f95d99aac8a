"""A pairing of the nodes of two bodies, and its correction after a greedy pass."""

from collections.abc import Iterable, Sequence

from jpviz._analysis.diff.dataflow import Dataflow

Pair = tuple[int, int]

_MOST_NEIGHBOURS = 32


class Matching:
    """A one-to-one pairing of the nodes of an old and a new body."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self.new_of = dict(pairs)
        self.old_of = {new: old for old, new in self.new_of.items()}

    def add(self, old: int, new: int) -> None:
        """Pair two nodes, in place of any pair that either was in."""
        if old in self.new_of:
            del self.old_of[self.new_of[old]]
        if new in self.old_of:
            del self.new_of[self.old_of[new]]
        self.new_of[old], self.old_of[new] = new, old

    def refine(
        self, old: Dataflow, new: Dataflow, olds: Sequence[int], news: Sequence[int]
    ) -> None:
        """Shift each pair to an unpaired twin where that leaves fewer wires crossed.

        Of two equal operations in a row, only a distant user may show which is the new one. `olds`
        and `news` are equal for the nodes that do equal work.
        """
        flipped = Matching()
        flipped.new_of, flipped.old_of = self.old_of, self.new_of
        self._shift_to_twins(old, new, news)
        flipped._shift_to_twins(new, old, olds)

    def _shift_to_twins(self, old: Dataflow, new: Dataflow, work: Sequence[int]) -> None:
        for spare in range(len(new.body.ops)):
            for twin in (*new.predecessors[spare], *new.successors[spare])[:_MOST_NEIGHBOURS]:
                if spare in self.old_of or twin not in self.old_of or work[twin] != work[spare]:
                    continue
                partner = self.old_of[twin]
                near = {twin, spare, *new.successors[twin], *new.successors[spare]}
                near.update(self.new_of[n] for n in old.successors[partner] if n in self.new_of)
                crossed = self._crossed(old, new, near)
                self.add(partner, spare)
                if self._crossed(old, new, near) >= crossed:
                    self.add(partner, twin)

    def _crossed(self, old: Dataflow, new: Dataflow, nodes: Iterable[int]) -> int:
        """How many operands of these nodes are paired, but not with each other."""
        return sum(
            was in self.new_of and now in self.old_of and self.new_of[was] != now
            for node in nodes
            if node in self.old_of
            for was, now in zip(old.predecessors[self.old_of[node]], new.predecessors[node])
        )
