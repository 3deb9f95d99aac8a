"""The public functions. JAX is imported only by those that need it, when they are called."""

from jpviz._api.comparing import diff
from jpviz._api.drawing import draw, draw_dot_graph
from jpviz._api.loading import load
from jpviz._api.profiling import profile
from jpviz._api.running import run
from jpviz._api.tracing import trace
from jpviz._api.watching import watch

__all__ = ["diff", "draw", "draw_dot_graph", "load", "profile", "run", "trace", "watch"]
