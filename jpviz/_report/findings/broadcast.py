"""`broadcast`: a column meets a vector, and an elementwise operation pairs all with all."""

from collections.abc import Iterator

from jpviz._analysis.findings.broadcast import Broadcast, broadcasts
from jpviz._format import size
from jpviz._ir import Finding, Graph
from jpviz._report.findings._wording import finding_at, one_for_each_line, value_text

_REMEDY = (
    "Give both the same shape, as with .squeeze(-1) on the column. If every pair is meant, say so "
    "with [:, None] and [None, :]."
)


def find(graph: Graph) -> Iterator[Finding]:
    return one_for_each_line(_finding(graph, found) for found in broadcasts(graph))


def _finding(graph: Graph, found: Broadcast) -> Finding:
    message = (
        f"Broadcasting {' and '.join(map(value_text, found.operands))} gives {found.result.text}: "
        f"{size(found.result.nbytes)}, {found.growth:,} times as many elements as either."
    )
    return finding_at(graph, found.path, "broadcast", message, _REMEDY)
