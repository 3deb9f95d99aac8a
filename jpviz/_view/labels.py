"""What an operation's node says."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from jpviz._format import shorten
from jpviz._ir import Op, Value

COLLECTIVES = {
    "psum": "psum",
    "psum2": "psum",
    "psum_invariant": "psum",
    "unreduced_psum": "psum",
    "pmax": "pmax",
    "pmin": "pmin",
    "all_gather": "all_gather",
    "all_gather_invariant": "all_gather",
    "reduce_scatter": "psum_scatter",
    "all_to_all": "all_to_all",
    "ragged_all_to_all": "ragged_all_to_all",
    "ppermute": "ppermute",
    "axis_index": "axis_index",
}
"""By primitive: the name that users call it by."""

_COMMUTATIVE = {
    "add": "+",
    "add_any": "+",
    "mul": "*",
    "and": "&",
    "or": "|",
    "xor": "^",
    "eq": "==",
    "ne": "!=",
}
_INFIX = {
    "sub": "−", "div": "/", "pow": "**", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
    "shift_left": "<<", "shift_right_logical": ">>",
}  # fmt: skip
_ANY_ORDER = frozenset({"max", "min", "debug_callback", "swap", "addupdate", "get"})
_RENAMED = {
    "broadcast_in_dim": "broadcast",
    "conv_general_dilated": "conv",
    "convert_element_type": "convert",
    "reduce_and": "all",
    "reduce_max": "max",
    "reduce_min": "min",
    "reduce_or": "any",
    "reduce_prod": "prod",
    "reduce_sum": "sum",
    "select_n": "select",
    "get": "read",
    "swap": "write",
    "debug_print": "print",
}
_SHOWN_PARAMS = {
    "axes": "axis", "axis": "axis", "dimension": "axis", "dimensions": "axis",
    "permutation": "perm", "window_dimensions": "window", "window_strides": "stride", "k": "k",
    "name": "name",
}  # fmt: skip
_LONGEST_NAME = 16
_MOST_SPELLED = 4


class Label(NamedTuple):
    title: str
    detail: str = ""
    marks: tuple[str, ...] = ()
    """For each operand, the mark on its edge that the title refers to."""


def named_axes(op: Op) -> tuple[str, ...]:
    """The axes of a collective. One that vmap made local has none."""
    if op.primitive not in COLLECTIVES:
        return ()
    axes = op.param("axes", op.param("axis_name"))
    return tuple(
        axis for axis in (axes if isinstance(axes, tuple) else (axes,)) if isinstance(axis, str)
    )


def label(op: Op, operands: Sequence[Value], results: Sequence[Value], types: bool) -> Label:
    try:
        return _worded(op, operands, results, types)
    except (TypeError, ValueError, IndexError):  # A later JAX may change a primitive's parameters.
        return _with_operands(op.primitive, "", op, operands)


def _worded(op: Op, operands: Sequence[Value], results: Sequence[Value], types: bool) -> Label:
    name = op.primitive
    literals = [value.literal for value in operands if value.literal is not None]
    if name in _COMMUTATIVE and len(operands) == 2 and not literals:
        return Label("×" if name == "mul" else _COMMUTATIVE[name])
    symbol = _COMMUTATIVE.get(name) or _INFIX.get(name) or ("@" if _is_matmul(op, operands) else "")
    if symbol and len(operands) == 2:
        words, marks = _spell(operands)
        return Label(f"{words[0]} {symbol} {words[1]}", "", marks)
    if name == "integer_pow":
        return Label(f"{_spell(operands)[0][0]} ** {op.param('y')}")
    title, detail = _RENAMED.get(name, name), _DETAILS.get(name, _plain_detail)(op)
    if name == "convert_element_type" and types:
        before, after = operands[0].type, results[0].type
        if literals:
            return Label(f"{literals[0]} as {after.dtype}")
        if before.dtype != after.dtype:
            return Label(f"{before.dtype} → {after.dtype}")
        return Label(f"{'weak ' * before.weak}{before.dtype} → {'weak ' * after.weak}{after.dtype}")
    if name == "slice":
        detail = _slice(op, operands[0].type.shape)
    elif name in COLLECTIVES and named_axes(op):
        title, detail = COLLECTIVES[name], "over " + ", ".join(named_axes(op))
    elif name == "debug_callback":
        title = "print" if op.param("fmt") is not None else "debug.callback"
        if op.param("callback") == "breakpoint":
            title, detail = "breakpoint", ""
    elif name == "call_hi_primitive":
        title, detail = str(op.param("name")), ""
    return _with_operands(title, detail, op, operands)


def _with_operands(title: str, detail: str, op: Op, operands: Sequence[Value]) -> Label:
    in_order = len(operands) > 1 and op.primitive not in _ANY_ORDER
    if not in_order and all(value.literal is None for value in operands):
        return Label(title, detail)
    if len(operands) > _MOST_SPELLED:
        numbers = tuple(f"#{slot + 1}" for slot in range(len(operands)))
        given = (f"{n}={v.literal}" for n, v in zip(numbers, operands) if v.literal is not None)
        return Label(title, shorten(" ".join([detail, *given]).strip(), 80), numbers)
    words, marks = _spell(operands)
    return Label(f"{title}({', '.join(words)})", detail, marks)


def _spell(operands: Sequence[Value]) -> tuple[list[str], tuple[str, ...]]:
    """Each operand by its name or literal; else `…` if it is the only such, or its number."""
    names = [value.name for value in operands]
    words = [
        value.literal
        or (value.name if len(value.name) <= _LONGEST_NAME and names.count(value.name) == 1 else "")
        for value in operands
    ]
    if words.count("") == 1:
        return [word or "…" for word in words], ()
    marks = tuple("" if word else f"#{slot + 1}" for slot, word in enumerate(words))
    return [word or mark for word, mark in zip(words, marks)], marks


def _is_matmul(op: Op, operands: Sequence[Value]) -> bool:
    if op.primitive != "dot_general":
        return False
    left, right = (len(value.type.shape) for value in operands)
    return right <= 2 and op.param("dimension_numbers") == (((left - 1,), (0,)), ((), ()))


def _short(param: Any) -> str:
    if isinstance(param, tuple):
        inner = ",".join(map(_short, param))
        return inner if len(param) == 1 else f"({inner})"
    return str(param)


def _plain_detail(op: Op) -> str:
    shown = [
        f"{_SHOWN_PARAMS[k]}={_short(v)}" for k, v in op.params if k in _SHOWN_PARAMS and v != ()
    ]
    return shorten(" ".join(shown + ["reverse"] * (op.param("reverse") is True)), 48)


def _contraction(op: Op) -> str:
    """The axes that are summed, of the left operand and of the right."""
    numbers: Any = op.param("dimension_numbers")
    (left, right), (batch, _) = numbers
    summed = f"sum {_short(left)}·{_short(right)}" if left else "outer"
    return summed + (f" batch {_short(batch)}" if batch else "")


def _slice(op: Op, shape: Sequence[int | str]) -> str:
    starts: Any = op.param("start_indices", ())
    limits: Any = op.param("limit_indices", ())
    strides: Any = op.param("strides") or [1] * len(starts)
    spans = (
        f"{start or ''}:{'' if limit == extent else limit}" + (f":{stride}" if stride != 1 else "")
        for start, limit, stride, extent in zip(starts, limits, strides, shape)
    )
    return f"[{', '.join(spans)}]"


def _convolution(op: Op) -> str:
    strides: Any = op.param("window_strides", ())
    groups = op.param("feature_group_count", 1)
    words = [f"stride={_short(strides)}"] * (set(strides) != {1}) + [f"groups={groups}"] * (
        groups != 1
    )
    return " ".join(words)


def _message(op: Op) -> str:
    text = op.param("fmt")
    said = f"“{shorten(str(text), 32)}”" if text is not None else str(op.param("callback", ""))
    return said + " ordered" * any(effect.startswith("ordered") for effect in op.effects)


_DETAILS: dict[str, Callable[[Op], str]] = {
    "dot_general": _contraction,
    "conv_general_dilated": _convolution,
    "sharding_constraint": lambda op: str(op.param("sharding", "")),
    "reshard": lambda op: str(op.param("dst_sharding", "")),
    **dict.fromkeys(("debug_print", "debug_callback", "pure_callback", "io_callback"), _message),
}
