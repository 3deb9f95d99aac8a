"""`compiled=True`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jpviz._ir import Graph

if TYPE_CHECKING:
    from jpviz._jax.capture.tracing import Traced


def compiled_graph(traced: Traced) -> Graph:
    from jpviz._jax import sharding

    return sharding.laid_out(traced, True)
