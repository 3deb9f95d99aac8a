"""Giving the variables of a body the names that were seen while tracing."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jpviz._ir import Body, Op, Region
from jpviz._ir.graph import LOOP_FORMS
from jpviz._jax.capture.calls import Call, Derivative, Naming, Recording
from jpviz._jax.capture.origins import Origins
from jpviz._jax.capture.sources import Sources
from jpviz._jax.capture.stacks import Stack

_POSITION = re.compile(r"\w+\[\d+\]")


class Names:
    """Chooses the name of each variable. Every table here is keyed by a variable's id."""

    def __init__(self, recording: Recording, sources: Sources, given: dict[int, str]) -> None:
        """`given` has the names of the whole function's inputs."""
        self.origins = Origins(recording.made_at)
        self._recording = recording
        self._sources = sources
        self._given = given
        self._derivatives: dict[int, str] = {}
        uses = Counter(id(derivative.variable) for derivative in recording.derivatives)
        for derivative in reversed(recording.derivatives):  # A Hessian's inner Jacobian first.
            if derivative.variable is not None and uses[id(derivative.variable)] == 1:
                self._derivatives[id(derivative.variable)] = self.of_derivative(derivative)

    def of_derivative(self, derivative: Derivative) -> str:
        x, y = self._known(derivative.with_respect_to), self._known(derivative.of)
        if derivative.kind == "tangent":
            return f"∂{y or derivative.function}"
        if not x or derivative.kind == "gradient":
            return x and f"∂{x}"
        return f"∂²{y[1:]}∂{x}" if y.startswith("∂") else f"∂{y or derivative.function}/∂{x}"

    def _known(self, variable: Any) -> str:
        """The best name that is known before any body is read."""
        key, recording = id(variable), self._recording
        seen = [n for n in (recording.results.get(key), recording.arguments.get(key)) if n]
        users = [naming.name for naming in seen if not self._is_library(naming)]
        return next(filter(None, (self._given.get(key), *users, self._derivatives.get(key))), "")

    def of_body(
        self,
        jaxpr: Any,
        index_of: Mapping[int, int],
        ops: Sequence[Op],
        outputs: Sequence[int],
        stacks: Sequence[Stack],
    ) -> dict[int, str]:
        """The name of each value, by the index that `index_of` gives for the id of its variable."""
        results, arguments = self._recording.results, self._recording.arguments
        names: dict[int, str] = {}
        by_library: dict[int, Call] = {}
        tables = (results, self._derivatives, self.origins)
        keys = set().union(*(table.keys() & index_of.keys() for table in tables))
        for key in keys.difference(map(id, (*jaxpr.constvars, *jaxpr.invars))):
            naming, derivative = results.get(key), self._derivatives.get(key)
            if key in self.origins:
                origin = id(self.origins[key])
                naming = self._best(naming, results.get(origin))
                derivative = derivative or self._derivatives.get(origin)
            if naming is not None and not self._is_library(naming):
                names[index_of[key]] = naming.name
            elif derivative:
                names[index_of[key]] = derivative
            elif naming is not None:
                names[index_of[key]], by_library[index_of[key]] = naming.name, naming.call
        for value in _escaping(ops, outputs, stacks, by_library):
            del names[value]
        for variable in jaxpr.invars:
            key = id(variable)
            if key in self._given:
                names[index_of[key]] = self._given[key]
                continue
            origin = id(self.origins.get(key, variable))
            if naming := self._best(arguments.get(key), arguments.get(origin), results.get(origin)):
                names[index_of[key]] = naming.name
        return names

    def _best(self, *namings: Naming | None) -> Naming | None:
        return min(filter(None, namings), key=self._is_library, default=None)

    def _is_library(self, naming: Naming) -> bool:
        return self._sources.is_library(naming.call.package)


def _escaping(
    ops: Sequence[Op], outputs: Sequence[int], stacks: Sequence[Stack], named_in: dict[int, Call]
) -> set[int]:
    """The values that leave the library call which named them, where that name means nothing."""
    named = named_in.keys()
    escaping = named & outputs
    for op, stack in zip(ops, stacks) if named else ():
        if not named.isdisjoint(op.operands) and stack.context.phase != "backward":
            path = stack.site.call.path
            escaping.update(v for v in op.operands if v in named and named_in[v] not in path)
    return escaping


def with_inherited_names(bodies: Sequence[Body]) -> tuple[Body, ...]:
    """The bodies, with each unnamed input named as all its callers name it."""
    named = list(bodies)
    offered: dict[int, dict[int, str]] = {}
    for number in reversed(range(len(named))):
        body = named[number]
        if body.origin == "jax" and number < len(named) - 1 and not body.groups:
            continue
        inherited = {value: name for value, name in offered.pop(number, {}).items() if name}
        if inherited:
            values = list(body.values)
            for value, name in inherited.items():
                values[value] = values[value]._replace(name=name)
            body = named[number] = body._replace(values=tuple(values))
        for op in body.ops:
            for region in op.regions:
                offers = offered.setdefault(region.body, {})
                for value, name in _offers(named, body, op, region):
                    offers[value] = name if offers.get(value, name) == name else ""
    return tuple(named)


def _offers(
    bodies: Sequence[Body], body: Body, op: Op, region: Region
) -> Iterator[tuple[int, str]]:
    """The names that one operation has for the inputs of one of its bodies."""
    inner = bodies[region.body]
    carries = iter(_carry_names(bodies, op))
    for value, port in zip(inner.inputs, region.inputs):
        own, carry = inner.values[value].name, next(carries, "") if port.role == "carry" else ""
        if carry and (not own or (_is_position(own) and carry.isidentifier())):
            yield value, carry
        elif not own and port.slot is not None and port.role != "each":
            yield value, body.values[op.operands[port.slot]].name


def _carry_names(bodies: Sequence[Body], op: Op) -> list[str]:
    """For each carry of a loop, the best of its names in the test, the step and the step's end."""
    if op.form not in LOOP_FORMS:
        return []
    sides = []
    for region in op.regions:
        body = bodies[region.body]
        for values, ports in ((body.inputs, region.inputs), (body.outputs, region.outputs)):
            names = [body.values[v].name for v, port in zip(values, ports) if port.role == "carry"]
            sides += [names] if names else []
    return [min(names, key=lambda name: (not name, _is_position(name))) for names in zip(*sides)]


def _is_position(name: str) -> bool:
    """Whether a name is only an index, as `state[2]` is."""
    return _POSITION.fullmatch(name) is not None
