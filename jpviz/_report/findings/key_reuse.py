"""`key_reuse`: one random key is drawn from, or split, twice."""

from collections.abc import Iterator

from jpviz._analysis.findings.key_reuse import KeyReuse, reused_keys
from jpviz._analysis.findings.lookup import is_users
from jpviz._ir import Finding, Graph, ops_along, place_of
from jpviz._ir.places import line_of
from jpviz._report.findings._wording import one_for_each_line

_IF_MEANT = " If the same numbers are wanted, say so with jax.random.clone."
_SPLIT_FIRST = "Split the key first, and give each use its own part."
_SPLIT_ONCE = "Split it once into as many keys as you need, or split one of the new keys."
_IN_LOOP = "Scan over split keys, carry the key and split it, or fold_in the number of the step."
_IN_PYTHON_LOOP = "Split the key in each iteration, or fold_in the iteration's number."


def find(graph: Graph) -> Iterator[Finding]:
    return one_for_each_line(_finding(graph, found) for found in reused_keys(graph))


def _finding(graph: Graph, found: KeyReuse) -> Finding:
    key = found.name if "key" in found.name else f"The key {found.name}".strip()
    earlier = line_of(found.first_frame)
    gives = "keys" if found.is_split else "random numbers"
    if found.first == found.second:
        message = f"{key} is the same in every iteration, so each gets the same {gives}."
        remedy = _IN_LOOP
    elif found.first_frame == found.second_frame:
        message = f"{key} is the same each time that this line runs, so it gives the same {gives}."
        remedy = _IN_PYTHON_LOOP
    elif found.is_split:
        message = f"{key} was already split at {earlier}, so this gives the same keys again."
        remedy = _SPLIT_ONCE
    else:
        message = (
            f"{key} was already used{_purpose(graph, found)} at {earlier}, so these random numbers "
            "are not independent of those."
        )
        remedy = _SPLIT_FIRST
    source = line_of(found.second_frame)
    return Finding("key_reuse", message, source, remedy + _IF_MEANT, place_of(found.second))


def _purpose(graph: Graph, found: KeyReuse) -> str:
    body, _, op = ops_along(graph, found.first)[-1]
    name = graph.bodies[body].values[op.results[0]].name
    return f" for {name}" if name and is_users(graph, op) else ""
