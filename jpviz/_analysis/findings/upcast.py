"""`upcast`: type promotion widens an array, and heavy work then runs in the wide type.

JAX makes the same cast for `x.astype(f32)` as for `x * wide`. Only the second comes from the very
expression that uses it. Whatever follows from a cast that the user wrote is taken to be meant.
"""

from collections.abc import Generator, Iterator
from typing import Literal, NamedTuple, TypeAlias

from jpviz._analysis.dtypes import dtypes_in
from jpviz._analysis.findings.lookup import is_builtin, maker_of
from jpviz._analysis.liveness import LiveSet, liveness_of
from jpviz._analysis.recursion import solved
from jpviz._ir import Graph, Op, Path, Value, call_stack, primitives
from jpviz._ir.graph import BACKWARD_PHASES
from jpviz._ir.index import index_of

_WIDTHS = {"bf16": 2, "f16": 2, "f32": 4, "f64": 8}
_HEAVY = primitives.CONTRACTIONS | primitives.family(
    "fft cholesky lu qr svd eig eigh triangular_solve"
)
_LEAST_FLOPS = 1000
_SHAPING = primitives.VIEWS | {"broadcast_in_dim", "transpose"}


class Upcast(NamedTuple):
    path: Path
    narrow: str
    wide: str
    wide_operand: Value
    """The wide operand."""
    work: Path
    """The first heavy operation that runs in the wide type."""
    is_by_layer: bool
    """A layer of a model library made it, to match its parameters."""


class _Cause(NamedTuple):
    """A silent widening."""

    site: tuple[int, int]
    """Its body and operation, which is the same at every call."""
    path: Path
    narrow: str
    wide: str
    wide_operand: Value
    wide_input: int | None
    """The wide operand's position, if it is an input of the body: the caller has a better name."""
    is_by_layer: bool
    """A library's layer made it, which looks the same whether or not it was given a `dtype`."""


class _Cast(NamedTuple):
    """A widening whose user has not been seen yet."""

    op: Op


_State: TypeAlias = _Cause | _Cast | int | Literal["meant"]
"""Why a value is wide. An int is the position of an input that has a cause in the caller."""
_Question: TypeAlias = tuple[LiveSet, tuple[_State | None, ...]]


class _Answer(NamedTuple):
    outputs: list[_State | None]
    reached: dict[object, tuple[_Cause | int, list[Path]]]
    """For each cause, the first two pieces of heavy work that it reaches."""


def upcasts(graph: Graph) -> Iterator[Upcast]:
    if len({_WIDTHS[dtype] for dtype in dtypes_in(graph) if dtype in _WIDTHS}) < 2:
        return
    question: _Question = (liveness_of(graph).root, (None,) * len(graph.root.inputs))
    answer = solved(question, lambda asked: _Flow(graph, *asked).follow())[question]
    for cause, works in answer.reached.values():
        assert isinstance(cause, _Cause)
        if not (cause.is_by_layer and _is_a_wide_layer(graph, cause, works)):
            yield Upcast(
                cause.path,
                cause.narrow,
                cause.wide,
                cause.wide_operand,
                works[0],
                cause.is_by_layer,
            )


def _is_a_wide_layer(graph: Graph, cause: _Cause, works: list[Path]) -> bool:
    """Whether the layer looks wide on purpose, as the logits' of a narrow model often is."""
    for frame in call_stack(graph, cause.path):
        if not frame.library:
            if "float" in graph.statement_text(frame):
                return True
            break
    return len(works) == 1 and any(
        op.primitive in _HEAVY and body.values[op.results[0]].type.dtype == cause.narrow
        for body in graph.bodies
        for op in body.ops
    )


