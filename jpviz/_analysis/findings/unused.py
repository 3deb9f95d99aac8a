"""`unused`: an input, an update or costly work that reaches no output.

Transformations leave unused work behind: `grad` traces a loss that it then drops. Such work has a
needed counterpart on the same source position, or feeds work that has, and is not reported.
"""

import functools
import re
from collections.abc import Iterator

from jpviz._analysis.cost.measures import flops_measure
from jpviz._analysis.cost.tally import Tally, copies_of, trips_of
from jpviz._analysis.findings.survey import DERIVED_PHASES, Survey, spoken
from jpviz._analysis.liveness import needs_of, running_regions, uses_of
from jpviz._format import counted, quantity
from jpviz._ir import Finding, Op, primitives

_COSTLY = 2**15
_UPDATING_CALL = re.compile("^$|update|scatter|put|place|fill")
_WORK_REMEDY = "Use the result or delete the line. jax.jit drops unused work; without it, it runs."
_UPDATE_REMEDY = "JAX arrays never change in place, so assign the result: x = x.at[i].set(v)."
_INPUT_REMEDY = "Use it or stop passing it. If that is as meant, start its name with an underscore."


def unused(survey: Survey) -> Iterator[Finding]:
    search = _Search(survey)
    work = [finding for body in survey.needed for finding in search.work(body)]
    yield from search.inputs()
    yield from work


