"""`stale_cache`: JAX would run a function as it was before an edit."""

from collections.abc import Iterator

from jpviz._ir import Finding, Graph, place_of, source_of
from jpviz._ir.index import index_of

_REMEDY = "Call jax.clear_caches(), or define {} again, so that JAX traces the edited code."


def find(graph: Graph) -> Iterator[Finding]:
    stale = graph.call.stale if graph.call else ()
    if not stale:
        return
    own = [one for one in stale if one.source] or stale
    names = list(dict.fromkeys(one.name for one in own))
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    message = (
        f"JAX has cached an earlier version of {listed}, and a real call would still run that. "
        "The program shown is what the code says now."
    )
    place, called_at = _call_of(graph, names[0])
    source = own[0].source or called_at
    yield Finding("stale_cache", message, source, _REMEDY.format(listed), place)


def _call_of(graph: Graph, name: str) -> tuple[str, str]:
    """The place and source of an operation whose body was traced from that function."""
    for index, body in enumerate(graph.bodies):
        for at, op in enumerate(body.ops):
            if any(graph.bodies[region.body].name == name for region in op.regions):
                path = index_of(graph).first_path(index, at)
                return place_of(path), source_of(graph, path)
    return "", ""
