"""A program as text for a terminal: its outline, then what is known about it."""

from jpviz._output.text.answers import answer_lines, finding_lines, heading_lines
from jpviz._output.text.columns import aligned
from jpviz._output.text.rows import rows_of
from jpviz._output.text.screen import FILE, Screen, standard_output
from jpviz._report.registry import Facts
from jpviz._view.options import Options
from jpviz._view.pictures import view_of

__all__ = ["FILE", "Screen", "finding_lines", "outline", "standard_output"]


def outline(facts: Facts, options: Options, screen: Screen | None = None) -> str:
    """Folded as the picture is. With no `screen`, it suits wherever standard output goes."""
    screen = screen or standard_output()
    view = view_of(facts, options)
    findings = facts.findings if options.findings else ()
    return screen.joined(
        heading_lines(view, screen),
        aligned(rows_of(view), screen),
        *answer_lines(view, findings, screen),
        finding_lines(facts.graph, findings, screen),
    )
