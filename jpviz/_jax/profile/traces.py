"""Reading the files that `jax.profiler` writes."""

import gzip
import json
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax

from jpviz._ir.events import Event, Line, Trace
from jpviz._jax import compat

_SUFFIX = ".xplane.pb"
_DEVICE_NAMES = ("device_type_string", "gpu_device_name")
# Field numbers of tsl's xplane.proto and of XLA's hlo.proto.
_PLANES, _PLANE_NAME, _EVENT_METADATA, _MAP_VALUE = 1, 2, 4, 2
_METADATA_NAME, _METADATA_STATS, _STAT_BYTES, _HLO_MODULE = 2, 5, 6, 1


def trace_files(path: Path) -> list[Path]:
    """The file, or those under a folder, the newest first."""
    if path.is_file():
        return [path]
    # A session's folder is named after its time, which survives a copy as its mtime may not.
    return sorted(path.rglob(f"*{_SUFFIX}"), key=lambda file: file.parent.name, reverse=True)


def read_trace(file: Path) -> Trace:
    """The accelerators' events; the host's if they have none."""
    if jax.profiler.ProfileData is None:
        return _read_json(file)
    try:
        data = jax.profiler.ProfileData.from_serialized_xspace(file.read_bytes())
    except (RuntimeError, ValueError):
        raise ValueError(f"{file} is damaged, or is not a {_SUFFIX} file of jax.profiler") from None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "builtin type .* has no __module__")  # jaxlib's own.
        planes = [plane for plane in data.planes if plane.name.startswith("/device:")]
        lines = [line for plane in planes for line in _lines(plane)]
        stats = dict(planes[0].stats) if lines else {}
        lines = lines or [line for plane in data.planes for line in _lines(plane)]
    return Trace(lines, next((str(stats[key]) for key in _DEVICE_NAMES if key in stats), ""))


def _lines(plane: Any) -> Iterator[Line]:
    for line in plane.lines:
        events = [
            _event(event.name, event.start_ns * 1e-9, event.duration_ns * 1e-9, dict(event.stats))
            for event in line.events
        ]
        if events:
            yield Line(plane.name, line.name, events)


def _event(name: str, start: float, seconds: float, stats: Mapping[str, Any]) -> Event:
    if "hlo_op" not in stats:
        return Event(name, start, start + seconds)
    program = (
        f"{stats['hlo_module']}({stats.get('program_id', '')})" if "hlo_module" in stats else ""
    )
    device = int(stats.get("device_ordinal", 0))
    return Event(name, start, start + seconds, str(stats["hlo_op"]), program, device)


def _read_json(file: Path) -> Trace:
    """Read the Trace Event copy of a trace, for an older JAX that cannot read its own."""
    twin = file.with_name(file.name.removesuffix(_SUFFIX) + ".trace.json.gz")
    if not twin.is_file():
        raise ValueError(
            f"JAX {jax.__version__} cannot read {file} without {twin.name} beside it: "
            "use a newer JAX"
        )
    names: dict[tuple[int, int | None], str] = {}
    threads: dict[tuple[int, int], list[Event]] = defaultdict(list)
    for event in json.loads(gzip.decompress(twin.read_bytes()).decode(errors="replace"))[
        "traceEvents"
    ]:
        args = event.get("args", {})
        if event.get("ph") == "X":
            times = event["ts"] * 1e-6, event.get("dur", 0) * 1e-6
            threads[event["pid"], event["tid"]].append(_event(event["name"], *times, args))
        elif event.get("name") in ("process_name", "thread_name"):
            names[event["pid"], event.get("tid")] = args["name"]
    lines = [
        Line(names.get((process, None), ""), names.get((process, thread), ""), events)
        for (process, thread), events in threads.items()
    ]
    return Trace([line for line in lines if line.platform != "cpu"] or lines)


def program_texts(file: Path, programs: list[str]) -> Iterator[tuple[str, str]]:
    """The optimised HLO of each of these programs that the trace holds, in their order.

    jaxlib's reader hides the metadata that it is kept in, so that is read from the wire format.
    """
    protos = {}
    for plane in _fields(memoryview(file.read_bytes()), _PLANES):
        if b"".join(_fields(plane, _PLANE_NAME)) == b"/host:metadata":
            for metadata in _fields(plane, _EVENT_METADATA, _MAP_VALUE):
                name = b"".join(_fields(metadata, _METADATA_NAME)).decode(errors="replace")
                for proto in _fields(metadata, _METADATA_STATS, _STAT_BYTES, _HLO_MODULE):
                    protos[name] = proto
    for program in programs:
        # An older JAX does not number the programs of the CPU's events.
        found = [name for name in protos if program in (name, name.rpartition("(")[0] + "()")]
        if len(found) > 1:
            raise ValueError(
                f"{file} has several programs called {program[:-2]}, and the JAX that wrote it "
                "does not say which kernels are whose: record one alone, or use a newer JAX"
            )
        yield from ((program, compat.hlo_text(bytes(protos[name]))) for name in found)


def _fields(message: memoryview, number: int, *deeper: int) -> Iterator[memoryview]:
    """The strings or messages that a path of field numbers leads to in a protocol buffer."""
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        wire_type = key & 7
        if wire_type in (1, 5):
            at += 8 if wire_type == 1 else 4
            continue
        length, at = _varint(message, at)
        if wire_type == 2:
            content, at = message[at : at + length], at + length
            if key >> 3 == number:
                yield from _fields(content, *deeper) if deeper else [content]


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """The number, and where it stops."""
    number = 0
    for at in range(start, len(message)):
        number |= (message[at] & 0x7F) << 7 * (at - start)
        if message[at] < 0x80:
            return number, at + 1
    return number, len(message)
