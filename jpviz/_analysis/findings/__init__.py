"""Probable mistakes. Every picture looks for them, so each search leaves early when it can."""

from collections import Counter

from jpviz._analysis.findings.broadcast import broadcasts
from jpviz._analysis.findings.constants import large_constants
from jpviz._analysis.findings.loops import unrolled_loops
from jpviz._analysis.findings.survey import Survey
from jpviz._analysis.findings.unused import unused
from jpviz._analysis.findings.upcast import upcasts
from jpviz._format import counted
from jpviz._ir import Finding, Graph

KINDS = ("upcast", "broadcast", "unrolled_loop", "large_constant", "unused")
"""Those that follow from the structure alone."""


def find(graph: Graph) -> list[Finding]:
    """One for each kind and source line, since one edit cures all that a line causes."""
    survey = Survey(graph)
    first: dict[tuple[str, str], Finding] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for search in (broadcasts, upcasts, unrolled_loops, large_constants, unused):
        for finding in search(survey):
            is_at_a_line = finding.source and not finding.place.startswith("in")
            key = (finding.kind, finding.source if is_at_a_line else finding.place)
            first.setdefault(key, finding)
            counts[key] += 1
    return [_with_others(finding, counts[key] - 1) for key, finding in first.items()]


def _with_others(finding: Finding, others: int) -> Finding:
    more = f" The same line has {counted(others, 'more case')}." if others else ""
    return finding._replace(message=finding.message + more)
