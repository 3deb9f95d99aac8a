"""`donation`: a jitted function returns large state, updated, but may not overwrite it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from jpviz._analysis.findings.lookup import is_builtin, is_users
from jpviz._analysis.state import input_bytes, updated_arguments
from jpviz._ir import Graph, Op

_LEAST_BYTES = 8 * 2**20


class UndonatedState(NamedTuple):
    names: list[str]
    """The names of the arguments."""
    inputs: list[int]
    nbytes: int


def undonated_state(graph: Graph) -> Iterator[UndonatedState]:
    """The undonated state of each outermost `jit` or `pmap`, since only those can donate."""
    root = graph.root
    outputs = set(root.outputs)
    calls = [op for op in root.ops if not outputs.isdisjoint(op.results) and _can_donate(graph, op)]
    if not calls or input_bytes(graph, range(len(root.inputs))) < _LEAST_BYTES:
        return
    arguments = updated_arguments(graph)
    readers = Counter(value for op in root.ops for value in set(op.operands))
    for op in calls:
        flags = op.param("donated_invars")
        assert isinstance(flags, tuple)
        kept = {value for value, is_donated in zip(op.operands, flags) if not is_donated}
        kept = {value for value in kept if readers[value] == 1}
        results = set(op.results)
        found = {
            name: {
                at
                for out, at in renewed.items()
                if root.inputs[at] in kept and root.outputs[out] in results
            }
            for name, renewed in arguments.items()
        }
        inputs = sorted(set().union(*found.values()))
        if (nbytes := input_bytes(graph, inputs)) >= _LEAST_BYTES:
            yield UndonatedState([name for name, own in found.items() if own], inputs, nbytes)


def _can_donate(graph: Graph, op: Op) -> bool:
    """Whether it is the user's own `jit`, and not one inside JAX or a library."""
    if op.param("donated_invars") is None:
        return False
    return op.frame is None or (is_users(graph, op) and not is_builtin(graph, op))
