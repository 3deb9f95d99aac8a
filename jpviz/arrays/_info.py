"""The panel of facts about one array."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.sharding import AbstractMesh, NamedSharding
from rich import box
from rich.console import Group
from rich.panel import Panel

from jpviz._format import counted, size
from jpviz._jax.compat import local_shards
from jpviz.arrays._console import show, text
from jpviz.arrays._facts import Facts, array_leaves, facts_of, is_array, when_known
from jpviz.arrays._internals import is_key
from jpviz.arrays._labels import label_array, label_of
from jpviz.arrays._layout import Layout, device_names, spec_text
from jpviz.arrays._tree import tree_printer

_LISTED_SHARDS = 16


def sharding_info(arr: Any, name: str | None = None) -> None:
    """Print the shape, size and sharding of an array, or a table for a pytree of arrays.

    `name` is the title, and becomes the array's label. Under `jit` this prints the sharding
    that the compiler chose, once for each compilation.
    """
    leaves = array_leaves(arr)
    if leaves and name is not None:
        label_array(arr, name)
    when_known(leaves.values(), _printer(arr, name))


def simple_array_info(arr: Any, name: str | None = None) -> None:
    """Print what `sharding_info` does, but at once, and with no label and no trace in a jaxpr.

    For a traced value, the sharding is shown only if its type has it.
    """
    _printer(arr, name)([facts_of(leaf) for leaf in array_leaves(arr).values()])


def _printer(arr: Any, name: str | None) -> Callable[[list[Facts]], None]:
    title = "" if name is None else str(name)
    if is_array(arr):
        title, value = title or label_of(arr), _scalar_value(arr)
        return lambda facts: _show_panel(title, list(_lines(facts[0], value)))
    if array_leaves(arr):
        return tree_printer(arr, title)
    lines = _plain_lines(arr)
    return lambda _: _show_panel(title, lines)


def _show_panel(title: str, lines: list[str]) -> None:
    heading = text(title, "bold") if title else None
    show(Panel(Group(*map(text, lines)), box.ROUNDED, title=heading, expand=False))


def _plain_lines(value: Any) -> list[str]:
    kind = f"type: {type(value).__name__}"
    if value is None or isinstance(value, int | float | complex):
        return [kind, f"value: {value}"]
    if jax.tree_util.all_leaves([value]):
        raise ValueError(f"expected an array, a number or a pytree of arrays, not {type(value)}")
    length = [f"length: {len(value)}"] if isinstance(value, list | tuple | dict) else []
    return [kind, *length, "holds no arrays"]


def _scalar_value(array: Any) -> str | None:
    """The value of a 0-d array, as text. No other array's data is ever read."""
    facts = facts_of(array)
    if facts.shape:
        return None
    if facts.kind == "numpy":
        return str(array)
    if facts.kind != "jax" or facts.deleted or facts.unreduced or is_key(array):
        return None
    try:
        return next((str(jax.device_get(shard)) for shard in local_shards(array)), None)
    except jax.errors.JaxRuntimeError as error:  # A transfer guard, or a failed computation.
        return f"unavailable ({error})"


def _lines(facts: Facts, value: str | None) -> Iterator[str]:
    layout = facts.layout
    yield f"shape: {facts.shape}"
    yield f"dtype: {facts.dtype}"
    if value is not None:
        yield f"value: {value}"
    if not facts.symbolic:
        yield f"size: {size(facts.nbytes)}"
    flags = {
        "deleted": facts.deleted,
        "numpy array": facts.kind == "numpy",
        "!is_fully_addressable": layout and layout.spans_processes,
        "called in jit or another transformation": facts.kind == "tracer",
        "ShapeDtypeStruct": facts.kind == "struct",
        "weakly-typed": facts.weak,
    }
    yield from (flag for flag, applies in flags.items() if applies)
    yield from _device_lines(facts.sharding)
    if facts.varying_axes:
        yield f"vma: {{{', '.join(facts.varying_axes)}}}"
    if facts.manual_axes:
        yield f"per-device block along manual axes: {', '.join(facts.manual_axes)}"
    if facts.batch_axes:
        axes = sorted(facts.batch_axes)
        yield f"in vmap: the batch has shape {facts.batch_shape}, mapped along {axes}"
    if layout:
        yield from _sharding_lines(facts, layout)
    if facts.undecided:
        yield f"{'further ' if layout else ''}sharding: not known while tracing"


def _device_lines(sharding: Any) -> Iterator[str]:
    if sharding is None or isinstance(getattr(sharding, "mesh", None), AbstractMesh):
        return
    if len(sharding.device_set) == 1 and sharding.device_set != {jax.local_devices()[0]}:
        yield f"device: {next(iter(sharding.device_set))}"
    usual = {device.default_memory().kind for device in sharding.addressable_devices}
    if usual and sharding.memory_kind not in {None, *usual}:
        yield f"memory_kind: {sharding.memory_kind}"


def _sharding_lines(facts: Facts, layout: Layout) -> Iterator[str]:
    sharding, several = facts.sharding, len(layout.shards) > 1
    if not layout.sharded_axes and not facts.undecided and (several or jax.device_count() > 1):
        yield "not sharded"
    if isinstance(sharding, NamedSharding):
        yield f"NamedSharding: {spec_text(sharding.spec)}"
        yield "mesh: " + ", ".join(f"{name}={n}" for name, n in sharding.mesh.shape.items())
    elif several:
        yield type(sharding).__name__
    first = min(layout.local or layout.shards, key=lambda shard: shard.id)
    for axis in layout.sharded_axes:
        length, parts = layout.shape[axis], layout.parts[axis]
        yield (
            f"{facts.axis_name(axis)} is sharded: {device_names([first])} contains "
            f"{layout.span(axis, first.tile[axis])} (1/{parts})"
        )
        uneven = f", uneven: padded to {layout.shard_shape[axis] * parts}" if length % parts else ""
        yield f"  Total size: {length}{uneven}"
    if layout.sharded_axes:
        yield f"per device: {layout.shard_shape}, {size(facts.device_bytes)}"
    if facts.unreduced:
        yield "unreduced: devices hold partial results"
    elif layout.copies > 1 and not facts.manual_axes and not facts.undecided:
        what = "each shard is " if layout.sharded_axes else ""
        yield f"{what}replicated on {layout.copies} devices"
    if layout.spans_processes:
        yield from _local_lines(layout)


def _local_lines(layout: Layout) -> Iterator[str]:
    local = sorted(layout.local, key=lambda shard: shard.id)
    yield f"local to process {jax.process_index()}: {len(local)} of {len(layout.shards)} shards"
    if local and not layout.sharded_axes:
        yield f"  whole on {device_names(local)}"
        return
    for shard in local[:_LISTED_SHARDS]:
        spans = ", ".join(layout.span(axis, part) for axis, part in enumerate(shard.tile))
        yield f"  {device_names([shard])} holds [{spans}]"
    if len(local) > _LISTED_SHARDS:
        yield f"  and {counted(len(local) - _LISTED_SHARDS, 'more shard')}"
