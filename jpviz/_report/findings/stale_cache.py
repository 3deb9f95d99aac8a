"""`stale_cache`: JAX would run a function as it was before an edit."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph, source_of
from jpviz._ir.index import index_of
from jpviz._report.findings._wording import joined


def find(graph: Graph) -> Iterator[Finding]:
    stale = graph.call.stale if graph.call else ()
    if not stale:
        return
    own = [one for one in stale if one.source] or stale
    spelled = ("a lambda" if one.name == "lambda" else one.name or graph.name for one in own)
    names = list(dict.fromkeys(spelled))
    yield Finding(
        "stale_cache",
        f"JAX has cached an earlier version of {joined(names)}, and a real call would still run "
        "that. The program shown is what the code says now.",
        own[0].source or _first_line_of(graph, own[0].name),
        "Call jax.clear_caches(), or define the function again, so that JAX traces the edit.",
        # On the result, which is what differs, and which every picture shows.
        "out0" if graph.outputs else "",
        f"stale cache: JAX runs an older {names[-1].removeprefix('a ')}",
    )


def _first_line_of(graph: Graph, name: str) -> str:
    """The first line of a function that JAX knows only by a library's wrapper."""
    for index, body in enumerate(graph.bodies):
        if body.ops and body.origin == "user" and body.name.startswith(name):
            return source_of(graph, index_of(graph).first_path(index, 0))
    return ""
