"""`upcast`: type promotion widens an array, and heavy work then runs in the wide type."""

from collections.abc import Iterator

from jpviz._analysis.findings.upcast import Upcast, upcasts
from jpviz._ir import Finding, Graph, source_of
from jpviz._ir.sites import op_at
from jpviz._report.findings._wording import finding_at, one_for_each_line, value_text


def find(graph: Graph) -> Iterator[Finding]:
    return one_for_each_line(_finding(graph, found) for found in upcasts(graph))


def _finding(graph: Graph, found: Upcast) -> Finding:
    work, where = op_at(graph, found.work).primitive, source_of(graph, found.work)
    if where and where != source_of(graph, found.path):
        work += f" at {where}"
    message = (
        f"{found.narrow} is silently widened to {found.wide} by {value_text(found.wide_operand)}, "
        f"so {work} runs in {found.wide}."
    )
    if found.is_by_layer:
        cure = f"Give the layer a dtype of {found.narrow}, or cast its parameters."
    else:
        cure = f"Cast that operand to {found.narrow}; a Python number keeps the array's type."
    remedy = f"{cure} If {found.wide} is meant, say so with .astype."
    return finding_at(graph, found.path, "upcast", message, remedy)
