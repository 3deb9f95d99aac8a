"""The one walk over a jaxpr and the jaxprs inside it. Each is read once, without recursion."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jpviz._collector import collector_paused
from jpviz._ir import Body, Graph, Leaf, Op, Region, Type, Value
from jpviz._ir.graph import Phase
from jpviz._jax import compat, plain, rules
from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import FORWARD_METHODS, is_jax, is_solver, package_of
from jpviz._jax.capture.constants import array_name
from jpviz._jax.capture.grouping import CallNumbers, group
from jpviz._jax.capture.naming import input_names, result_names
from jpviz._jax.capture.sources import Sources
from jpviz._jax.capture.stacks import Stack, StackReader
from jpviz._jax.capture.titles import call_name
from jpviz._jax.capture.transforms import transforms_between
from jpviz._jax.contents import content_of

_KEY = re.compile(r"\[[^\]]*\]|\.\w+|[^\[.]+")


class _Pending(NamedTuple):
    """A jaxpr whose inner jaxprs are still being read."""

    source: Any
    stacks: list[Stack]
    wirings: list[rules.Wiring]
    inner: Iterator[tuple[Any, Call]]


def function_of(jaxpr: Any) -> tuple[str, str]:
    """The name and file of the function that a jaxpr was traced from."""
    info = getattr(compat.open_jaxpr(jaxpr)[0].debug_info, "func_src_info", None) or ""
    name, _, place = info.partition(" at ")
    return {"<lambda>": "lambda", "<unknown>": ""}.get(name, name), place.rpartition(":")[0]


def _debug_names(jaxpr: Any, field: str, count: int) -> Sequence[str]:
    """After a transformation these can be missing, or left over from other arguments."""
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
        return tuple(
            Leaf(tuple(_KEY.findall(n)) if n else (default, f"[{i}]")) for i, n in enumerate(names)
        )

    return leaves("arg_names", len(inner.invars), "args"), leaves(
        "result_paths", len(inner.outvars), "result"
    )


class Walk:
    def __init__(
        self, base: Call | None, home_package: str, *, read_constants: bool = False
    ) -> None:
        self._read_constants = read_constants
        self._base = base
        self._sources = Sources(home_package)
        self._stacks = StackReader()
        self._numbers = CallNumbers()
        self._bodies: list[Body] = []
        self._done: dict[Any, tuple[int, Any]] = {}
        self._types: dict[Any, Type] = {}
        self._unnamed: dict[int, tuple[Value, Any]] = {}
        self._literals: dict[Any, Value] = {}
        self._params: dict[Any, Any] = {}
        self._mesh: dict[str, int] = {}

    @collector_paused()
    def graph(
        self,
        name: str,
        jaxpr: Any,
        inputs: tuple[Leaf, ...],
        outputs: tuple[Leaf, ...],
        statics: tuple[tuple[str, str], ...],
    ) -> Graph:
        pending = [self._begin(jaxpr, self._base)]
        while pending:
            inner = next(pending[-1].inner, None)
            if inner is None:
                last = pending.pop()
                self._done[_identity(last.source)] = (len(self._bodies), last.source)
                self._bodies.append(
                    self._body(last, None if pending else [leaf.name for leaf in inputs])
                )
            elif _identity(inner[0]) not in self._done:
                pending.append(self._begin(*inner))
        self._bodies[-1] = self._bodies[-1]._replace(name=name)
        if self._base and self._base.callee:
            transforms = transforms_between(self._base, self._base.callee)
            self._bodies[-1] = self._bodies[-1]._replace(transforms=transforms)
        sources = self._sources
        excerpts = {file: dict(sorted(lines.items())) for file, lines in sources.excerpts.items()}
        mesh = tuple(self._mesh.items())
        return Graph(
            name,
            tuple(self._bodies),
            inputs,
            outputs,
            statics,
            tuple(sources.frames),
            excerpts,
            mesh=mesh,
        )

    def _begin(self, source: Any, owner: Call | None) -> _Pending:
        eqns = compat.open_jaxpr(source)[0].eqns
        stacks = self._stacks.read(eqns, owner)
        wirings = [rules.wiring(eqn) for eqn in eqns]
        inner = (
            (sub.jaxpr, stack.site.call)
            for stack, (_, subs) in zip(stacks, wirings)
            for sub in subs
        )
        return _Pending(source, stacks, wirings, inner)

    def _body(self, pending: _Pending, given_names: Sequence[str] | None) -> Body:
        jaxpr, const_arrays = compat.open_jaxpr(pending.source)
        stacks, sources = pending.stacks, self._sources
        names = result_names(jaxpr, stacks, sources)
        names.update(
            input_names(jaxpr, stacks) if given_names is None else zip(jaxpr.invars, given_names)
        )
        values: list[Value] = []
        index_of: dict[int, int] = {}

        def define(variable: Any) -> int:
            index = index_of[id(variable)] = len(values)
            value = self._value(variable.aval)
            name = names.get(variable)
            values.append(Value(value.type, name) if name else value)
            return index

        def use(atom: Any) -> int:
            index = index_of.get(id(atom))
            if index is not None:
                return index
            if atom.aval.shape:  # It is a literal, and an array literal is a constant.
                index_of[id(atom)] = len(values)
                consts.append(len(values))
                values.append(self._constant(atom.aval, atom.val))
            else:
                values.append(self._literal(atom))
            return len(values) - 1

        consts = [define(variable) for variable in jaxpr.constvars]
        for index, variable, array in zip(consts, jaxpr.constvars, const_arrays):
            values[index] = self._constant(variable.aval, array)
        inputs = tuple(map(define, jaxpr.invars))
        phases = _phases(stacks)
        ops: list[Op] = []
        size = 0
        user_bodies = set()
        for eqn, stack, phase, (form, subs) in zip(jaxpr.eqns, stacks, phases, pending.wirings):
            operands = tuple([use(atom) for atom in eqn.invars])
            results = tuple([define(variable) for variable in eqn.outvars])
            regions: tuple[Region, ...] = ()
            size += form in ("", "opaque")
            if subs:
                regions = tuple(
                    Region(self._done[_identity(sub.jaxpr)][0], *sub[1:]) for sub in subs
                )
                size += sum(self._bodies[region.body].size for region in regions)
                if any(self._bodies[region.body].origin != "jax" for region in regions):
                    user_bodies.add(len(ops))
                self._note_mesh(eqn)
            effects = (
                self._effects(eqn, [values[i] for i in operands], regions) if eqn.effects else ()
            )
            frame = sources.frame_calling(stack.site.call, stack.cut)
            params = self._plain_params(eqn) if eqn.params else ()
            name = eqn.primitive.name
            ops.append(Op(name, operands, results, params, frame, phase, effects, form, regions))
        outputs = tuple(map(use, jaxpr.outvars))
        groups, function = group(stacks, phases, user_bodies, sources, self._numbers)
        name, origin, package = self._function(pending.source, function, stacks)
        body = Body(
            name, origin, tuple(values), inputs, tuple(consts), outputs, tuple(ops), groups, size,
            package,
        )  # fmt: skip
        if function is None:
            return body
        return body._replace(
            class_name=function.class_name if function.code.co_name in FORWARD_METHODS else "",
            transforms=transforms_between(None, function),
            call=self._numbers[function],
        )

    def _function(self, jaxpr: Any, call: Call | None, stacks: list[Stack]) -> tuple[str, Any, str]:
        """The name, origin and package of the function that a body was traced from."""
        name, file = function_of(jaxpr)
        if call is not None:
            name = call_name(call, self._sources)
        elif is_solver(file):
            return name, "library", "jax"
        else:
            call = next((c for stack in stacks for c in stack.calls if not c.entry), None)
            if call is not None and name == "__call__":
                name = call_name(call, self._sources)
        if call is None and (not file or is_jax(file)):
            return name, "jax", "jax"
        package = call.package if call else package_of(file)
        is_library = self._sources.is_library(package)
        return (name, "library", package) if is_library else (name, "user", "")

    def _value(self, aval: Any) -> Value:
        known = self._unnamed.get(id(aval))
        if known is None:
            type_ = self._types.get(aval) or self._types.setdefault(aval, plain.type_of(aval))
            known = self._unnamed[id(aval)] = (Value(type_), aval)
            if type_.sharding is not None:
                self._add_axes(getattr(aval, "inner_aval", aval).sharding.mesh)
        return known[0]

    def _constant(self, aval: Any, array: Any) -> Value:
        content = content_of(array) if self._read_constants else ""
        return Value(self._value(aval).type, array_name(array), None, content)

    def _literal(self, literal: Any) -> Value:
        type_ = self._value(literal.aval).type
        raw = literal.val
        key = (type_, raw.tobytes() if hasattr(raw, "tobytes") else repr(raw), type(raw))
        if key not in self._literals:
            self._literals[key] = Value(type_, "", plain.literal_text(literal))
        return self._literals[key]

    def _plain_params(self, eqn: Any) -> Any:
        try:
            key = (eqn.primitive, *eqn.params.items())
            known = self._params.get(key)
        except (TypeError, ValueError):  # Not every primitive keeps its parameters hashable.
            return plain.params_of(eqn)
        return self._params.setdefault(key, plain.params_of(eqn)) if known is None else known

    def _note_mesh(self, eqn: Any) -> None:
        if eqn.primitive.name == "shard_map":
            self._add_axes(eqn.params["mesh"])
        elif eqn.primitive.name == "xla_pmap":
            self._mesh[rules.axis_name(eqn.params["axis_name"])] = eqn.params["global_axis_size"]

    def _add_axes(self, mesh: Any) -> None:
        self._mesh.update((rules.axis_name(axis), size) for axis, size in mesh.shape.items())

    def _effects(
        self, eqn: Any, operands: list[Value], regions: tuple[Region, ...]
    ) -> tuple[str, ...]:
        found = set()
        for effect in eqn.effects:
            name = type(effect).__name__.removesuffix("Effect").removeprefix("Ordered").lower()
            if compat.is_ordered(effect):
                found.add(f"ordered {name}")
            elif name not in ("namedaxis", "read", "write", "accum", "internalmutablearray"):
                found.add(name)
        for slot, operand in enumerate(operands):
            if operand.type.kind == "ref":
                direct = "read" if eqn.primitive.name == "get" else "write"
                access = self._access(slot, regions) if regions else direct
                found.update([f"{access} {slot}"] if access else [])
        return tuple(sorted(found))

    def _access(self, slot: int, regions: tuple[Region, ...]) -> str:
        """What an operation's bodies do to the Ref that it is given."""
        accesses: set[str] = set()
        for region in regions:
            body = self._bodies[region.body]
            if any(port.role == "unbound" for port in region.inputs):
                return "write"
            inside = {value for value, port in zip(body.inputs, region.inputs) if port.slot == slot}
            for op in body.ops:
                accesses.update(access for access, ref in op.ref_accesses() if ref in inside)
        return max(accesses, default="")


def _identity(jaxpr: Any) -> Any:
    """Two closed jaxprs are one body if they share their equations and their arrays."""
    inner, consts = compat.open_jaxpr(jaxpr)
    return (id(inner), *map(id, consts))


def _phases(stacks: list[Stack]) -> list[Phase]:
    """`forward` means something only beside a backward pass: a plain jvp has none."""
    phases = [stack.context.phase for stack in stacks]
    if "backward" in phases:
        return phases
    return ["" if phase == "forward" else phase for phase in phases]
