"""What every traced graph obeys and the rest of jpviz relies on, checked for one that was read."""

import contextlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jpviz._ir import Body, Graph, Op, Overlay, Region, Table, Type
from jpviz._ir.device import Device
from jpviz._ir.graph import LEAF_FORMS
from jpviz._ir.store.codec import Damage

_INDEX = "(0|[1-9][0-9]{0,17})"
_LEAF = re.compile(f"(in|out){_INDEX}")
_SHARED = re.compile(rf"b{_INDEX}\.{_INDEX}")
_PATH = re.compile(rf"{_INDEX}(\.{_INDEX})*")
_GROUP = re.compile(rf"((?:{_INDEX}\.{_INDEX}\.)*)g(?P<number>{_INDEX})")
_REGION_COUNTS = {"": 0, "call": 1, "while": 2, "scan": 1, "mapped": 1, "kernel": 1}
_LARGEST_ARRAY = 2**256
_LONGEST_SCAN = 2**64
_STRUCTURE = ("bodies", "frames", "sources")
_PLACE_FIELDS = frozenset(
    {"place", "places", "partial", "reveal", "amounts", "categories", "notes", "fractions",
     "partitions", "floors"}
)  # fmt: skip
"""In any record: a place, several, or a mapping by place."""
_AMOUNT_FIELDS = re.compile(r"(\w+_)?(seconds|bytes|runs|devices)|\w+_per_second")
"""In any record: a finite amount, or a mapping to such, that is not negative."""


def check(graph: Graph) -> None:
    with _inside("program"):
        _require(graph.bodies, "has no body")
        _require(len(graph.inputs) == len(graph.root.inputs), "names too few or too many inputs")
        _require(len(graph.outputs) == len(graph.root.outputs), "names too few or too many outputs")
        _require(all(leaf.keys for leaf in graph.inputs + graph.outputs), "has a nameless leaf")
        for at, leaf in enumerate(graph.inputs):
            _require(_is_index(leaf.same_as, at), "has an input that is the same as a later one")
        _require(all(size > 0 for _, size in graph.mesh), "has a mesh axis with no device")
        for at, frame in enumerate(graph.frames):
            if not _is_index(frame.caller, at):
                raise Damage("has a caller that does not come before it", f".frames[{at}]")
        for at in range(len(graph.bodies)):
            with _inside(f"bodies[{at}]"):
                _check_body(graph, at)
        called = {r.body for body in graph.bodies for op in body.ops for r in op.regions}
        _require(called >= set(range(len(graph.bodies) - 1)), "has a body that nothing calls")
        for name in graph._fields:
            if name not in _STRUCTURE and isinstance(getattr(graph, name), tuple):
                with _inside(name):
                    _check_records(graph, getattr(graph, name))


@contextlib.contextmanager
def _inside(step: str) -> Iterator[None]:
    try:
        yield
    except Damage as damage:
        raise damage.within(step) from None


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise Damage(fault)


def _is_index(index: int | None, count: int) -> bool:
    return index is None or 0 <= index < count


def _check_type(type_: Type) -> None:
    extents = [type_.itemsize, *(n for n in type_.shape if isinstance(n, int))]
    fits = min(extents) >= 0 and math.prod(filter(None, extents)) < _LARGEST_ARRAY
    _require(fits, "has a value of an impossible size")
    by_dimension = type_.shape if type_.sharding is None else type_.sharding
    _require(
        len(by_dimension) == len(type_.shape), "has a value whose sharding does not fit its shape"
    )


def _check_body(graph: Graph, index: int) -> None:
    body = graph.bodies[index]
    for type_ in {value.type for value in body.values}:
        _check_type(type_)
    known = {at for at, value in enumerate(body.values) if value.literal is not None}

    def define(values: Iterable[int]) -> None:
        for value in values:
            if value in known or not 0 <= value < len(body.values):
                raise Damage(f"defines value {value}, which is not there or is defined twice")
            known.add(value)

    define((*body.inputs, *body.consts))
    size = 0
    for at, op in enumerate(body.ops):
        try:
            _require(known.issuperset(op.operands), "uses a value that nothing before it defines")
            define(op.results)
            _require(_is_index(op.frame, len(graph.frames)), "has a frame that is not there")
            if op.effects:
                _check_effects(op)
            if op.regions or op.form:
                _check_regions(graph, index, op)
                size += sum(graph.bodies[region.body].size for region in op.regions)
        except Damage as damage:
            raise damage.within(f"ops[{at}]") from None
        size += op.form in LEAF_FORMS
    _require(known.issuperset(body.outputs), "returns a value that nothing defines")
    _require(size == body.size, "has a size that is not the number of its operations")
    _check_groups(body, len(graph.frames))


def _check_effects(op: Op) -> None:
    slots = set(map(str, range(len(op.operands))))
    for verb, _, slot in (effect.partition(" ") for effect in op.effects):
        if verb in ("read", "write"):
            _require(slot in slots, "has an effect on an operand that is not there")


