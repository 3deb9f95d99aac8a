"""The way that a NaN or Inf took from where it was made to a result."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._ir import Graph, Op, Path, call_stack, ops_along
from jpviz._jax.run.origins import SERIALS
from jpviz._jax.run.record import Birth, Key, Record


class Trail(NamedTuple):
    paths: list[Path]
    """The operations that handed it on, in order. It is one short way, of perhaps many."""
    output: int
    escape: Path | None
    """The first of them in the backward pass, if it has no way to a result but through that."""
    mask: Path | None
    """The `where` that keeps the forward pass clean."""


class _Spread(NamedTuple):
    came_by: dict[Key, tuple[Key, Path | None] | None]
    """Each value reached, nearest first, with the value and the operation before it."""
    selects: list[Path]
    """Each `where` that discarded it."""


def body_at(graph: Graph, prefix: Path) -> int:
    """The body of the region with this path."""
    if not prefix:
        return len(graph.bodies) - 1
    return ops_along(graph, prefix[:-1])[-1][2].regions[prefix[-1]].body


def phase_at(graph: Graph, path: Path) -> str:
    return next((op.phase for _, _, op in reversed(ops_along(graph, path)) if op.phase), "")


class Follower:
    def __init__(self, graph: Graph, record: Record) -> None:
        self._graph, self._record = graph, record
        self._users: dict[int, dict[int, list[tuple[int, int]]]] = {}

    def trail(self, birth: Birth, number: int, outputs: Sequence[int]) -> Trail:
        """To one of `outputs`; if it can, through the forward pass alone, as to a loss."""
        ends: dict[Key, int] = {
            ((), self._graph.root.outputs[output]): output for output in reversed(outputs)
        }
        for forward_only in (True, False):
            came_by = self._spread([birth.key], number, forward_only).came_by
            if key := next((key for key in came_by if key in ends), None):
                break
        else:
            return Trail([], outputs[0], None, None)
        output, paths = ends[key], []
        while (link := came_by[key]) is not None:
            key, path = link
            paths += [] if path is None else [path]
        paths.reverse()
        whole = [birth.path, *paths] if birth.path else paths
        escape = next((p for p in whole if phase_at(self._graph, p) == "backward"), None)
        mask = self._mask(birth) if escape else None
        return Trail(paths, output, escape, mask)

    def _mask(self, birth: Birth) -> Path | None:
        """Follow the input, or what the same source call made going forward: the birth may be in
        its derivative, or in a checkpoint's second run. It is masked if the last to see it is a
        `where`."""
        graph = self._graph

        def calls(path: Path) -> list[tuple[str, int, str]]:
            return [(f.file, f.line, f.callee) for f in call_stack(graph, path)]

        starts, wanted = [birth.key], []
        if birth.path:
            wanted = calls(birth.path)
            starts = [
                key
                for key, maker in self._record.makers.items()
                if maker and phase_at(graph, maker) == "forward" and calls(maker) == wanted
            ]
        came_by, selects = self._spread(starts, SERIALS - 1, True)
        last = max((link[1] for link in came_by.values() if link and link[1]), default=())
        # A `where` inside the call, as in jnp.std, is not the user's. Only source text tells the
        # calls of one line apart.
        if wanted and wanted[0][0] in graph.sources:
            selects = [select for select in selects if calls(select) != wanted]
        return max((select for select in selects if select > last), default=None)

    def _spread(self, starts: Sequence[Key], number: int, forward_only: bool) -> _Spread:
        """Breadth first, through values that held something as early as birth `number`."""
        came_by, selects = spread = _Spread(dict.fromkeys(starts), [])
        waiting = deque(starts)
        while waiting:
            key = waiting.popleft()
            for following, path, op in self._onward(key):
                if forward_only and path and phase_at(self._graph, path) not in ("", "forward"):
                    continue
                is_ref = op is not None and bool(op.ref_accesses() or op.primitive == "new_ref")
                if is_ref or self._may_hold(following, number):
                    if following not in came_by:
                        came_by[following] = key, path
                        waiting.append(following)
                elif path is not None and op is not None and op.primitive == "select_n":
                    selects.append(path)
        return spread

    def _may_hold(self, key: Key, number: int) -> bool:
        value = self._graph.bodies[body_at(self._graph, key[0])].values[key[1]]
        return value.type.kind == "ref" or self._record.earliest.get(key, SERIALS) <= number

    def _users_in(self, number: int) -> dict[int, list[tuple[int, int]]]:
        if number not in self._users:
            users = self._users[number] = {}
            for at, op in enumerate(self._graph.bodies[number].ops):
                for slot, value in enumerate(op.operands):
                    users.setdefault(value, []).append((at, slot))
        return self._users[number]

    def _onward(self, key: Key) -> Iterator[tuple[Key, Path | None, Op | None]]:
        """Each value one step on, with the operation passed through; None at a border."""
        (prefix, value), bodies = key, self._graph.bodies
        number = body_at(self._graph, prefix)
        for at, slot in self._users_in(number).get(value, ()):
            op, path = bodies[number].ops[at], (*prefix, at)
            if op.form in ("", "kernel", "opaque"):
                written = [ref for verb, ref in op.ref_accesses() if verb == "write"]
                yield from (((prefix, result), path, op) for result in (*op.results, *written))
                continue
            for which, region in enumerate(op.regions):
                carries = [port.slot for port in region.inputs if port.role == "carry"]
                if slot in carries:  # A loop may make no trip.
                    yield (prefix, op.results[carries.index(slot)]), None, None
                for inside, port in zip(bodies[region.body].inputs, region.inputs):
                    if port.slot == slot:
                        yield ((*path, which), inside), None, None
        if not prefix:
            return
        owner = ops_along(self._graph, prefix[:-1])[-1][2]
        region, body = owner.regions[prefix[-1]], bodies[number]
        carried = [v for v, port in zip(body.inputs, region.inputs) if port.role == "carry"]
        for inside, port in zip(body.outputs, region.outputs):
            if inside == value and port.slot is not None:
                yield (prefix[:-2], owner.results[port.slot]), None, None
                if port.role == "carry":
                    yield (prefix, carried[port.slot]), None, None
        if body.values[value].type.kind == "ref":  # What is written to it is seen outside.
            for inside, port in zip(body.inputs, region.inputs):
                if inside == value and port.slot is not None:
                    yield (prefix[:-2], owner.operands[port.slot]), None, None
