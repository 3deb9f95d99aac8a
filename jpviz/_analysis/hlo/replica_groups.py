"""Which devices an XLA collective joins, and which mesh axes those lie along."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence

from jpviz._ir.mesh import Mesh

Groups = Sequence[Sequence[int]]

_IOTA = r"\[([\d,]+)\](?:T\(([\d,]+)\))?"
_COUNTED = re.compile(r"\[([\d,]+)\]<=" + _IOTA)
_MESH = re.compile(r"mesh\[(.*?)\](?:,? ?device_ids=\((.*)\))? ?\{(.*)\}")
_MESH_AXIS = re.compile(r"'(.*?)'=(\d+)")
_USED_AXIS = re.compile(r"'(.*?)'(?::\((\d+)\)(\d+))?")
_LISTED = re.compile(r"\{([\d,]+)\}")


def groups_of(attributes: Mapping[str, str], devices: int) -> Groups | None:
    """The groups of devices, by mesh position; a permutation's pairs. None if unreadable."""
    text = attributes.get("replica_groups") or attributes.get("source_target_pairs") or "{}"
    if "device_ids" in attributes:
        text += f", device_ids={attributes['device_ids']}"
    if text == "{}":
        return [range(devices)]
    try:
        if text.startswith("{"):
            return [_numbers(group) for group in _LISTED.findall(text)] or None
        if match := _COUNTED.fullmatch(text):
            ids, size = _iota(match[2], match[3]), _numbers(match[1])[-1]
            return [ids[start : start + size] for start in range(0, len(ids), size)]
        if match := _MESH.fullmatch(text):
            return _along_mesh(*match.groups())
    except (ValueError, LookupError, ZeroDivisionError):
        pass
    return None


def _numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def _coordinates(shape: Iterable[int]) -> list[tuple[int, ...]]:
    """The coordinates of each position, in row-major order."""
    return list(itertools.product(*map(range, shape)))


def _iota(shape: str, order: str | None) -> list[int]:
    """`arange(n).reshape(shape).transpose(order).ravel()`."""
    extents = _numbers(shape)
    axes = _numbers(order) if order else range(len(extents))
    strides = [math.prod(extents[axis + 1 :]) for axis in axes]
    positions = _coordinates(extents[axis] for axis in axes)
    return [sum(at * stride for at, stride in zip(position, strides)) for position in positions]


def _along_mesh(axes: str, ids: str | None, used: str) -> Groups:
    """`mesh['a'=2,'b'=4] {'b':(2)2}`: the last is the part of `b` of size 2 after a part of 2."""
    sizes = {name: int(size) for name, size in _MESH_AXIS.findall(axes)}
    order: Iterable[int] = itertools.count()
    if ids:
        match = re.fullmatch(_IOTA, ids)
        order = _iota(match[1], match[2]) if match else _numbers(ids)
    groups: dict[tuple[int, ...], list[int]] = {}
    for device, position in zip(order, _coordinates(sizes.values())):
        rest = dict(zip(sizes, position))
        for name, before, part in _USED_AXIS.findall(used):
            extent = int(part or sizes[name])
            stride = sizes[name] // (int(before or 1) * extent)
            rest[name] -= rest[name] // stride % extent * stride
        groups.setdefault(tuple(rest.values()), []).append(device)
    return list(groups.values())


def axes_along(groups: Groups, meshes: Iterable[Mesh], devices: int) -> tuple[str, ...]:
    """The axes on which the members of a group differ, in the mesh that they fit most closely."""
    options = []
    pairs = [(group[0], device) for group in groups for device in group]
    for mesh in meshes:
        if math.prod(size for _, size in mesh) == devices > max(map(max, groups)):
            at = _coordinates(size for _, size in mesh)
            options.append(
                [axis for n, axis in enumerate(mesh) if any(at[a][n] != at[b][n] for a, b in pairs)]
            )
    best = min(options, key=lambda axes: math.prod(size for _, size in axes), default=[])
    return tuple(name for name, _ in best)
