"""The one walk over a jaxpr and the jaxprs inside it. Each is read once, without recursion."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jpviz._ir import Body, Graph, Leaf, Op, Region, Value
from jpviz._ir.graph import Phase
from jpviz._ir.keys import keys_of
from jpviz._jax import compat, rules
from jpviz._jax.capture.calls import Call, Recording
from jpviz._jax.capture.code import FORWARD_METHODS, is_jax, is_solver, is_wrapper_name, package_of
from jpviz._jax.capture.derivatives import ZeroGradients
from jpviz._jax.capture.effects import effects_of
from jpviz._jax.capture.grouping import CallNumbers, group
from jpviz._jax.capture.naming import Names, with_inherited_names
from jpviz._jax.capture.outputs import output_names
from jpviz._jax.capture.sources import Sources
from jpviz._jax.capture.stacks import Stack, StackReader, phases_of
from jpviz._jax.capture.titles import call_name, is_placeholder
from jpviz._jax.capture.transforms import transforms_between
from jpviz._jax.capture.values import Values, ValueTable

_new_op = functools.partial(tuple.__new__, Op)
"""From all of its fields, without the Python call that `Op(...)` makes."""


class _Pending(NamedTuple):
    """A jaxpr whose inner jaxprs are still being read."""

    source: Any
    stacks: list[Stack]
    wirings: dict[int, rules.Wiring]
    """By the index of the equation, for those that have bodies."""
    phases: list[Phase]
    transposed: bool
    """It is the backward pass of its owner, though its equations do not say so."""
    inner: Iterator[tuple[Any, Call | None, Phase, bool]]


def _debug_names(jaxpr: Any, field: str, count: int) -> Sequence[str]:
    """A jaxpr's argument or result names; blank if a transformation lost or outdated them."""
    names = getattr(jaxpr.debug_info, field, None)
    return (
        [name or "" for name in names]
        if isinstance(names, tuple) and len(names) == count
        else [""] * count
    )


def leaves_of(jaxpr: Any) -> tuple[tuple[Leaf, ...], tuple[Leaf, ...]]:
    """The inputs and outputs of a ready-made jaxpr."""
    inner, _ = compat.open_jaxpr(jaxpr)

    def leaves(field: str, count: int, default: str) -> tuple[Leaf, ...]:
        names = _debug_names(inner, field, count)
        return tuple(Leaf(keys_of(n) if n else (default, f"[{i}]")) for i, n in enumerate(names))

    return leaves("arg_names", len(inner.invars), "args"), leaves(
        "result_paths", len(inner.outvars), "result"
    )


