"""The shardings that a program states, read from its arguments and equations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
from jax.sharding import NamedSharding, PartitionSpec

from jpviz._ir import Graph, Op
from jpviz._ir.mesh import Mesh, Sharding, manual_axes
from jpviz._ir.primitives import JITS
from jpviz._jax import compat, plain, rules
from jpviz._jax.capture.tracing import Traced

Shardings = Sequence[Sharding | None]

# Not `reshard`: it speaks only of explicit axes, which its result's type already has.
# Nor `device_put`: inside jit, some backends ignore it.
_STATING = frozenset({"sharding_constraint", "shard_map"})


class Stated(NamedTuple):
    """What one equation says. Either list may be empty."""

    operands: Shardings
    """The operands' shardings, as its body receives them."""
    results: Shardings


class Declared:
    """The shardings of a traced call's inputs and constants, and those that equations state."""

    def __init__(self, traced: Traced) -> None:
        self._graph = graph = traced.graph
        self.sizes = dict(graph.mesh)
        self.meshes: dict[Mesh, None] = {}
        """The axes of each mesh, in their own order."""
        self.equations: dict[tuple[int, int], Stated] = {}
        self.consts: dict[int, Shardings] = {}
        given = traced.arguments or ()
        self.inputs = self._of_arrays(given) if len(given) == len(graph.inputs) else []
        self._read_bodies(traced.jaxpr)

    def sharding(self, given: Any, rank: int) -> Sharding | None:
        """The axes that split each dimension; None unless all are stated over named axes."""
        if not isinstance(given, NamedSharding) or not self._add(given.mesh):
            return None
        if any(entry is PartitionSpec.UNCONSTRAINED for entry in compat.partitions(given.spec)):
            return None
        return plain.split_of(given.spec, rank)

    def _add(self, mesh: Any) -> bool:
        """Record a mesh. False if it is empty, or an axis of the same name has another size."""
        axes: Any = plain.plain(mesh)
        self.meshes[axes] = None
        if any(self.sizes.get(axis, size) != size for axis, size in axes):
            return False
        self.sizes.update(axes)
        return bool(axes)

    def _of_arrays(self, arrays: Sequence[Any]) -> Shardings:
        return [
            self.sharding(array.sharding, len(array.shape))
            if isinstance(array, jax.Array | jax.ShapeDtypeStruct)
            and not isinstance(array, jax.core.Tracer)
            else None
            for array in arrays
        ]

    def _read_bodies(self, root: Any) -> None:
        bodies = self._graph.bodies
        wanted = _worth_reading(self._graph)
        jaxprs = {len(bodies) - 1: root}
        for number in reversed(range(len(bodies))):
            if number not in jaxprs:
                continue
            jaxpr, consts = compat.open_jaxpr(jaxprs[number])
            self.consts[number] = self._of_arrays(consts)
            for at in wanted.get(number, ()):
                op, eqn = bodies[number].ops[at], jaxpr.eqns[at]
                if _states(op):
                    self.equations[number, at] = self._stated(op, eqn)
                if any(r.body in wanted and r.body not in jaxprs for r in op.regions):
                    for region, sub in zip(op.regions, rules.wiring(eqn)[1]):
                        jaxprs[region.body] = sub.jaxpr

    def _stated(self, op: Op, eqn: Any) -> Stated:
        params = eqn.params

        def read(shardings: Sequence[Any], variables: Sequence[Any]) -> Shardings:
            ranks = (len(getattr(variable.aval, "shape", ())) for variable in variables)
            return [self.sharding(sharding, rank) for sharding, rank in zip(shardings, ranks)]

        if op.primitive in JITS:
            return Stated(
                read(params["in_shardings"], eqn.invars),
                read(params["out_shardings"], eqn.outvars),
            )
        if op.primitive == "shard_map":
            mesh = params["mesh"]
            self._add(mesh)
            manual = manual_axes(op)
            # The specs are silent on the axes that stay with the compiler.
            specs = params["out_specs"] if len(manual) == len(mesh.axis_names) else ()
            return Stated((), read([NamedSharding(mesh, spec) for spec in specs], eqn.outvars))
        return Stated((), read([params["sharding"]], eqn.outvars))


def _states(op: Op) -> bool:
    if op.primitive in JITS:
        return any(name in ("in_shardings", "out_shardings") for name, _ in op.params)
    return op.primitive in _STATING


def _worth_reading(graph: Graph) -> dict[int, list[int]]:
    """By body: the operations that state a sharding, or lead to one that does or to a constant."""
    wanted: dict[int, list[int]] = {}
    for number, body in enumerate(graph.bodies):
        found = [
            at
            for at, op in enumerate(body.ops)
            if op.primitive in _STATING
            or (op.regions and (_states(op) or any(r.body in wanted for r in op.regions)))
        ]
        if found or body.consts:
            wanted[number] = found
    return wanted
