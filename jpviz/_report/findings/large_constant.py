"""`large_constant`: a big array that the function closes over."""

from collections.abc import Iterator

from jpviz._analysis.findings.large_constant import LargeConstant, large_constants
from jpviz._format import size
from jpviz._ir import Finding, Graph
from jpviz._report.findings._wording import finding_at, one_for_each_line, value_text

_REMEDY = (
    "Pass it as an argument. A closed-over array is built into the compiled program, which slows "
    "compilation and keeps the values that it had when it was traced."
)


def find(graph: Graph) -> Iterator[Finding]:
    return one_for_each_line(_finding(graph, found) for found in large_constants(graph))


def _finding(graph: Graph, found: LargeConstant) -> Finding:
    value = found.value
    message = (
        f"The function closes over {value_text(value)}, a constant of {size(value.type.nbytes)}."
    )
    finding = finding_at(graph, found.path, "large_constant", message, _REMEDY)
    return finding if found.output is None else finding._replace(place=f"out{found.output}")