class Walk:
    def __init__(
        self, recording: Recording | None, home_package: str, *, read_constants: bool = False
    ) -> None:
        self._recording = recording or Recording()
        self._sources = Sources(home_package)
        self._stacks = StackReader(self._recording.sites)
        self._values = Values(read_constants)
        self._numbers = CallNumbers()
        self._bodies: list[Body] = []
        self._done: dict[Any, tuple[int, Any]] = {}
        self._zeros = ZeroGradients(self._recording.derivatives)

    def graph(
        self,
        name: str,
        jaxpr: Any,
        inputs: tuple[Leaf, ...],
        outputs: tuple[Leaf, ...],
        statics: tuple[tuple[str, str], ...],
    ) -> Graph:
        recording, sources = self._recording, self._sources
        given = {id(v): leaf.name for v, leaf in zip(compat.open_jaxpr(jaxpr)[0].invars, inputs)}
        names = Names(recording, sources, given)
        if is_wrapper_name(name) and recording.function is not None:
            name = call_name(recording.function, sources)
        pending = [self._begin(jaxpr, recording.base, "", False)]
        while pending:
            inner = next(pending[-1].inner, None)
            if inner is None:
                last = pending.pop()
                self._done[_identity(last.source)] = (len(self._bodies), last.source)
                self._bodies.append(self._body(last, names))
            elif _identity(inner[0]) not in self._done:
                pending.append(self._begin(*inner))
        root = self._bodies.pop()._replace(name=name)
        if recording.function is not None:
            root = root._replace(transforms=transforms_between(recording.base, recording.function))
        bodies = with_inherited_names([*self._bodies, root])
        excerpts = {file: dict(sorted(lines.items())) for file, lines in sources.excerpts.items()}
        graph = Graph(
            name, bodies, inputs, outputs, statics, tuple(sources.frames), excerpts,
            mesh=tuple(self._values.mesh.items()),
        )  # fmt: skip
        gradient = [names.of_derivative(derivative) for derivative in recording.gradient]
        return graph._replace(output_names=output_names(graph, gradient))

    def _begin(
        self, source: Any, owner: Call | None, inherited: Phase, transposed: bool
    ) -> _Pending:
        jaxpr = compat.open_jaxpr(source)[0]
        eqns = jaxpr.eqns
        stacks = self._stacks.read(eqns, owner)
        wirings = rules.wirings(eqns)
        phases = phases_of(stacks, inherited)
        # A loop that a backward rule runs is as it was traced, and still has its argument names.
        transposed = (
            transposed
            and all(stack.context.phase != "backward" for stack in stacks)
            and not any(_debug_names(jaxpr, "arg_names", len(jaxpr.invars)))
        )
        inner = (
            # A call that JAX itself made was not recorded, and belongs to the one around it.
            (
                sub.jaxpr,
                stacks[at].site.call if stacks[at].site.serial else owner,
                phases[at] or inherited,
                form != "while" and stacks[at].is_backward(transposed),
            )
            for at, (form, subs) in wirings.items()
            for sub in subs
        )
        return _Pending(source, stacks, wirings, phases, transposed, inner)

    def _body(self, pending: _Pending, all_names: Names) -> Body:
        jaxpr, const_arrays = compat.open_jaxpr(pending.source)
        stacks, origins = pending.stacks, all_names.origins
        origins.match(jaxpr, stacks, pending.wirings, pending.transposed)
        table = ValueTable(self._values)
        table.define_constants(jaxpr.constvars, const_arrays)
        values, inputs = table.values, table.define(jaxpr.invars)
        regions = {at: self._regions(subs) for at, (_, subs) in pending.wirings.items()}
        held = {at: [self._bodies[region.body] for region in own] for at, own in regions.items()}
        user_bodies = {at for at, own in held.items() if any(b.origin != "jax" for b in own)}
        groups, function, called = group(stacks, user_bodies, self._sources, self._numbers)
        for at in called.keys() - regions.keys():
            if not origins.is_primal(jaxpr.eqns[at], stacks[at], jaxpr, pending.transposed):
                del called[at]
        ops = self._operations(jaxpr.eqns, pending, table, regions, called)
        outputs = table.use(jaxpr.outvars)
        for value, name in all_names.of_body(jaxpr, table.index_of, ops, outputs, stacks).items():
            values[value] = Value(values[value].type, name)
        size = len(ops) - sum(ops[at].form != "opaque" for at in regions)
        size += sum(body.size for own in held.values() for body in own)
        name, origin, package = self._function(pending.source, function, stacks)
        if origin == "jax" and not pending.transposed:
            for value, given in zip(inputs, _debug_names(jaxpr, "arg_names", len(inputs))):
                values[value] = values[value]._replace(name=values[value].name or given)
        body = Body(
            name, origin, tuple(values), inputs, tuple(table.consts), outputs, tuple(ops), groups,
            size, package, zero_gradients=self._zeros.of_body(jaxpr, table.index_of, origins),
        )  # fmt: skip
        if function is None:
            return body
        return body._replace(
            class_name=function.class_name if function.code.co_name in FORWARD_METHODS else "",
            transforms=transforms_between(None, function),
            call=self._numbers[function],
        )

    def _regions(self, subs: list[rules.Sub]) -> tuple[Region, ...]:
        return tuple([Region(self._done[_identity(sub.jaxpr)][0], *sub[1:]) for sub in subs])

    def _operations(
        self,
        eqns: Sequence[Any],
        pending: _Pending,
        table: ValueTable,
        regions: dict[int, tuple[Region, ...]],
        called: dict[int, str],
    ) -> list[Op]:
        """This loop runs for every operation of the program, so it does only what all need."""
        plain, frame_calling = self._values, self._sources.frame_calling
        use, define = table.use, table.define
        ops: list[Op] = []
        call, cut, frame = None, 0, None
        for at, (eqn, stack, phase) in enumerate(zip(eqns, pending.stacks, pending.phases)):
            operands, results = use(eqn.invars), define(eqn.outvars)
            params = plain.params(eqn) if eqn.params else ()
            if stack.site.call is not call or stack.cut != cut:
                call, cut = stack.site.call, stack.cut
                frame = frame_calling(call, cut)
            name = called.get(at, "")
            op = _new_op(
                (eqn.primitive.name, operands, results, params, frame, phase, (), "", (), name)
            )
            if at in regions:
                plain.note_mesh(eqn)
                op = op._replace(form=pending.wirings[at][0], regions=regions[at])
            if eqn.effects:
                given = [table.values[value] for value in operands]
                op = op._replace(effects=effects_of(eqn, given, op.regions, self._bodies))
            ops.append(op)
        return ops

    def _function(self, jaxpr: Any, call: Call | None, stacks: list[Stack]) -> tuple[str, Any, str]:
        """The name, origin and package of the function that a body was traced from."""
        name, file, _ = compat.definition_of(jaxpr)
        if call is not None:
            name = call_name(call, self._sources)
        elif is_solver(file):
            return name, "library", "jax"
        else:
            calls = (call for stack in stacks for call in stack.calls if not call.entry)
            call = next(calls, None)
            if call is not None and is_placeholder(name):
                inner = (
                    call if not call.wrapper else next((c for c in calls if not c.wrapper), call)
                )
                name = call_name(inner, self._sources)
            elif is_placeholder(name) and not is_jax(file):
                name = ""
        if call is None and (not file or is_jax(file)):
            return name, "jax", "jax"
        package = call.package if call else package_of(file)
        is_library = self._sources.is_library(package)
        return (name, "library", package) if is_library else (name, "user", "")


def _identity(jaxpr: Any) -> Any:
    """A key that is equal for closed jaxprs which share their equations and arrays."""
    inner, consts = compat.open_jaxpr(jaxpr)
    return (id(inner), *map(id, consts)) if consts else id(inner)
