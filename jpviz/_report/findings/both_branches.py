"""`both_branches`: `vmap` turned a costly `cond` or `switch` into a select."""

from collections.abc import Iterator

from jpviz._analysis.findings.both_branches import BatchedCond, batched_conds
from jpviz._format import quantity
from jpviz._ir import Finding, Graph, source_of
from jpviz._report.findings._wording import finding_at, one_for_each_line

_REMEDY = (
    "Use jax.lax.map in place of vmap, or make the predicate the same for all lanes, so that only "
    "the chosen branch runs."
)


def find(graph: Graph) -> Iterator[Finding]:
    return one_for_each_line(_finding(graph, found) for found in batched_conds(graph))


def _finding(graph: Graph, found: BatchedCond) -> Finding:
    count = len(found.flops)
    call, branches = (
        ("cond", "both branches") if count == 2 else ("switch", f"all {count} branches")
    )
    lanes = "every lane" if found.lanes is None else f"each of the {found.lanes:,} lanes"
    cost = "a while loop" if found.has_loop else quantity(max(found.flops), "FLOP")
    message = (
        f"vmap turns this {call} into a select, so {lanes} runs {branches}, whichever it needs. "
        f"The costliest, at {source_of(graph, found.costliest)}, takes {cost}."
    )
    return finding_at(graph, found.path, "both_branches", message, _REMEDY)
