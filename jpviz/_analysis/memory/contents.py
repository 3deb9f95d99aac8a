"""What is in memory: the arrays at the peak, the residuals of a gradient, and updates in place."""

import functools
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from jpviz._analysis.memory.buffers import Buffers
from jpviz._analysis.memory.dataflow import Array
from jpviz._analysis.memory.estimate import Estimate
from jpviz._analysis.parameters import parameters_of
from jpviz._analysis.state import returned_inputs
from jpviz._ir import Graph, Path, Type
from jpviz._ir.graph import BACKWARD_PHASES, Phase
from jpviz._ir.index import index_of

Category: TypeAlias = Literal[
    "parameter", "optimizer", "state", "input", "gradient", "activation", "temporary", "result"
]


class Stored(NamedTuple):
    """An array in memory."""

    nbytes: int
    category: Category
    name: str
    type: Type
    modules: tuple[str, ...] = ()
    path: Path = ()
    """The operation that made it; empty for an argument or a constant."""
    input: int | None = None
    is_checkpoint: bool = False
    """`jax.checkpoint` saves it, to recompute the rest from."""


class Peak(NamedTuple):
    path: Path
    """The operation that runs at the peak; empty if the program has none."""
    arrays: list[Stored]
    reserved_bytes: int
    """Set aside for results that are not yet written, and lent to no other array."""

    def by_category(self) -> Counter[Category]:
        parts: Counter[Category] = Counter({"result": self.reserved_bytes})
        for array in self.arrays:
            parts[array.category] += array.nbytes
        return +parts


class Update(NamedTuple):
    """A write to part of an array, or a loop that writes to its carry."""

    path: Path
    is_loop: bool
    in_place_bytes: int
    copied_bytes: int


class Contents:
    def __init__(self, graph: Graph, estimate: Estimate) -> None:
        self._graph, self._estimate, self._index = graph, estimate, index_of(graph)
        self._read_in: dict[Buffers, dict[Array, set[Phase]]] = {}

    @functools.cached_property
    def peak(self) -> Peak:
        estimate, moments = self._estimate, self._estimate.peak_moments()
        now = moments[0].at if moments else -1
        arrays = [self._argument(at, nbytes) for at, nbytes in estimate.arguments.items()]
        arrays += [Stored(n, "input", v.name, v.type) for v, n in estimate.constants.values()]
        arrays += [self._result(at) for at, time in estimate.written.items() if time <= now]
        for buffers, at, path, copies in moments:
            made = (self._made(buffers, path, array) for array in buffers.alive(at))
            arrays += [array._replace(nbytes=copies * array.nbytes) for array in made]
        paths = [(*m.path, *own) for m in moments if (own := m.buffers.steps[m.at].path)]
        unwritten = sum(n for at, n in estimate.results.items() if estimate.written[at] > now)
        reserved = unwritten - estimate.lent[now] if moments else unwritten
        return Peak(paths[-1] if paths else (), [a for a in arrays if a.nbytes], reserved)

    def residuals(self) -> list[Stored]:
        """What a forward pass stores and the backward pass reads. Arguments cost nothing more."""
        return [
            self._made(buffers, path, array)
            for buffers, path in self._estimate.located().items()
            for array, read_in in self._readers(buffers).items()
            if array.nbytes and not read_in.isdisjoint(BACKWARD_PHASES)
            if array.maker is not None and array.maker.phase == "forward"
        ]

    def updates(self) -> Iterator[Update]:
        for buffers, path in self._estimate.located().items():
            for step in buffers.steps:
                if step.targets and step.phase not in BACKWARD_PHASES:
                    sizes: Counter[bool] = Counter()
                    for result in step.targets:
                        sizes[result in buffers.overwritten] += result.nbytes
                    yield Update((*path, *step.path), bool(step.inner), sizes[True], sizes[False])

    def copied_results(self) -> dict[int, int]:
        """The bytes of each output that is made apart, and then copied over its donated input.

        An elementwise update is not among them: XLA puts it off until the input is free.
        """
        root = self._estimate.root
        return {
            at: array.nbytes
            for at, array in root.outputs.items()
            if array in root.lifetimes and array.maker and array.maker.kind != "fusible"
        }

    def _argument(self, at: int, nbytes: int) -> Stored:
        leaf, type_ = self._graph.inputs[at], self._graph.input_type(at)
        return Stored(nbytes, leaf.role or "input", leaf.name, type_, self._modules_of(at), (), at)

    def _result(self, at: int) -> Stored:
        graph, root = self._graph, self._estimate.root
        array = self._made(root, (), root.outputs[at])
        keys = graph.output_names[at] if graph.output_names else graph.outputs[at].keys
        type_ = graph.root.values[graph.root.outputs[at]].type
        array = array._replace(nbytes=self._estimate.results[at], name="".join(keys), type=type_)
        if (renewed := returned_inputs(graph).get(at)) is not None:
            return array._replace(category="result", modules=self._modules_of(renewed.input))
        is_derived = self._index.phase(array.path) == "backward"
        return array._replace(category="gradient" if is_derived else "result")

    def _made(self, buffers: Buffers, region: Path, array: Array) -> Stored:
        path, name = _origin(buffers, region, array)
        modules = self._index.modules(path)
        around = self._index.phase(region)
        phase = (array.maker and array.maker.phase) or around
        read_in = {own or around for own in self._readers(buffers).get(array, ())}
        category: Category = "temporary"
        if phase == "backward":
            category = "gradient" if read_in.difference(BACKWARD_PHASES) else "temporary"
        elif any(read_in) or (read_in and modules and not phase):
            category = "activation"
        type_ = array.viewed_as or array.type
        return Stored(
            array.nbytes, category, name, type_, modules, path, None, array in buffers.barriers
        )

    def _readers(self, buffers: Buffers) -> dict[Array, set[Phase]]:
        """For each array, the passes of the kernels that read it."""
        if buffers not in self._read_in:
            found = self._read_in[buffers] = {}
            for step in buffers.steps:
                for array in step.operands:
                    found.setdefault(array, set()).add(step.phase)
        return self._read_in[buffers]

    def _modules_of(self, at: int) -> tuple[str, ...]:
        """An input's modules. An optimiser's moment has those of the parameter that it mirrors."""
        keys = self._graph.inputs[at].keys
        use = parameters_of(self._graph).first_use.get(at)
        if use is None and self._graph.inputs[at].role == "optimizer":
            suffixes = (keys[cut:] for cut in range(1, len(keys)))
            use = next(filter(None, map(self._uses_by_keys.get, suffixes)), None)
        return self._index.modules(use) if use else ()

    @functools.cached_property
    def _uses_by_keys(self) -> dict[tuple[str, ...], Path]:
        """Each parameter's first use, by its keys less the argument or a train state's field."""
        uses = parameters_of(self._graph).first_use.items()
        return {self._graph.inputs[at].keys[cut:]: use for cut in (2, 1) for at, use in uses}


def _origin(buffers: Buffers, region: Path, array: Array) -> tuple[Path, str]:
    """The operation that made an array, within any loop that returned it, and its name."""
    path, name = region[:-1], array.name
    while array.maker is not None and array.maker.path:
        path = (*region, *array.maker.path)
        inner = buffers.inner.get(buffers.written[array])
        if inner is None or array.slot not in inner.buffers.outputs or array.maker.op is None:
            break
        if array.maker.op.regions[inner.region].title == "test":
            break
        buffers, region = inner.buffers, (*path, inner.region)
        array = buffers.outputs[array.slot]
        name = name or array.name
    return path, name
