"""`jpviz.draw`, and the entry point of 0.1.7 that takes a jaxpr."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

from jpviz._api.tracing import Names, Positions, trace
from jpviz._view.options import checked

if TYPE_CHECKING:
    import pydot


def draw(
    f: Any,
    collapse_primitives: bool = True,
    show_avals: bool = True,
    *,
    max_nodes: int | Literal["auto"] | None = "auto",
    depth: int | None = None,
    expand: Names = (),
    focus: str | None = None,
    color_by: str | None = None,
    groups: bool = True,
    findings: bool = True,
    compiled: bool = False,
    static_argnums: Positions = (),
    static_argnames: Names = (),
) -> Callable[..., pydot.Dot]:
    """`draw(f)(*args, **kwargs)` is the picture of that call, as a `pydot.Dot`.

    Args:
        f: Any callable, a Flax or Equinox module, a jaxpr or a `jax.jit(f).trace(...)`.
        collapse_primitives: Draw a sub-function made only of primitives as one node.
        show_avals: Show types.
        max_nodes: The most nodes to draw; None for no limit. "auto" fits one page.
        depth: Open this many levels of groups, and no more.
        expand: Names or patterns (`Block_*`) of groups to open.
        focus: Draw only this group, or only what feeds this output.
        color_by: "flops", "bytes", "memory", "dtype", "sharding" or "communication".
        groups: Group by Python function, module and scope. False shows the jaxpr as it is.
        findings: Mark probable mistakes.
        compiled: Compile it too, and show the transfers that XLA adds.
        static_argnums: Positions of arguments that are not to be traced.
        static_argnames: Names of such arguments.
    """
    options = checked(
        collapse_primitives=collapse_primitives, show_avals=show_avals, max_nodes=max_nodes,
        depth=depth, expand=expand, focus=focus, color_by=color_by, groups=groups,
        findings=findings,
    )  # fmt: skip
    tracer = trace(
        f, compiled=compiled, static_argnums=static_argnums, static_argnames=static_argnames
    )
    return lambda *args, **kwargs: tracer(*args, **kwargs).draw(**asdict(options))


def draw_dot_graph(fn: Any, collapse_primitives: bool = True, show_avals: bool = True) -> pydot.Dot:
    """The picture of a jaxpr, as `jax.make_jaxpr(f)(*args)` gives it."""
    return draw(fn, collapse_primitives, show_avals)()
