"""The bytes that one operation reads and writes, if it is fused with no other."""

from collections.abc import Sequence

from jpviz._ir import Op, Type, primitives


def bytes_of(op: Op, operands: Sequence[Type], results: Sequence[Type]) -> int | None:
    """The bytes that an operation reads and writes; None if a dimension is symbolic."""
    name = op.primitive
    if name in primitives.VIEWS or name in primitives.PLACEMENTS:
        return 0
    if name in primitives.SELECTIONS:
        touched = [*operands[1:], *results, *results]
    elif name in ("dynamic_update_slice", "swap", "masked_swap"):
        touched = [*operands[1:], *operands[1:2]]
    elif name == "addupdate":
        touched = [*operands[1:], *operands[1:2], *operands[1:2]]
    elif name in primitives.UPDATES:
        read = () if name == "scatter" else operands[2:3]
        touched = [*operands[1:], *read, *operands[2:3]]
    else:
        touched = [*operands, *results]
    sizes = [type_.nbytes for type_ in touched]
    return None if None in sizes else sum(filter(None, sizes))
