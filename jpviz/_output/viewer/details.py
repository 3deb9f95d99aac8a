"""What the page knows of each equation: for search, the details panel and following a value."""

import itertools
from typing import Any

from jpviz._format import printable, shorten
from jpviz._ir import Param, Type
from jpviz._output.viewer.columns import Strings, lists, or_none, table
from jpviz._view.scene import Scene

_LONGEST_PARAM = 2000


def details_data(scene: Scene) -> dict[str, Any]:
    graph, strings = scene.graph, Strings({"": 0})
    bodies = graph.bodies
    ops = [op for body in bodies for op in body.ops]
    regions = [region for op in ops for region in op.regions]
    # Keyed by `repr`, since 1, 1.0 and True are equal.
    keys = [repr(op.params) for op in ops]
    described = {key: op.params for key, op in zip(keys, ops)}
    params = {key: at for at, key in enumerate(described)}
    first_regions = itertools.accumulate((len(op.regions) for op in ops), initial=0)
    rows = [
        (strings[op.primitive], params[key], strings[", ".join(op.effects)], or_none(op.frame), at)
        for op, key, at in zip(ops, keys, first_regions)
    ]
    types: dict[Type, int] = {}
    values = [
        (
            strings[value.name],
            types.setdefault(value.type, len(types)),
            strings[value.literal or ""],
        )
        for number, body in enumerate(bodies)
        for value in (scene.value(number, at) for at in range(len(body.values)))
    ]
    frames = [
        (strings[f.file], f.line, strings[f.function], or_none(f.caller), f.library)
        for f in graph.frames
    ]
    starts = (
        itertools.accumulate((len(body.ops) for body in bodies), initial=0),
        itertools.accumulate((len(body.values) for body in bodies), initial=0),
    )
    return {
        "ops": table("primitive params effects frame regions", [*rows, (0, 0, 0, 0, len(regions))]),
        "operands": lists([op.operands for op in ops]),
        "results": lists([op.results for op in ops]),
        "params": [[(name, _param(value)) for name, value in p] for p in described.values()],
        "bodies": table("ops values", zip(*starts)),
        "inputs": lists([body.inputs for body in bodies]),
        "outputs": lists([body.outputs for body in bodies]),
        "consts": lists([body.consts for body in bodies]),
        "inputSlots": lists([[or_none(port.slot) for port in r.inputs] for r in regions]),
        "outputSlots": lists([[or_none(port.slot) for port in r.outputs] for r in regions]),
        "values": table("name type literal", values),
        "types": [(printable(t.text), printable(t.dtype), _shape(t)) for t in types],
        "frames": table("file line name caller library", frames),
        "sources": [
            (printable(file), [(n, printable(lines[n].expandtabs(4))) for n in sorted(lines)])
            for file, lines in graph.sources.items()
        ],
        "leaves": {
            "input": [printable(leaf.name) for leaf in graph.inputs],
            "output": [printable(leaf.name) for leaf in graph.outputs],
        },
        "strings": strings.texts(),
    }


def _param(value: Param) -> str:
    return shorten(printable(str(value)), _LONGEST_PARAM)


def _shape(type_: Type) -> str:
    return f"[{','.join(map(str, type_.shape))}]"
