"""See what JAX made of your code: `jpviz.draw(f)(*args)`."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from jpviz import arrays, dot, timing
    from jpviz._api import diff, draw, draw_dot_graph, load, profile, run, trace, watch
    from jpviz._ir import Finding
    from jpviz._output.graphviz import RenderError, view_pydot
    from jpviz._program import Program

__version__ = "1.1.0"
__all__ = [
    "Finding",
    "Program",
    "RenderError",
    "arrays",
    "diff",
    "dot",
    "draw",
    "draw_dot_graph",
    "load",
    "profile",
    "run",
    "timing",
    "trace",
    "view_pydot",
    "watch",
]

_HOMES = {
    "Finding": "_ir",
    "Program": "_program",
    "RenderError": "_output.graphviz",
    "view_pydot": "_output.graphviz",
}


def __getattr__(name: str) -> _typing.Any:
    """Import each part on first use, so that `import jpviz` costs nothing and needs no JAX."""
    if name in ("arrays", "dot", "timing"):
        return _importlib.import_module(f"jpviz.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'jpviz' has no attribute {name!r}")
    globals()[name] = found = getattr(
        _importlib.import_module(f"jpviz.{_HOMES.get(name, '_api')}"), name
    )
    return found


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: _typing.Any) -> None:
    """`%load_ext jpviz` adds the `%jpviz` magic."""
    from jpviz._magic import register

    register(shell)
