"""What is worked out once for each body, however often it runs."""

import contextlib
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import Literal

from jpviz._ir import Body, Graph, Op
from jpviz._ir.graph import LEAF_OR_KERNEL_FORMS
from jpviz._jax import compat, rules
from jpviz._jax.run import bounds, host, keys, origins
from jpviz._jax.run.summaries import summary_of
from jpviz._jax.run.tracked import Tracked, bare

_MOST_DEFERRED = 1 << 22
"""A body whose values take more bytes drops each as soon as it is dead."""
_BYTES_OF_AN_OBJECT = 100
_SECONDS_IN_NUMPY, _SECONDS_IN_XLA, _SECONDS_TO_COMPILE = 4e-6, 150e-6, 40e-3
"""Roughly, for one operation and its summary."""
_ENTERED = ("call", "cond", "scan", "while")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


class Step(NamedTuple):
    at: int
    eqn: Any
    op: Op
    kernel: host.Kernel | None
    jaxprs: tuple[Any, ...]
    """The jaxpr of each region."""
    callee: int | None
    """The region that it calls, if it is always the same one."""
    dead: tuple[int, ...]
    """The values that nothing needs afterwards."""
    stop: Any
    """If it is a breakpoint, its frames."""


class Instruction(NamedTuple):
    """A step, laid out for the loop that runs it."""

    kernel: host.Kernel | None
    """The step's kernel, if it has one result that needs no check unless NumPy raises a flag."""
    fetch: Callable[[list[Any]], Sequence[Any]]
    """Its operands, from the values of its body."""
    result: int
    step: Step


class Plan(NamedTuple):
    body: Body
    constants: list[Any]
    """The constants by index, with None for every other value."""
    steps: list[Step]
    start: list[Any]
    """The constants, and what follows from them alone."""
    instructions: list[Instruction]
    """The steps that `start` has not already worked out."""
    is_clean: bool
    """No constant is `Tracked`."""
    operations: int
    """How many of its steps call no body."""
    deferred_bytes: int | None
    """What one run's values take, if they can be kept, to be summarised with those of others."""


