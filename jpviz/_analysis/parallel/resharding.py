"""The `resharding` finding: the compiler gathers a large array, whole, onto every device."""

from collections.abc import Sequence

from jpviz._analysis.parallel.communication import Transfer, over
from jpviz._format import size
from jpviz._ir import Finding, Graph, Type, Value, ops_along, place_of, source_of

_LARGE = 1 << 20
_REMEDY = (
    "Expected for fully sharded weights. Otherwise, shard the operands alike, or state the layout "
    "that you want with jax.lax.with_sharding_constraint or out_shardings."
)


def resharding_findings(graph: Graph, added: Sequence[Transfer], devices: int) -> list[Finding]:
    """One for each line and type, so that a model's layers do not each repeat it."""
    alike: dict[tuple[str, Type, str], list[Transfer]] = {}
    for transfer in added:
        is_large = transfer.kind == "all-gather" and (transfer.array.nbytes or 0) >= _LARGE
        if is_large and _is_whole(graph, transfer, devices):
            source = source_of(graph, transfer.path or ())
            axes = over(transfer.axes, transfer.devices)
            alike.setdefault((source, transfer.array, axes), []).append(transfer)
    findings = []
    for (source, array, axes), transfers in alike.items():
        first = min(transfers, key=lambda transfer: transfer.path or ())
        names = {v.name for v in _around(graph, first) if _extents(v.type) == _extents(array)}
        name = names.pop() if len(names) == 1 == len(transfers) else ""
        what = f"{name} {array.text}".strip()
        times = sum(transfer.runs for transfer in transfers)
        message = (
            f"XLA gathers {what} ({size(array.nbytes or 0)}) over {axes} onto every device"
            + f", {times:,} times" * (times > 1)
        )
        findings.append(Finding("resharding", message, source, _REMEDY, place_of(first.path or ())))
    return findings


def _around(graph: Graph, transfer: Transfer) -> list[Value]:
    """The operands and results of its cause, of which it moves one."""
    if transfer.path is None:
        return [graph.root.values[value] for value in graph.root.outputs]
    body, _, op = ops_along(graph, transfer.path)[-1]
    return [graph.bodies[body].values[value] for value in (*op.operands, *op.results)]


def _extents(type_: Type) -> list[int]:
    """XLA transposes arrays, and adds and drops dimensions of one."""
    return sorted(extent for extent in type_.shape if isinstance(extent, int) and extent != 1)


def _is_whole(graph: Graph, transfer: Transfer, devices: int) -> bool:
    """A gather among some devices may leave the array split among the others."""
    if transfer.devices == devices:
        return True
    others, gathered = devices // (transfer.devices or devices), transfer.array.size or 1
    types = [value.type for value in _around(graph, transfer)]
    if all(_extents(type_) != _extents(transfer.array) for type_ in types):
        return False
    ways = (divmod(type_.size or 0, gathered) for type_ in types)
    return not any(way > 1 and not rest and others % way == 0 for way, rest in ways)
