"""The walk that runs a jaxpr, shared by running it directly and by compiling part of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import Literal

from jpviz._ir import Graph, Op, Path
from jpviz._jax import compat, rules
from jpviz._jax.run import breakpoints, origins
from jpviz._jax.run.record import ENTERED, Key
from jpviz._jax.run.tallies import Tally, tally_of


class Held(NamedTuple):
    """A value while it is alive."""

    value: Any
    origin: Any = None
    """See `origins`; None if it is known to be finite."""
    figures: Any = None
    """Its summary, once made, so that passing it on costs nothing."""


class Step(NamedTuple):
    eqn: Any
    op: Op
    jaxprs: tuple[Any, ...]
    """One for each region."""
    dead: tuple[int, ...]
    """The values that nothing needs afterwards."""
    stop: Any
    """If it is a breakpoint, its frames."""


class Plan(NamedTuple):
    constants: dict[int, Held]
    steps: list[Step]


class Plans:
    """What is worked out once for each body, however often it runs."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._plans: dict[int, Plan] = {}
        self.work: list[int | None] = []
        """The most operations that each body runs; None if a while loop decides that."""
        for body in graph.bodies:
            each = [self.work_of(op) for op in body.ops]
            self.work.append(None if None in each else sum(filter(None, each)))

    def work_of(self, op: Op) -> int | None:
        if op.form in ("", "kernel", "opaque"):
            return 1
        inside = [self.work[region.body] for region in op.regions]
        if op.form == "while" or None in inside:
            return None
        trips = int(str(op.param("length"))) if op.form == "scan" else 1
        return trips * max(filter(None, inside), default=0)

    def of(self, number: int, closed: Any) -> Plan:
        if number not in self._plans:
            self._plans[number] = self._plan(number, closed)
        return self._plans[number]

    def _plan(self, number: int, closed: Any) -> Plan:
        body = self.graph.bodies[number]
        jaxpr, consts = compat.open_jaxpr(closed)
        constants = dict(zip(body.consts, map(_constant, consts, jaxpr.constvars)))
        uses = [(op.operands, eqn.invars) for op, eqn in zip(body.ops, jaxpr.eqns)]
        for indices, atoms in (*uses, (body.outputs, jaxpr.outvars)):
            for index, atom in zip(indices, atoms):
                if isinstance(atom, Literal):
                    constants[index] = _constant(atom.val, atom)
        needed = set(body.outputs)
        steps = []
        for op, eqn in zip(reversed(body.ops), reversed(jaxpr.eqns)):
            dead = tuple({*op.operands, *op.results} - needed)
            needed.update(op.operands)
            jaxprs = tuple(sub.jaxpr for sub in rules.wiring(eqn)[1]) if op.regions else ()
            steps.append(Step(eqn, op, jaxprs, dead, breakpoints.frames_of(eqn)))
        return Plan(constants, steps[::-1])


def typed(value: Any, aval: Any) -> Any:
    """A Python number or NumPy array as the type that JAX gave it."""
    if isinstance(value, jax.Array) or not isinstance(getattr(aval, "dtype", None), np.dtype):
        return value
    return (
        value if hasattr(aval, "inner_aval") else np.asarray(value).astype(aval.dtype, copy=False)
    )


def _constant(value: Any, atom: Any) -> Held:
    if isinstance(value, jax.core.Tracer):
        raise TypeError(
            "run needs real arrays, but the function closes over one that is being traced: call "
            "jpviz.run outside jit, grad and vmap, on the transformed function"
        )
    value = typed(value, atom.aval)
    with jax.ensure_compile_time_eval():
        tally = tally_of(value)
    return Held(value, origins.of_constant(value) if tally.infs else None, tally)


def platform_branch(eqn: Any) -> int | None:
    """The only branch of a `platform_dependent` that can be compiled here."""
    platforms = eqn.params.get("branches_platforms")
    if not platforms:
        return None
    client = jax.devices()[0].client
    here = {client.platform, *client.platform_version.lower().split()}
    return next(at for at, names in enumerate(platforms) if not names or here & set(names))


def still_going(going: Any, new: Any, old: Any) -> Any:
    """Under vmap a while loop has a test for each lane, and finished lanes keep their carry."""
    if new is None:
        return None
    return jax.lax.select(jax.lax.broadcast_in_dim(going, new.shape, range(going.ndim)), new, old)


class Interpreter:
    """Calls are entered here. How to loop, branch and keep figures is up to a subclass."""

    def __init__(self, plans: Plans) -> None:
        self.plans = plans

    def body(self, number: int, jaxpr: Any, prefix: Path, inputs: Sequence[Held]) -> list[Held]:
        body, plan = self.plans.graph.bodies[number], self.plans.of(number, jaxpr)
        alive = dict(plan.constants)
        self.keep((prefix, ENTERED), Held(None, None, Tally(1, 0)))
        for index in body.consts:
            self.keep((prefix, index), alive[index])
        for index, held in zip(body.inputs, inputs):
            alive[index] = self.keep((prefix, index), held)
        for at, step in enumerate(plan.steps):
            results = self.apply(step, (*prefix, at), [alive[i] for i in step.op.operands])
            for index, held in zip(step.op.results, results):
                alive[index] = self.keep((prefix, index), held)
            for index in step.dead:
                del alive[index]
        return [alive[index] for index in body.outputs]

    def region(self, step: Step, path: Path, which: int, inputs: Sequence[Held]) -> list[Held]:
        return self.body(step.op.regions[which].body, step.jaxprs[which], (*path, which), inputs)

    def call(self, step: Step, path: Path, which: int, operands: Sequence[Held]) -> list[Held]:
        slots = (port.slot for port in step.op.regions[which].inputs)
        return self.region(step, path, which, [operands[s] for s in slots if s is not None])

    def apply(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        form = step.op.form
        if step.stop is not None:
            tokens = len(step.op.results)  # A breakpoint may be given values to hand back.
            self.stop(step, path, [held.value for held in operands[tokens:]])
            return operands[:tokens]
        if form == "call":
            return self.call(step, path, 0, operands)
        if form == "solve":
            titles = [region.title for region in step.op.regions]
            return self.call(step, path, titles.index("solve"), operands)
        if form == "cond" and (only := platform_branch(step.eqn)) is not None:
            return self.call(step, path, only, operands)
        forms = {"cond": self.cond, "scan": self.scan, "while": self.loop, "mapped": self.mapped}
        return forms.get(form, self.primitive)(step, path, operands)

    def keep(self, key: Key, held: Held) -> Held:
        """Add a value's figures to those of its place."""
        raise NotImplementedError

    def stop(self, step: Step, path: Path, values: list[Any]) -> None:
        raise NotImplementedError

    def primitive(self, step: Step, path: Path, operands: list[Held]) -> list[Held]:
        raise NotImplementedError

    cond = scan = loop = mapped = primitive
