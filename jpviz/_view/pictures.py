"""The way into the view: a program's facts and the user's options give a view, and a diagram."""

from jpviz._collector import collector_paused
from jpviz._report.registry import Facts
from jpviz._view.choose import choose
from jpviz._view.compose import compose, fits_page
from jpviz._view.diagram import Diagram
from jpviz._view.extent import SHEETS, WINDOW, Pages
from jpviz._view.options import Options
from jpviz._view.paint import Painter
from jpviz._view.reopen import first_choice, reopened
from jpviz._view.view import View

_MEASURED_BY = {
    "time": "jpviz.profile(f)(*args)",
    "values": "jpviz.run(f)(*args)",
    "diff": "jpviz.diff(before, after)",
    "fusion": "jpviz.trace(f, compiled=True)(*args)",
    "roofline": "jpviz.trace(f, device=...)(*args)",
}


def view_of(facts: Facts, options: Options, pages: Pages = SHEETS) -> View:
    if options.opened is None:
        return choose(facts.graph, options, painter_of(facts, options), pages)
    view = reopened(view_of(facts, *first_choice(options)), options.opened)
    return view._replace(painter=painter_of(facts, options), options=options)


@collector_paused()
def window_view_of(facts: Facts, options: Options) -> View:
    """The static picture's view; or a more folded one, where only a tall sheet would hold that."""
    view = view_of(facts, options)
    is_paged = options.max_nodes == "auto" and options.depth is None and view.scene.statements
    if not is_paged or options.opened is not None or fits_page(view._replace(pages=WINDOW)):
        return view
    return view_of(facts, options, WINDOW)


def painter_of(facts: Facts, options: Options) -> Painter:
    name, graph = options.color_by, facts.graph
    colouring = facts.answer if name is None else facts.overlay(name)
    if name and colouring is None:
        if name in _MEASURED_BY:
            raise ValueError(f"color_by={name!r} needs a program from {_MEASURED_BY[name]}")
        if name in facts.names():
            may_be_added = name == "communication" and graph.mesh and graph.compiled is None
            advice = "; the compiler may add some: pass compiled=True" if may_be_added else ""
            raise ValueError(f"color_by={name!r} has nothing to show in this program{advice}")
        raise ValueError(f"color_by={name!r} is not one of {', '.join(map(repr, facts.names()))}")
    sent = facts.overlay("communication") if graph.mesh else None
    # The notes that go with measured amounts mean nothing without them.
    measured = (overlay for overlay in facts.answers if not overlay.amounts)
    noted = {overlay.name: overlay for overlay in (*measured, sent, colouring) if overlay}
    marks = [facts.finding_marks] if options.findings else []
    return Painter(graph, colouring, [*noted.values(), *marks])


@collector_paused()
def diagram_of(facts: Facts, options: Options) -> Diagram:
    return compose(view_of(facts, options))
