"""An index out of bounds, in words."""

from collections.abc import Iterator

from jpviz._analysis.values.indices import OutOfBounds, out_of_bounds
from jpviz._ir import Finding, Graph, source_of
from jpviz._ir.sites import op_at, value_at
from jpviz._report.values import words

_IF_MEANT = {"clamped": 'mode="clip"', "dropped": 'mode="drop"', "filled": "a fill_value"}


def findings(graph: Graph) -> Iterator[Finding]:
    for found in out_of_bounds(graph):
        source, badge = source_of(graph, found.path), f"index {found.value} {found.effect}"
        message = what_happened(graph, found, words.in_library(graph, found.path))
        yield Finding(
            "out_of_bounds", message, source, remedy(graph, found), found.record.place, badge
        )


def what_happened(graph: Graph, found: OutOfBounds, library: str = "") -> str:
    record, array = found.record, value_at(graph, found.array)
    what = f"Index {found.value}"
    if record.window > 1:
        what = f"A slice of {record.window} from index {found.value}"
    nearest = 0 if record.value < 0 else record.extent - record.window
    fill = str(op_at(graph, found.path).param("fill_value"))
    effect = {
        "clamped": f"it was clamped to {nearest}",
        "dropped": "the update was dropped",
        "filled": f"the lookup filled in {words.SPELLED.get(fill, fill)}",
    }[found.effect]
    when = f", in {words.iterations(record.trips)}" if record.trips else ""
    return (
        f"{what} is out of bounds for axis {record.axis} of "
        f"{array.name or 'an array'} {array.type.text}{library}, which "
        f"has size {record.extent}{when}: {effect}."
        + (f" In all, {record.times:,} indices were out of bounds." if record.times > 1 else "")
    )


def remedy(graph: Graph, found: OutOfBounds) -> str:
    record = found.record
    if record.window > 1:
        return (
            f"Start the slice at {record.extent - record.window} at most, or pad the array. If the "
            "shift is meant, clip the start yourself."
        )
    has_mode = not op_at(graph, found.path).primitive.startswith("dynamic")
    if_meant = f"say so with {_IF_MEANT[found.effect]}" if has_mode else "clip it yourself"
    hint = " (indices count from 0)" if found.value == record.extent else ""
    return (
        f"Keep the index within 0 to {record.extent - 1}{hint}, or enlarge the array. If it is "
        f"meant, {if_meant}."
    )
