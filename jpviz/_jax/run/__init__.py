"""Running a program once, for a summary of each value and the cause of any NaN or Inf.

`eager` runs it one operation at a time and hands long loops and per-device bodies to `staged`,
which compiles them. Both follow each NaN and Inf (`origins`) and fill a `record`, from which
`blame` and `overlay` make the answer.
"""

from collections.abc import Sequence
from typing import Any

import jax

from jpviz._ir import Graph
from jpviz._jax import compat, sharding
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.run import origins
from jpviz._jax.run.blame import blamed
from jpviz._jax.run.eager import Eager
from jpviz._jax.run.interpreter import Held, Plans, typed
from jpviz._jax.run.overlay import values_overlay
from jpviz._jax.run.record import Birth, Record
from jpviz._jax.run.tallies import tally_of
from jpviz._progress import progress


def observed(traced: Traced) -> Graph:
    return executed(traced)[0]


def executed(traced: Traced) -> tuple[Graph, list[Any]]:
    """The graph with its `values` overlay and findings, and the jaxpr's outputs."""
    arguments = _arguments(traced)
    graph, record = sharding.sharded_graph(traced), Record()
    plans = Plans(graph)
    with (
        progress("running operations", plans.work[-1]) as advance,
        # These settings would object to the very things that we are here to look at or do.
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.transfer_guard("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
    ):
        inputs = [_admitted(record, *pair) for pair in zip(graph.root.inputs, arguments)]
        eager = Eager(plans, record, advance)
        results = eager.body(len(graph.bodies) - 1, traced.jaxpr, (), inputs)
        blames = blamed(graph, record, results)
    graph = graph._replace(
        overlays=(*graph.overlays, values_overlay(graph, record, blames)),
        findings=(*(blame.finding for blame in blames), *graph.findings),
    )
    return graph, [held.value for held in results]


def _admitted(record: Record, index: int, value: Any) -> Held:
    tally, origin = tally_of(value), None
    if tally.nans or tally.infs:
        origin = origins.of_input(value, record.next_serial)
        if origin.min() < origins.MEANT:
            record.add_birth(Birth(((), index), None))
    return Held(value, origin, tally)


def _arguments(traced: Traced) -> Sequence[Any]:
    jaxpr, consts = compat.open_jaxpr(traced.jaxpr)
    given, leaves = traced.arguments or [], traced.graph.inputs
    if len(consts) != len(jaxpr.constvars):
        raise TypeError("this jaxpr has lost its constants: run the closed jaxpr, or the function")
    if len(given) != len(leaves):
        raise TypeError(f"the jaxpr takes {len(leaves)} arrays, but run was given {len(given)}")
    for leaf, value, variable in zip(leaves, given, jaxpr.invars):
        if isinstance(value, jax.ShapeDtypeStruct | jax.core.ShapedArray):
            raise TypeError(
                f"run needs real arrays, but {leaf.name} is a {type(value).__name__}, which has no "
                "values; jpviz.trace and jpviz.draw work from shapes alone"
            )
        if isinstance(value, jax.core.Tracer):
            raise TypeError(
                f"run needs real arrays, but {leaf.name} is being traced: call jpviz.run outside "
                "jit, grad and vmap, on the transformed function"
            )
        if isinstance(value, jax.Array) and getattr(value, "is_deleted", bool)():
            raise ValueError(
                f"{leaf.name} has been deleted, perhaps by a call that it was donated to"
            )
        actual, wanted = jax.typeof(value), variable.aval
        if (actual.shape, actual.dtype) != (wanted.shape, wanted.dtype):
            raise TypeError(f"the jaxpr takes {wanted} for {leaf.name}, but run was given {actual}")
    return [typed(value, variable.aval) for value, variable in zip(given, jaxpr.invars)]