class Plans:
    """The plan of each body, made on first use."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.uses_host = host.is_available()
        self._plans: dict[int, Plan] = {}
        self.work: list[int | None] = []
        """The most operations that each body runs; None if a while loop decides that."""
        for body in graph.bodies:
            each = [self.work_of(op) for op in body.ops]
            self.work.append(None if None in each else sum(filter(None, each)))

    def work_of(self, op: Op) -> int | None:
        if op.form in LEAF_OR_KERNEL_FORMS:
            return 1
        inside = [self.work[region.body] for region in op.regions]
        if op.form == "while" or None in inside:
            return None
        trips = int(str(op.param("length"))) if op.form == "scan" else 1
        return trips * max(filter(None, inside), default=0)

    def of(self, number: int, closed: Any) -> Plan:
        if number not in self._plans:
            self._plans[number] = self._plan(self.graph.bodies[number], closed)
        return self._plans[number]

    def of_region(self, step: Step, which: int) -> Plan:
        return self.of(step.op.regions[which].body, step.jaxprs[which])

    def trips_worth_compiling(self, loop: Step) -> float:
        """How many trips take as long to step through as the loop takes to compile."""
        seconds: list[float] = []
        waiting = [loop]
        while waiting:
            step = waiting.pop()
            for which in range(len(step.jaxprs)) if step.op.form in _ENTERED else ():
                plan = self.of_region(step, which)
                for inner in plan.steps:
                    is_quick = plan.deferred_bytes is not None and (inner.kernel or inner.jaxprs)
                    seconds.append(_SECONDS_IN_NUMPY if is_quick else _SECONDS_IN_XLA)
                waiting += plan.steps
        return _SECONDS_TO_COMPILE * len(seconds) / sum(seconds) if seconds else math.inf

    def placed(self, value: Any, aval: Any) -> Any:
        """The value as the type that JAX gave it, and in NumPy if it is small."""
        if self.uses_host and host.fits(aval):
            return (
                keys.packed(value, aval) if keys.is_key(aval) else np.asarray(value, aval.dtype)[()]
            )
        is_plain = isinstance(getattr(aval, "dtype", None), np.dtype)
        if isinstance(value, jax.Array) or not is_plain or hasattr(aval, "inner_aval"):
            return value
        return np.asarray(value).astype(aval.dtype, copy=False)

    def _plan(self, body: Body, closed: Any) -> Plan:
        jaxpr, consts = compat.open_jaxpr(closed)
        constants: list[Any] = [None] * len(body.values)
        for index, const, variable in zip(body.consts, consts, jaxpr.constvars):
            constants[index] = self._constant(const, variable)
        uses = [(op.operands, eqn.invars) for op, eqn in zip(body.ops, jaxpr.eqns)]
        for indices, atoms in (*uses, (body.outputs, jaxpr.outvars)):
            for index, atom in zip(indices, atoms):
                if isinstance(atom, Literal):
                    constants[index] = self._constant(atom.val, atom)
        for op in body.ops:  # Comparing with Inf is common, and passes nothing on.
            if op.primitive in _COMPARISONS:
                for index in op.operands:
                    if body.values[index].literal is not None:
                        constants[index] = bare(constants[index])
        needed = set(body.outputs)
        steps = []
        for at in reversed(range(len(body.ops))):
            op = body.ops[at]
            steps.append(self._step(at, jaxpr.eqns[at], op, {*op.operands, *op.results} - needed))
            needed.update(op.operands)
        operations = sum(op.form in LEAF_OR_KERNEL_FORMS for op in body.ops)
        nbytes = sum((value.type.nbytes or 0) + _BYTES_OF_AN_OBJECT for value in body.values)
        can_defer = self.uses_host and nbytes <= _MOST_DEFERRED
        steps.reverse()
        start, instructions = constants.copy(), list(map(_instruction, steps))
        if can_defer:
            instructions = [one for one in instructions if not _folded(one, start)]
        is_clean, deferred = Tracked not in map(type, constants), nbytes if can_defer else None
        return Plan(body, constants, steps, start, instructions, is_clean, operations, deferred)

    def _step(self, at: int, eqn: Any, op: Op, dead: set[int]) -> Step:
        kernel = host.kernel_of(eqn) if self.uses_host and not op.regions else None
        jaxprs = tuple(sub.jaxpr for sub in rules.wiring(eqn)[1]) if op.regions else ()
        stop = compat.breakpoint_frames(eqn)
        return Step(at, eqn, op, kernel, jaxprs, _callee(eqn, op), tuple(dead), stop)

    def _constant(self, value: Any, atom: Any) -> Any:
        if isinstance(value, jax.core.Tracer):
            raise TypeError(
                "run needs real arrays, but the function closes over one that is being traced: "
                "call jpviz.run outside jit, grad and vmap, on the transformed function"
            )
        value = self.placed(value, atom.aval)
        if isinstance(value, np.number) and np.isfinite(value):
            return value
        with jax.ensure_compile_time_eval():
            summary = summary_of(value)
        return Tracked(value, origins.of_constant(value)) if summary.nans or summary.infs else value


def operands_for(step: Step, which: int, operands: Sequence[Any]) -> list[Any]:
    """The inputs of a region that is called."""
    return [operands[port.slot] for port in step.op.regions[which].inputs if port.slot is not None]


def _instruction(step: Step) -> Instruction:
    fetch = _fetcher(step.op.operands)
    must_check = step.op.primitive in bounds.INDEXING or host.may_miss_flags(step.eqn)
    if step.kernel is None or must_check or step.eqn.primitive.multiple_results:
        return Instruction(None, fetch, -1, step)
    return Instruction(step.kernel, fetch, step.op.results[0], step)


def _folded(instruction: Instruction, values: list[Any]) -> bool:
    """Constant folding: compute the result now, if its operands are known and no flag is raised."""
    kernel, fetch, result, _ = instruction
    if kernel is None or {Tracked, type(None)} & set(map(type, fetch(values))):
        return False
    with contextlib.suppress(FloatingPointError), np.errstate(all="raise"):
        values[result] = kernel(*fetch(values))
    return values[result] is not None


def _fetcher(indices: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(indices) > 1:
        return operator.itemgetter(*indices)
    return operator.itemgetter(slice(indices[0], indices[0] + 1) if indices else slice(0))


def _callee(eqn: Any, op: Op) -> int | None:
    if op.form == "call":
        return 0
    if op.form == "solve":
        return [region.title for region in op.regions].index("solve")
    platforms = eqn.params.get("branches_platforms") if op.form == "cond" else None
    if not platforms:
        return None
    # Only one branch of a `platform_dependent` can be compiled here.
    client = jax.devices()[0].client
    here = {client.platform, *client.platform_version.lower().split()}
    return next(at for at, names in enumerate(platforms) if not names or here & set(names))