class _Flow:
    """Follows wide values forward through one use of a body."""

    def __init__(self, graph: Graph, live: LiveSet, given: tuple[_State | None, ...]) -> None:
        self._graph, self._live = graph, live
        self._body = graph.bodies[live.body]
        self._widths = [_WIDTHS.get(value.type.dtype, 0) for value in self._body.values]
        self._states = {v: state for v, state in zip(self._body.inputs, given) if state is not None}
        self._reached: dict[object, tuple[_Cause | int, list[Path]]] = {}

    def follow(self) -> Generator[_Question, _Answer, _Answer]:
        states = self._states
        for at in self._live.ops:
            op = self._body.ops[at]
            if op.phase in BACKWARD_PHASES:
                states.update(dict.fromkeys(op.results, "meant"))
            elif at in self._live.inner:
                yield from self._call(at, op)
            elif op.primitive == "convert_element_type":
                self._cast(op)
            elif op.primitive in _HEAVY or not states.keys().isdisjoint(op.operands):
                self._compute(at, op)
        outputs = [_across_a_call(states.get(value)) for value in self._body.outputs]
        return _Answer(outputs, self._reached)

    def _cast(self, op: Op) -> None:
        (before,), (after,) = op.operands, op.results
        if self._widths[after] > self._widths[before] > 0:
            if not self._body.values[before].type.weak:
                self._states[after] = _Cast(op)
        elif self._widths[after] == self._widths[before] and before in self._states:
            self._states[after] = self._states[before]

    def _compute(self, at: int, op: Op) -> None:
        widths = self._widths
        width = max((widths[value] for value in op.operands + op.results), default=0)
        known = [self._states[v] for v in op.operands if v in self._states and widths[v] == width]
        state = next((state for state in known if isinstance(state, _Cause | int)), None)
        if state is not None:
            found: _State | None = state
        elif "meant" in known:
            found = "meant"
        elif known and op.primitive in _SHAPING:
            found = known[0]
        else:
            found = self._promotion(at, op, width)
        if found is None:
            return
        self._states.update((value, found) for value in op.results if widths[value] == width)
        if isinstance(found, _Cause | int) and op.primitive in _HEAVY and self._is_heavy(op):
            self._reach(found, [(at,)])

    def _promotion(self, at: int, op: Op, width: int) -> _State | None:
        """The state of a result whose operands are plain, or were only just widened."""
        values = self._body.values
        narrow: list[int] = []
        wide: list[int] = []
        is_by_layer = False
        for value in op.operands:
            if isinstance(state := self._states.get(value), _Cast) and self._widths[value] == width:
                is_by_layer = self._is_library_promotion(state.op)
                if state.op.frame != op.frame and not is_by_layer:
                    return "meant"
                narrow.append(state.op.operands[0])
            elif self._widths[value]:
                (wide if self._widths[value] == width else narrow).append(value)
        if not narrow:
            return None
        widened = max(narrow, key=lambda value: values[value].type.size or 0)
        wide += [v for v in narrow if values[v].type.dtype != values[widened].type.dtype]
        if not wide:
            return "meant"
        wide_operand = self._as_given(wide[0])
        is_smaller = (values[widened].type.size or 0) < (values[wide_operand].type.size or 0)
        if op.primitive not in _HEAVY and is_smaller:  # The work was wide already.
            return None
        return _Cause(
            (self._live.body, at),
            (at,),
            values[widened].type.dtype,
            "f64" if width == 8 else "f32",
            values[wide_operand],
            index_of(self._graph).position(self._live.body, wide_operand),
            is_by_layer,
        )

    def _is_library_promotion(self, cast: Op) -> bool:
        """Whether a library's own promotion helper made the cast, as `promote_dtype` does."""
        at = cast.frame
        while at is not None and (frame := self._graph.frames[at]).library:
            if "promote" in frame.function:
                return True
            at = frame.caller
        return False

    def _as_given(self, value: int) -> int:
        """A value as it was before it was broadcast or transposed to fit."""
        while not self._body.values[value].name:
            maker = maker_of(self._graph, self._live.body, value)
            if maker is None or maker.primitive not in _SHAPING:
                break
            value = maker.operands[0]
        return value

    def _is_heavy(self, op: Op) -> bool:
        from jpviz._analysis.cost.flops import flops_of  # Few programs get this far.

        operands, results = ([self._body.values[v].type for v in side] for side in op[1:3])
        flops = flops_of(op, operands, results)
        return results[0].size != 1 and (flops is None or flops >= _LEAST_FLOPS)

    def _reach(self, cause: _Cause | int, works: list[Path]) -> None:
        _, known = self._reached.setdefault(getattr(cause, "site", cause), (cause, []))
        known += works[: 2 - len(known)]

    def _call(self, at: int, op: Op) -> Generator[_Question, _Answer, None]:
        for number, live in self._live.inner[at].items():
            region = op.regions[number]
            operands = [None if p.slot is None else op.operands[p.slot] for p in region.inputs]
            outside = [
                _across_a_call(self._states.get(v)) if v is not None else None for v in operands
            ]
            given = (n if isinstance(s, _Cause | int) else s for n, s in enumerate(outside))
            answer = yield live, tuple(given)
            for state, works in answer.reached.values():
                cause = outside[state] if isinstance(state, int) else self._lift(state, at, number)
                assert isinstance(cause, _Cause | int)
                self._reach(cause, [(at, number, *work) for work in works])
            for port, output in zip(region.outputs, answer.outputs):
                if isinstance(output, _Cause):
                    output = self._lift(output, at, number)
                elif isinstance(output, int):
                    output = outside[output]
                if output is not None and port.slot is not None:
                    self._states[op.results[port.slot]] = output

    def _lift(self, cause: _Cause, at: int, number: int) -> _Cause:
        """A cause as the caller sees it. One inside a JAX function is placed at the call."""
        op, body = self._body.ops[at], self._live.body
        is_in_jax = is_builtin(self._graph, op)
        cause = cause._replace(path=(at, number, *cause.path))
        if is_in_jax:
            cause = cause._replace(site=(body, at), path=(at,))
        inputs = op.regions[number].inputs
        slot = None if cause.wide_input is None else inputs[cause.wide_input].slot
        if slot is None:
            return cause._replace(wide_input=None)
        value = self._body.values[op.operands[slot]]
        wide_operand = value if value.name or value.literal or is_in_jax else cause.wide_operand
        position = index_of(self._graph).position(body, op.operands[slot])
        return cause._replace(wide_operand=wide_operand, wide_input=position)


def _across_a_call(state: _State | None) -> _State | None:
    """A value's state across a call. Promotion never crosses one, so a cast that does is meant."""
    return "meant" if isinstance(state, _Cast) else state
