"""The parameters of Pallas' primitives that tell their cost: grids, cores and tile shapes."""

import contextlib
from collections.abc import Iterator
from typing import Any

from jpviz._jax import compat


def grid_params(eqn: Any) -> dict[str, Any]:
    """A `pallas_call`'s parameters. Its first operands are a run-time grid and index tables."""
    grid = compat.pallas_grid(eqn)
    return {
        **eqn.params,
        "grid_mapping": None,
        "grid": grid.extents,
        "largest_grid": _largest_grid(eqn, grid.extents) if grid.run_time_extents else None,
        "vmapped_dims": grid.vmapped_dims or None,
        "index_operands": grid.run_time_extents + grid.index_tables or None,
    }


def _largest_grid(eqn: Any, extents: tuple[Any, ...]) -> tuple[int, ...] | None:
    """An upper bound for each extent, which cannot pass the end of an array that it indexes."""
    limits = [(axis, n) for axis, n in enumerate(extents) if isinstance(n, int)]
    with contextlib.suppress(AttributeError, TypeError):  # Another JAX's blocks: it is unknown.
        for block in compat.pallas_blocks(eqn):
            limits += _index_limits(block, len(extents))
    least = dict(sorted(limits, reverse=True))
    return tuple(n for _, n in sorted(least.items())) if len(least) == len(extents) else None


def _index_limits(block: compat.Block, rank: int) -> Iterator[tuple[int, int]]:
    """Each grid axis that numbers a block or looks one up in a table, and the limit that sets."""
    axes = {id(variable): axis for axis, variable in enumerate(block.index_map.invars[:rank])}
    for index, extent, step in zip(block.index_map.outvars, block.array_shape, block.shape):
        if step and id(index) in axes:
            yield axes[id(index)], -(-extent // step)
    for eqn in block.index_map.eqns:
        if eqn.primitive.name == "get" and len(eqn.invars) == 2 and id(eqn.invars[1]) in axes:
            yield axes[id(eqn.invars[1])], max(eqn.invars[0].aval.shape)


def mesh_params(eqn: Any) -> dict[str, Any]:
    """The parameters of `pl.kernel` and `core_map`, with their mesh of cores as a named grid."""
    cores = compat.pallas_cores(eqn)
    return {
        **{name: eqn.params.get(name) for name in ("name", "cost_estimate", "interpret")},
        "grid": tuple(cores.values()),
        "grid_names": tuple(cores),
    }


def tile_params(eqn: Any) -> dict[str, Any]:
    """The shapes of a tensor core product's tiles, as far as they can be read."""
    shapes: list[tuple[int, ...]] = []
    with contextlib.suppress(AttributeError, TypeError, ValueError, NotImplementedError):
        shapes += compat.pallas_tiles(eqn)
    return {"tiles": tuple(shapes)}