class _Search:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._graph = survey, survey.graph
        self._measure = flops_measure(survey.graph)
        self._body_flops: dict[int, int] = {}
        self._saw_leftovers = False

    @functools.cached_property
    def _needed_frames(self) -> set[int | None]:
        """With all their callers."""
        bodies, needed = self._graph.bodies, self._survey.needed
        found = {bodies[body].ops[at].frame for body in needed for at in needed[body]}
        for index in reversed(range(len(self._graph.frames))):
            if index in found:
                found.add(self._graph.frames[index].caller)
        return found | {None}

    @functools.cached_property
    def _has_gradient(self) -> bool:
        return any(op.phase for body in self._graph.bodies for op in body.ops)

    def _users_frame(self, op: Op) -> int | None:
        index = op.frame
        while index is not None and self._graph.frames[index].library:
            index = self._graph.frames[index].caller
        return index

    def work(self, number: int) -> Iterator[Finding]:
        body, needed = self._graph.bodies[number], self._survey.needed[number]
        if len(needed) == len(body.ops):
            return
        leftovers: set[int] = set()
        ends: dict[int, int] = {}
        """For each value that feeds unused work, the last operation of that work."""
        chains: dict[int, list[int]] = {}
        for at in sorted(set(range(len(body.ops))).difference(needed), reverse=True):
            op = body.ops[at]
            end = next((ends[value] for value in op.results if value in ends), at)
            is_scalar = all(not body.values[value].type.shape for value in op.results)
            if (
                not leftovers.isdisjoint(op.results)
                or self._users_frame(op) in self._needed_frames
                or (end == at and is_scalar and self._has_gradient)
            ):
                leftovers.update(op.operands)
                self._saw_leftovers = True
            else:
                ends.update(dict.fromkeys(op.operands, end))
                chains.setdefault(end, []).append(at)
        for end, chain in reversed(chains.items()):
            costs = {at: self._flops(number, body.ops[at]) for at in chain}
            if self._is_update(body.ops[end]):  # A mistake however little it costs.
                array = spoken(body.values[body.ops[end].operands[0]])
                message = f"An update of {array} reaches no output."
                path = self._survey.routes.path(number, end)
                yield self._survey.finding("unused", message, _UPDATE_REMEDY, path)
            elif (total := sum(costs.values())) >= _COSTLY:
                result = spoken(body.values[body.ops[end].results[0]])
                message = f"{quantity(total, 'FLOP')} go into {result}, which reaches no output."
                path = self._survey.routes.path(number, max(costs, key=costs.__getitem__))
                yield self._survey.finding("unused", message, _WORK_REMEDY, path)

    def _is_update(self, op: Op) -> bool:
        """Whether the user's own line writes to part of an array."""
        if op.frame is None or op.primitive not in primitives.UPDATES or op.phase in DERIVED_PHASES:
            return False
        frame = self._graph.frames[op.frame]
        # `x.at[i].set(v)` has no plain callee; `segment_sum` scatters into an array of its own.
        return not frame.library and _UPDATING_CALL.search(frame.callee) is not None

    def _flops(self, body: int, op: Op) -> int:
        inside = [region.body for _, region in running_regions(op)]
        if not inside:
            return self._measure(body, op) or 0
        for inner in set(inside).difference(self._body_flops):
            tally = Tally(self._graph, uses_of(needs_of(self._graph, inner)), self._measure)
            self._body_flops[inner] = tally.total.amount
        runs = (trips_of(op) or 0) * (copies_of(op) or 0)
        return runs * max(self._body_flops[inner] for inner in inside)

    def inputs(self) -> Iterator[Finding]:
        root, leaves = self._graph.root, self._graph.inputs
        needed = self._survey.uses[0].values
        idle = [at for at, value in enumerate(root.inputs) if value not in needed]
        if not idle:
            return
        touched = self._touched() if self._saw_leftovers or self._has_gradient else set()
        templates = self._templates()
        used = {leaf.keys[:1] for leaf, value in zip(leaves, root.inputs) if value in needed}
        arguments: dict[tuple[str, ...], list[int]] = {}
        for at in idle:
            leaf, type_ = leaves[at], root.values[root.inputs[at]].type
            # Counters, keys, flags and placeholders ride along in a state, often unread.
            is_weight = type_.size != 1 and type_.dtype.startswith(("f", "bf", "c"))
            if leaf.held or leaf.name.startswith("_") or type_.size == 0:
                continue
            if root.inputs[at] in touched or type_.shape in templates:
                continue
            if is_weight or leaf.keys[:1] not in used:
                arguments.setdefault(leaf.keys[:1], []).append(at)
        for first, *others in arguments.values():
            name = f"{leaves[first].name} ({root.values[root.inputs[first]].type.text})"
            more = f", nor do {counted(len(others), 'more array')} of {leaves[first].keys[0]}"
            message = f"The input {name} reaches no output{more if others else ''}."
            yield Finding("unused", message, self._definition(), _INPUT_REMEDY, f"in{first}")

    def _touched(self) -> set[int]:
        """The function's values that any operation reads, needed or not."""
        touched: list[set[int]] = []
        for body in self._graph.bodies:
            values = set(body.outputs)
            for op in body.ops:
                if op.form != "call":
                    values.update(op.operands)
                    continue
                inner = op.regions[0].body
                pairs = zip(op.operands, self._graph.bodies[inner].inputs)
                values.update(outside for outside, inside in pairs if inside in touched[inner])
            touched.append(values)
        return touched[-1]

    def _templates(self) -> set[object]:
        """The shapes given to `zeros_like` and its kin, which need no more of an input."""
        frames = {at for at, frame in enumerate(self._graph.frames) if "_like" in frame.callee}
        return {
            body.values[value].type.shape
            for body in (self._graph.bodies if frames else ())
            for op in body.ops
            if op.frame in frames
            for value in op.results
        }

    def _definition(self) -> str:
        """The line of the function's `def`, which has its parameters."""
        graph = self._graph
        indices = (op.frame for body in reversed(graph.bodies) for op in body.ops)
        index = next((index for index in indices if index is not None), None)
        if index is None:
            return ""
        frame = graph.frames[index]
        while frame.caller is not None:
            frame = graph.frames[frame.caller]
        lines, line = graph.sources.get(frame.file, {}), frame.line
        header = re.compile(rf"\s*def {re.escape(frame.function)}\b")
        while line in lines and not header.match(lines[line]):
            line -= 1
        return f"{frame.file}:{line if line in lines else frame.line}"
