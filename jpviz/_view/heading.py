"""The title of a picture, and the lines under it."""

import re
import textwrap

from jpviz._analysis.parameters import parameters_of
from jpviz._format import counted, shorten
from jpviz._ir import Body, Graph
from jpviz._view.bundles import parameters_text
from jpviz._view.diagram import Line, line
from jpviz._view.names import brief, cut, is_anonymous
from jpviz._view.view import View

_MOST_STATICS = 4
_WIDTH = 96


def heading_of(view: View) -> tuple[Line, ...]:
    graph, overlay = view.scene.graph, view.painter.colouring
    remarks = [f"{overlay.title}: {overlay.summary}"] if overlay else []
    rows = [row for remark in (*remarks, *view.remarks) for row in _wrapped(remark)]
    title = _name_of(graph) if view.options.title is None else view.options.title
    first = [line((title, "heading"), (subtitle_of(graph), "small"))] if title else []
    return (*first, *(line((row, "small")) for row in rows))


def subtitle_of(graph: Graph) -> str:
    """`value_and_grad of loss_fn · 666k parameters · 6,493 operations`."""
    parameters = parameters_of(graph).total
    words = [_transformations(graph), parameters_text(parameters) if parameters else ""]
    words.append(counted(graph.root.size, "operation"))
    if graph.mesh:
        words.append(f"mesh({', '.join(f'{axis}={size}' for axis, size in graph.mesh)})")
    statics = [
        f"{brief(n, 20)}={shorten(text, 24)}" for n, text in graph.statics if n.isidentifier()
    ]
    if statics:
        more = f" and {len(statics) - _MOST_STATICS} more" if statics[_MOST_STATICS:] else ""
        words.append(f"static {', '.join(statics[:_MOST_STATICS])}{more}")
    return " · ".join(filter(None, words))


def _name_of(graph: Graph) -> str:
    arguments = ", ".join(dict.fromkeys(leaf.keys[0] for leaf in graph.inputs if leaf.keys))
    return cut(f"lambda {arguments or '()'}", 40) if graph.name == "lambda" else graph.name


def _transformations(graph: Graph) -> str:
    """The function's transformations, else those of the first call in it that has any."""
    body = graph.root
    found = [(body.transforms, graph.name)]
    while len(body.ops) == 1 and body.ops[0].form == "call":
        body = graph.bodies[body.ops[0].regions[0].body]
    outer = [number for number, g in enumerate(body.groups) if g.parent is None and g.transforms]
    found += [(body.groups[number].transforms, _called(body, number)) for number in outer]
    called = (graph.bodies[op.regions[0].body] for op in body.ops if op.form == "call")
    found += [(inner.transforms, inner.name) for inner in called if inner.origin == "user"]
    for transforms, name in found:
        if shown := [each for each in transforms if each != "checkpoint"]:
            return " of ".join([*shown, name])
    return ""


def _called(body: Body, number: int) -> str:
    """A group's name; for a lambda, that of the first call in it."""
    name = body.groups[number].name
    inner = (g.name for g in body.groups if g.parent == number and g.kind != "primitive")
    return next(inner, name) if is_anonymous(name) else name


def _wrapped(text: str) -> list[str]:
    """Never between a number and its unit."""
    rows = textwrap.wrap(re.sub(r"(?<=\d) ", "\xa0", text), _WIDTH, max_lines=4)
    return [row.replace("\xa0", " ") for row in rows]