def _check_regions(graph: Graph, owner: int, op: Op) -> None:
    count = _REGION_COUNTS.get(op.form, max(len(op.regions), 1))
    _require(len(op.regions) == count, f"has the wrong number of bodies for form {op.form!r}")
    _require(op.form != "cond" or op.operands, "is a cond with no predicate")
    length = op.param("length", 0) if op.form == "scan" else 0
    _require(
        isinstance(length, str) or (type(length) is int and 0 <= length < _LONGEST_SCAN),
        "has a bad length",
    )
    for region in op.regions:
        _require(0 <= region.body < owner, "calls a body that does not come before its own")
        _check_ports(op, region, graph.bodies[region.body])


def _check_ports(op: Op, region: Region, body: Body) -> None:
    sides = ((region.inputs, body.inputs, op.operands), (region.outputs, body.outputs, op.results))
    for ports, inside, outside in sides:
        _require(len(ports) == len(inside), "has ports that do not match its body")
        for port in ports:
            _require(_is_index(port.slot, len(outside)), "has a port whose slot is not there")
            is_loose = port.role in ("test", "ref", "unbound")
            _require(is_loose or port.slot is not None, "has a port with no slot")
    for value, result in region.written:
        fits = _is_index(value, len(body.inputs)) and _is_index(result, len(op.results))
        _require(fits, "writes a Ref that is not there")
    taken, given = (sum(port.role == "carry" for port in ports) for ports, _, _ in sides)
    if op.form == "while":
        is_test = region is op.regions[0]
        roles = ["test"] if is_test else ["carry"] * taken
        fits = taken == len(op.results) and [port.role for port in region.outputs] == roles
    else:
        fits = taken == given and (op.form == "scan" or not taken)
    _require(fits, "has carries that do not pair up")


def _check_groups(body: Body, frames: int) -> None:
    # For each parent, where its latest group stops.
    reached: dict[int | None, int] = {}
    for at, group in enumerate(body.groups):
        with _inside(f"groups[{at}]"):
            _require(_is_index(group.parent, at), "has a parent that does not come before it")
            _require(_is_index(group.frame, frames), "has a frame that is not there")
            parent = None if group.parent is None else body.groups[group.parent]
            start, stop = (0, len(body.ops)) if parent is None else (parent.start, parent.stop)
            fits = reached.get(group.parent, start) <= group.start < group.stop <= stop
            _require(fits, "overlaps another group, or lies outside its parent")
            reached[group.parent] = group.stop


def _check_records(graph: Graph, data: Any) -> None:
    """The rules that hold for a field of a given name or type, whatever record it is in."""
    if isinstance(data, Type):
        _check_type(data)
    elif isinstance(data, Table):
        fits = all(len(row.cells) == len(data.columns) for row in data.rows)
        _require(fits, "has a table whose rows do not match its columns")
    elif isinstance(data, Overlay):
        _check_places(graph, (place for place, _ in data.series))
    elif isinstance(data, Device):
        rates = (data.bytes_per_second, data.link_bytes_per_second, *data.flops_per_second.values())
        _require(data.flops_per_second and 0 not in rates, "lacks a rate")
    for name, member in zip(getattr(data, "_fields", ()), data):
        if name in _PLACE_FIELDS:
            _check_places(graph, [member] if isinstance(member, str) else member)
        elif _AMOUNT_FIELDS.fullmatch(name):
            amounts = member.values() if isinstance(member, Mapping) else [member]
            numbers = (amount for amount in amounts if isinstance(amount, int | float))
            _require(all(0 <= amount < math.inf for amount in numbers), f"has impossible {name}")
    for member in data.values() if isinstance(data, Mapping) else data:
        if isinstance(member, tuple | Mapping):
            _check_records(graph, member)


def _check_places(graph: Graph, places: Iterable[str]) -> None:
    for place in places:
        if place and not _exists(graph, place) and not _is_group(graph, place):
            raise Damage(f"names the place {place[:40]!r}, which is not in the program")


def _exists(graph: Graph, place: str) -> bool:
    if leaf := _LEAF.fullmatch(place):
        return int(leaf[2]) < len(graph.inputs if leaf[1] == "in" else graph.outputs)
    if shared := _SHARED.fullmatch(place):
        number, index = map(int, shared.groups())
        return number < len(graph.bodies) and index < len(graph.bodies[number].ops)
    return bool(_PATH.fullmatch(place)) and _last_body(graph, place) is not None


def _is_group(graph: Graph, place: str) -> bool:
    group = _GROUP.fullmatch(place)
    body = _last_body(graph, group[1]) if group else None
    return group is not None and body is not None and int(group["number"]) < len(body.groups)


def _last_body(graph: Graph, steps: str) -> Body | None:
    """The innermost body on a path; None if the path leads nowhere."""
    body, path = graph.root, [int(step) for step in steps.split(".") if step]
    try:
        for at in range(0, len(path), 2):
            op = body.ops[path[at]]
            if at + 1 < len(path):
                body = graph.bodies[op.regions[path[at + 1]].body]
    except IndexError:
        return None
    return body
