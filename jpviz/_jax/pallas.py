"""The parameters of Pallas' primitives that tell their cost: grids, cores and tile shapes."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax

from jpviz._jax import compat


def grid_params(eqn: Any) -> dict[str, Any]:
    """A `pallas_call`'s parameters. Its first operands are a run-time grid and index tables."""
    mapping = eqn.params["grid_mapping"]
    return {
        **eqn.params,
        "grid_mapping": None,
        "grid": mapping.grid,
        "largest_grid": _largest_grid(mapping) if mapping.num_dynamic_grid_bounds else None,
        "vmapped_dims": mapping.vmapped_dims or None,
        "index_operands": mapping.num_dynamic_grid_bounds + mapping.num_index_operands or None,
    }


def _largest_grid(mapping: Any) -> tuple[int, ...] | None:
    """A run-time extent cannot pass the end of an array that it indexes."""
    limits = [(axis, n) for axis, n in enumerate(mapping.grid) if isinstance(n, int)]
    with contextlib.suppress(
        AttributeError, TypeError
    ):  # Another JAX's blocks; then it is unknown.
        for block in mapping.block_mappings:
            limits += _index_limits(block, len(mapping.grid))
    least = dict(sorted(limits, reverse=True))
    return tuple(n for _, n in sorted(least.items())) if len(least) == len(mapping.grid) else None


def _index_limits(block: Any, rank: int) -> Iterator[tuple[int, int]]:
    """The grid axes that are used as they are, to number a block or to look one up in a table."""
    index_map, _ = compat.open_jaxpr(block.index_map_jaxpr)
    axes = {id(variable): axis for axis, variable in enumerate(index_map.invars[:rank])}
    array = getattr(block, "array_aval", None) or block.array_shape_dtype
    for index, extent, size in zip(index_map.outvars, array.shape, block.block_shape):
        step = {"Blocked": getattr(size, "block_size", 0), "Squeezed": 1}.get(type(size).__name__)
        if step and id(index) in axes:
            yield axes[id(index)], -(-extent // step)
    for eqn in index_map.eqns:
        if eqn.primitive.name == "get" and len(eqn.invars) == 2 and id(eqn.invars[1]) in axes:
            yield axes[id(eqn.invars[1])], max(eqn.invars[0].aval.shape)


def mesh_params(eqn: Any) -> dict[str, Any]:
    """The parameters of `pl.kernel` and `core_map`, with their mesh of cores as a named grid."""
    meshes = eqn.params.get("meshes") or (eqn.params["mesh"],)
    cores = meshes[0].shape if len(meshes) == 1 else {}
    return {
        **{name: eqn.params.get(name) for name in ("name", "cost_estimate", "interpret")},
        "grid": tuple(cores.values()),
        "grid_names": tuple(cores),
    }


def tile_params(eqn: Any) -> dict[str, Any]:
    """The shapes of a tensor core product's accumulator and left side, which are views of Refs."""
    params = eqn.params
    # A barrier, scales and sparsity metadata come before the indices of the views.
    trees = [tree for name, tree in params.items() if name.endswith("_transforms_tree")]
    count = sum(tree.num_leaves for tree in trees if tree is not None)
    indices = [variable.aval for variable in eqn.invars[len(eqn.invars) - count :]]
    shapes = []
    with contextlib.suppress(AttributeError, TypeError, ValueError, NotImplementedError):
        for name, operand in zip(("acc", "a"), eqn.invars):
            aval, tree = operand.aval, params.get(f"{name}_transforms_tree")
            if tree is not None:
                own, indices = indices[: tree.num_leaves], indices[tree.num_leaves :]
                for transform in tree.unflatten(own):
                    aval = _transformed(aval, transform)
            shapes.append(aval.shape)
    return {"tiles": tuple(shapes)}


def _transformed(aval: Any, transform: Any) -> Any:
    if hasattr(transform, "transform_type"):
        return transform.transform_type(aval)
    return jax.core.ShapedArray(transform.transform_shape(aval.shape), aval.dtype)  # JAX 0.6
