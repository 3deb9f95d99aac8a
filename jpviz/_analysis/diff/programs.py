"""Comparing two whole programs."""

from collections.abc import Iterator

from jpviz._analysis.cost import are_flops_partial, total_flops
from jpviz._analysis.diff.bodies import BodyDiff, BodyPair, compare
from jpviz._analysis.diff.cache_keys import compare_calls, is_one_function
from jpviz._analysis.diff.leaves import inputs_of, leaf_differences, outputs_of, paired_leaves
from jpviz._analysis.diff.matching import Pair
from jpviz._analysis.diff.placing import placed_changes
from jpviz._analysis.memory import peak_bytes
from jpviz._ir import Graph, Param, Path
from jpviz._ir.comparison import Comparison, Figures
from jpviz._ir.primitives import JITS


class Pairing:
    """Which operations, inputs and outputs of two programs belong together."""

    def __init__(self, before: Graph, after: Graph) -> None:
        self._before, self._after = before, after
        (old, self._old_path), (new, self._new_path) = _entry(before, after), _entry(after, before)
        self._inputs = inputs_of(before), inputs_of(after)
        self._outputs = outputs_of(before), outputs_of(after)
        entries = BodyPair(old, new, paired_leaves(*self._inputs), paired_leaves(*self._outputs))
        self._bodies = compare(before, after, entries)

    @property
    def outputs(self) -> list[Pair]:
        return self._bodies[-1].outputs

    def paths(self) -> Iterator[tuple[Path, Path]]:
        """Each pair of operations, with calls unfolded, in the order that the new ones finish."""
        pending = [_steps(self._bodies[-1], self._old_path, self._new_path)]
        while pending:
            inner, old, new = next(pending[-1], (None, (), ()))
            if inner is not None:
                pending.append(_steps(inner, old, new))
            elif new:
                yield old, new
            else:
                pending.pop()

    def comparison(self) -> Comparison:
        before, after, whole = self._before, self._after, self._bodies[-1]
        returned = [
            difference._replace(name=after.outputs[at].name, place=f"out{at}")
            for at, difference in whole.output_edits.items()
        ]
        cache_key, uncompared = compare_calls(before, after)
        changes = placed_changes(self._bodies, self._old_path, self._new_path)
        is_one = is_one_function(before, after)
        if changes or returned or not is_one:  # That it is another function goes without saying.
            cache_key = tuple(d for d in cache_key if d.aspect != "function")
        is_rewrapped = self._old_path != self._new_path
        return Comparison(
            before=_figures(before),
            after=_figures(after),
            changes=changes,
            inputs=tuple(leaf_differences(*self._inputs, whole.inputs, "in")),
            outputs=(*returned, *leaf_differences(*self._outputs, whole.outputs, "out")),
            cache_key=cache_key,
            uncompared=uncompared,
            unread_constants=max(_unread_constants(before), _unread_constants(after)),
            is_one_function=is_one,
            jit=("added" if self._new_path else "removed") if is_rewrapped else "",
        )


def _steps(diff: BodyDiff, old: Path, new: Path) -> Iterator[tuple[BodyDiff | None, Path, Path]]:
    """The paired operations of one body, each after the bodies that it owns."""
    inner = {(one.new_op, one.region): one.diff for one in diff.inner}
    for at, op in enumerate(diff.new.body.ops):
        if (partner := diff.matching.old_of.get(at)) is not None:
            for region in range(len(op.regions)):
                if (at, region) in inner:
                    yield inner[at, region], (*old, partner, region), (*new, at, region)
            yield None, (*old, partner), (*new, at)


def _figures(graph: Graph) -> Figures:
    flops = None if are_flops_partial(graph) else total_flops(graph)
    figures = Figures(flops, peak_bytes(graph))
    if graph.compiled is None or (memory := graph.compiled.memory) is None:
        return figures
    return figures._replace(xla_bytes=memory.total_bytes, xla_temp_bytes=memory.temp_bytes)


def _unread_constants(graph: Graph) -> int:
    return sum(not body.values[at].content for body in graph.bodies for at in body.consts)


def _entry(graph: Graph, other: Graph) -> tuple[int, Path]:
    """The body to begin at, and its path. Against a plain `f`, that is the inside of `jit(f)`."""
    name = _jitted_whole(graph)
    if name is None or _jitted_whole(other) is not None:
        return len(graph.bodies) - 1, ()
    if any(op.primitive in JITS and op.param("name") == name for op in other.root.ops):
        return len(graph.bodies) - 1, ()
    return graph.root.ops[0].regions[0].body, (0, 0)


def _jitted_whole(graph: Graph) -> Param:
    """The name of the jitted function that is the whole program, if there is one."""
    root = graph.root
    if len(root.ops) != 1 or root.ops[0].primitive not in JITS or root.ops[0].form != "call":
        return None
    (op,) = root.ops
    is_whole = (op.operands, op.results) == (root.inputs, root.outputs)
    is_users = graph.bodies[op.regions[0].body].origin != "jax"
    return op.param("name") if is_whole and is_users else None
