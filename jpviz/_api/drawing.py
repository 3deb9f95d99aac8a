"""`jpviz.draw`, and the entry point of 0.1.7 that takes a jaxpr."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

from jpviz._api.tracing import Errors, Names, Positions, program_of, tracer_of
from jpviz._collector import collector_paused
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
    theme: Literal["light", "dark", "print"] = "light",
    direction: Literal["down", "right"] = "down",
    title: str | None = None,
    opened: Names = None,
    compiled: bool = False,
    device: Any = None,
    errors: Errors = "raise",
    static_argnums: Positions = (),
    static_argnames: Names = (),
) -> Callable[..., pydot.Dot]:
    """`draw(f)(*args, **kwargs)` is the picture of that call, as a `pydot.Dot`.

    Args:
        f: Any callable, a Flax or Equinox module, a jaxpr or a `jax.jit(f).trace(...)`.
        collapse_primitives: Draw each statement as one node. False draws each primitive.
        show_avals: Show types.
        max_nodes: The most nodes to draw; None for no limit. "auto" fits one page.
        depth: Open this many levels of groups, and no more.
        expand: What to open: functions, modules, patterns (`Block_*`), variables, `file.py:12`.
        focus: Draw only this group, or only what feeds this output.
        color_by: "flops", "bytes", "memory", "dtype", "sharding", "communication" or "fusion".
            "" leaves out the colours of a profile, a run or a diff.
        groups: Group by Python function, module and scope. False shows the jaxpr as it is.
        findings: Mark probable mistakes.
        theme: The colours. "print" is greyscale.
        direction: Which way the data flows.
        title: In place of the function's name. "" leaves the heading out.
        opened: Exactly what is open, as the viewer's "copy as Python" writes it.
        compiled: Compile it too, and show the transfers that XLA adds.
        device: A GPU or TPU, such as "h100", for the least time and whether the program fits.
        errors: "show" draws a function that fails as far as it got, in place of raising.
        static_argnums: Positions of arguments that are not to be traced.
        static_argnames: Names of such arguments.
    """
    options = checked(
        collapse_primitives=collapse_primitives, show_avals=show_avals, max_nodes=max_nodes,
        depth=depth, expand=expand, focus=focus, color_by=color_by, groups=groups,
        findings=findings, theme=theme, direction=direction, title=title, opened=opened,
    )  # fmt: skip
    from jpviz._output.graphviz import warmed_up

    tracer = tracer_of(f, static_argnums, static_argnames, errors=errors, comparable=False)
    program = program_of(tracer, compiled, device)

    def drawn(*args: Any, **kwargs: Any) -> pydot.Dot:
        with warmed_up(), collector_paused():
            return program(*args, **kwargs).draw(**asdict(options))

    return drawn


def draw_dot_graph(fn: Any, collapse_primitives: bool = True, show_avals: bool = True) -> pydot.Dot:
    """The picture of a jaxpr, as `jax.make_jaxpr(f)(*args)` gives it."""
    return draw(fn, collapse_primitives, show_avals)()
