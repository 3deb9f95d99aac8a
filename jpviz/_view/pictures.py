"""The way into the view: a program's facts and the user's options give a view, and a diagram."""

from jpviz._collector import collector_paused
from jpviz._report.registry import Facts
from jpviz._view.choose import View, choose
from jpviz._view.compose import compose
from jpviz._view.diagram import Diagram
from jpviz._view.options import Options

_MEASURED_BY = {
    "time": "jpviz.profile(f)(*args)",
    "values": "jpviz.run(f)(*args)",
    "diff": "jpviz.diff(before, after)",
}


def view_of(facts: Facts, options: Options) -> View:
    name = options.color_by
    colouring = facts.answer if name is None else facts.overlay(name)
    if name is not None and colouring is None:
        if name in _MEASURED_BY:
            raise ValueError(f"color_by={name!r} needs a program from {_MEASURED_BY[name]}")
        if name in facts.names():
            may_be_added = (
                name == "communication" and facts.graph.mesh and not facts.graph.xla_memory
            )
            advice = "; the compiler may add some: pass compiled=True" if may_be_added else ""
            raise ValueError(f"color_by={name!r} has nothing to show in this program{advice}")
        raise ValueError(f"color_by={name!r} is not one of {', '.join(map(repr, facts.names()))}")
    sent = facts.overlay("communication") if facts.graph.mesh else None
    # The notes that go with measured amounts mean nothing without them.
    measured = (overlay for overlay in facts.graph.overlays if not overlay.amounts)
    noted = {overlay.name: overlay for overlay in (*measured, sent, colouring) if overlay}
    marks = [facts.finding_marks] if options.findings else []
    return choose(facts.graph, options, colouring, [*noted.values(), *marks])


@collector_paused()
def diagram_of(facts: Facts, options: Options) -> Diagram:
    return compose(view_of(facts, options))
