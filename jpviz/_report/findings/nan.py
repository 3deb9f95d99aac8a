"""A NaN in the result of a run."""

from jpviz._ir import Finding, Graph
from jpviz._report.values.faults import accounts_of


def find(graph: Graph) -> list[Finding]:
    return [account.finding for account in accounts_of(graph) if account.finding.kind == "nan"]
