"""Running a program once, for a summary of each value and the origin of any NaN or Inf.

`eager` steps through it, in NumPy where arrays are small (`host`), and hands very long loops and
per-device bodies to `compiled`. Both follow each NaN and Inf (`origins`), and fill a `recording`
that becomes `graph.run`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

from jpviz._ir import Graph, source_of
from jpviz._ir.call import CallFacts
from jpviz._ir.sites import op_at
from jpviz._jax import compat
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.run import failures, keys
from jpviz._jax.run.eager import Eager
from jpviz._jax.run.keep.marking import marking
from jpviz._jax.run.keep.selection import Selector, wanted_by
from jpviz._jax.run.keep.stacking import Kept
from jpviz._jax.run.layout import RunContext
from jpviz._jax.run.plans import Plans
from jpviz._jax.run.recording import Recording
from jpviz._jax.run.solves import failed_solves
from jpviz._jax.run.tracked import bare
from jpviz._jax.sharding import sharded_graph
from jpviz._progress import progress


class Execution(NamedTuple):
    graph: Graph
    """The graph, with its `run` filled in."""
    outputs: list[Any] | None
    """The jaxpr's; None if it failed."""


def executed(traced: Traced, shows_errors: bool = False, kept: Kept | None = None) -> Execution:
    graph = sharded_graph(traced)
    plans, recording, caught = Plans(graph), Recording(), failures.Failures(shows_errors)
    outputs, results = None, []
    with (
        progress("running operations", plans.work[-1]) as advance,
        # These settings would object to the very things that we are here to look at or do.
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.transfer_guard("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
    ):
        eager = Eager(RunContext(plans, recording, caught, kept or Kept(graph), advance))
        try:
            results = eager.run(traced.jaxpr, _arguments(traced, plans))
            dtypes = (graph.root.values[index].type.dtype for index in graph.root.outputs)
            outputs = list(map(keys.unpacked, map(bare, results), dtypes))
        except Exception as error:
            if caught.first is None or not shows_errors:
                _add_note(error, graph, caught.first)
                raise
        run = recording.finished(results)
        raised = caught.first or failures.returned_error(traced, outputs or [])
    graph = graph._replace(run=run._replace(failed_solves=tuple(failed_solves(graph, run))))
    if raised is not None:
        failure = failures.failure_of(graph, raised)
        graph = graph._replace(call=(graph.call or CallFacts())._replace(failure=failure))
    return Execution(graph, outputs)


def executed_keeping(
    traced: Traced, trace_again: Callable[[], Traced], patterns: Sequence[str], shows_errors: bool
) -> tuple[Graph, dict[str, Any]]:
    """The graph, and the arrays that the patterns name."""
    with marking(wanted_by(patterns, traced.graph)) as marks:
        marked = trace_again()
    selector = Selector(traced.graph, marked.graph, marks)
    kept = Kept(marked.graph, [one for pattern in patterns for one in selector.select(pattern)])
    # Its own facts would call every jitted function stale, for lacking the markers.
    marked = marked._replace(graph=marked.graph._replace(call=traced.graph.call))
    graph = executed(marked, shows_errors, kept).graph
    # The picture is better without the markers, but effects must not happen twice.
    if not any(op.effects for body in traced.graph.bodies for op in body.ops):
        graph = executed(traced, shows_errors).graph
    return graph, kept.arrays(marked.jaxpr, marks)


def _add_note(error: Exception, graph: Graph, raised: failures.Raised | None) -> None:
    if raised is not None and raised.path is not None:
        name, source = op_at(graph, raised.path).primitive, source_of(graph, raised.path)
        error.add_note(
            f"jpviz: raised by {name}{f' at {source}' if source else ''}. To see the program as "
            'far as it got, with its values, use jpviz.run(f, errors="show").'
        )


def _arguments(traced: Traced, plans: Plans) -> Sequence[Any]:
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
    return [plans.placed(value, variable.aval) for value, variable in zip(given, jaxpr.invars)]
