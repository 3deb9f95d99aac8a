"""What the node of an operation, or of a call into JAX's library, says."""

import re
import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from jpviz._format import ordinal, shorten
from jpviz._ir import Body, Graph, Op, Value
from jpviz._ir.index import index_of
from jpviz._ir.primitives import primitive

_SHOWN_PARAMS = {
    "axes": "axis", "axis": "axis", "dimension": "axis", "dimensions": "axis",
    "permutation": "perm", "window_dimensions": "window", "window_strides": "stride", "k": "k",
    "name": "name",
}  # fmt: skip
_FFTS = ("fft", "ifft", "rfft", "irfft")
"""In the order of XLA's enumeration."""
_IMPLICIT = ("", "index", "setitem", "bind")
"""What was called, where the source does not say that name or it adds nothing."""
_LONGEST_NAME = 16
_LONGEST_INDEXING = 32
_MOST_SPELLED = 4


class Label(NamedTuple):
    title: str
    detail: str = ""
    marks: tuple[str, ...] = ()
    """For each operand, the word on its edge that the title refers to."""


def named_axes(op: Op) -> tuple[str, ...]:
    """The axes of a collective. One that vmap made local has none."""
    if primitive(op.primitive).family != "collective":
        return ()
    axes = op.param("axes", op.param("axis_name"))
    return tuple(
        axis for axis in (axes if isinstance(axes, tuple) else (axes,)) if isinstance(axis, str)
    )


def call_label(graph: Graph, body_index: int, start: int, stop: int) -> Label:
    """For a `primitive` group, or for one operation whose body is a function of JAX."""
    body = graph.bodies[body_index]
    op = body.ops[start]
    number = index_of(graph).group(body_index, start)
    while number is not None:
        group = body.groups[number]
        if (group.start, group.stop, group.kind) == (start, stop, "primitive"):
            return Label(_indexing(graph, group.name, group.frame))
        number = group.parent
    inner = graph.bodies[op.regions[0].body]
    own = (str(op.param("name", "")) or inner.name).strip("_")
    own = own if own.isidentifier() and own != "lambda" else ""
    name = op.called or own or primitive(op.primitive).label or op.primitive
    if op.frame is None and body is graph.root and len(body.ops) == 1:
        name = graph.name  # It is the very function that was drawn.
    return Label(_indexing(graph, name, op.frame), _literal_arguments(graph, body, op))


def _literal_arguments(graph: Graph, body: Body, op: Op) -> str:
    """A call's literals as `name=value`, since jit's operands are not in the call's order."""
    inner = graph.bodies[op.regions[0].body]
    given = [
        (inner.values[value].name, literal)
        for value, port in zip(inner.inputs, op.regions[0].inputs)
        if port.slot is not None and inner.values[value].name.isidentifier()
        if (literal := body.values[op.operands[port.slot]].literal) is not None
    ]
    source = graph.frames[op.frame].expression if op.frame is not None else ""
    written = [number.removesuffix(".0") for number in re.findall(r"-?[\d.]+", source)]
    given.sort(key=lambda pair: [*written, pair[1]].index(pair[1]))
    return shorten(", ".join(f"{name}={literal}" for name, literal in given), 48)


def _indexing(graph: Graph, name: str, frame: int | None) -> str:
    """`x[i]` for `index`, and `x.at[i].set` for `at[].set`. Any other name stays."""
    if name != "index" and not name.startswith("at[]"):
        return name
    source = graph.frames[frame].expression if frame is not None else ""
    written = re.match(r".*\]" if name == "index" else rf".*\]\{name[4:]}", source)
    if written and len(written[0]) <= _LONGEST_INDEXING:
        return written[0]
    return "index […]" if name == "index" else name.replace("[]", "[…]")


def label(op: Op, operands: Sequence[Value], results: Sequence[Value], types: bool) -> Label:
    try:
        worded = _worded(op, operands, results, types)
    except (TypeError, ValueError, IndexError):  # A later JAX may change a primitive's parameters.
        worded = _with_operands(op.primitive, "", op, operands)
    called = op.called.replace("[]", "[…]").rpartition(".")[2]
    if called in _IMPLICIT or re.search(rf"\b{re.escape(called)}\b", worded.title):
        return worded
    if worded.title.isidentifier():
        return worded._replace(title=called)
    # The primitive's operands need not be the function's, so its own label stays.
    return worded._replace(detail=f"{called} {worded.detail}".strip())


def _worded(op: Op, operands: Sequence[Value], results: Sequence[Value], types: bool) -> Label:
    name, entry = op.primitive, primitive(op.primitive)
    symbol = entry.symbol or ("@" if _is_matmul(op, operands) else "")
    if symbol and len(operands) == 2:
        return _infix(symbol, entry.any_order, operands)
    if name == "integer_pow":
        return Label(f"{_words(operands)[0]} ** {op.param('y')}".strip())
    title, literal = entry.label or name, operands[0].literal if operands else None
    detail = _DETAILS.get(entry.detail, _plain_detail)(op, operands)
    if name == "convert_element_type" and types:
        before, after = operands[0].type.dtype, results[0].type.dtype
        if literal is None and before != after:
            return Label(f"{before} → {after}")
        return Label(f"{literal or ''} as {after}".strip())
    if name == "neg" and literal is not None:
        return Label(f"−{literal}" if literal[0] != "-" else literal[1:])
    if name == "one_minus_square":
        return Label(f"1 − {_words(operands)[0] or 'value'} ** 2")
    if name == "broadcast_in_dim" and literal is not None:
        return Label({"0": "zeros", "1": "ones"}.get(literal, f"full of {literal}"))
    if name == "slice":
        detail = _slice(op, operands[0].type.shape)
    elif name == "fft":
        kind = op.param("fft_type")
        title = _FFTS[kind] if isinstance(kind, int) else str(kind).lower()
    elif named_axes(op):
        detail = "over " + ", ".join(named_axes(op))
    elif name == "debug_callback":
        title = "print" if op.param("fmt") is not None else "debug.callback"
        if op.param("callback") == "breakpoint":
            title, detail = "breakpoint", ""
    elif name == "call_hi_primitive":
        title, detail = str(op.param("name")), ""
    return _with_operands(title, detail, op, operands)


def _infix(symbol: str, any_order: bool, operands: Sequence[Value]) -> Label:
    """An infix label. An unnamed operand is left out where the rest reads as a step: `* 2`."""
    left, right = _words(operands)
    if any_order and all(value.literal is None for value in operands):
        return Label("×" if symbol == "*" else symbol)
    if any_order and not right:
        left, right = right, left
    if right:
        return Label(f"{left} {symbol} {right}".strip())
    if left:
        return Label(f"{left} {symbol} value")
    return Label(f"left {symbol} right", "", ("left", "right"))


def _with_operands(title: str, detail: str, op: Op, operands: Sequence[Value]) -> Label:
    in_order = len(operands) > 1 and not primitive(op.primitive).any_order
    if not in_order and all(value.literal is None for value in operands):
        return Label(title, detail)
    roles = _roles(op, len(operands))
    if len(operands) > _MOST_SPELLED:
        given = (f"{r}={v.literal}" for r, v in zip(roles, operands) if v.literal is not None)
        return Label(title, shorten(" ".join([detail, *given]).strip(), 80), tuple(roles))
    words = _words(operands)
    marks = tuple("" if word else role for word, role in zip(words, roles))
    if words.count("") == 1 and not primitive(op.primitive).operands:
        marks = tuple(mark and "value" for mark in marks)
    spelled = ", ".join(word or mark for word, mark in zip(words, marks))
    return Label(f"{title}({spelled})", detail, marks if words.count("") > 1 else ())


def _words(operands: Sequence[Value]) -> list[str]:
    """Each operand's literal, or its name if that is short and its own; else nothing."""
    names = [value.name for value in operands]
    return [
        value.literal
        or (value.name if len(value.name) <= _LONGEST_NAME and names.count(value.name) == 1 else "")
        for value in operands
    ]


def _roles(op: Op, count: int) -> list[str]:
    roles = list(primitive(op.primitive).operands)
    if op.primitive == "select_n" and count != len(roles):
        return ["index", *(f"case {n}" for n in range(count - 1))]
    if not roles:
        return ["left", "right"] if count == 2 else [ordinal(n + 1) for n in range(count)]
    if count > len(roles):
        roles[-1:] = [f"{roles[-1]} {n}" for n in range(count - len(roles) + 1)]
    return roles[:count]


def _is_matmul(op: Op, operands: Sequence[Value]) -> bool:
    if op.primitive != "dot_general":
        return False
    left, right = (len(value.type.shape) for value in operands)
    batch = tuple(range(right - 2)) if left == right else ()
    summed = ((left - 1,), (max(right - 2, 0),))
    return (right <= 2 or left == right) and op.param("dimension_numbers") == (
        summed,
        (batch, batch),
    )


def _short(param: Any) -> str:
    if isinstance(param, tuple):
        inner = ",".join(map(_short, param))
        return inner if len(param) == 1 else f"({inner})"
    return str(param)


def _plain_detail(op: Op, _: Sequence[Value]) -> str:
    shown = [
        f"{_SHOWN_PARAMS[k]}={_short(v)}" for k, v in op.params if k in _SHOWN_PARAMS and v != ()
    ]
    if op.param("reverse") is True:
        shown.append("reverse")
    return shorten(" ".join(shown), 48)


def _contraction(op: Op, operands: Sequence[Value]) -> str:
    """As `einsum` would write it: `ij,kj→ik`."""
    numbers: Any = op.param("dimension_numbers")
    (summed, summed_right), (batch, batch_right) = numbers
    ranks = [len(value.type.shape) for value in operands]
    alphabet = string.ascii_lowercase[8:] + string.ascii_lowercase[:8] + string.ascii_uppercase
    left = list(alphabet[: ranks[0]])
    shared = dict(zip((*summed_right, *batch_right), (*summed, *batch)))
    own = [axis for axis in range(ranks[1]) if axis not in shared]
    new = [alphabet[ranks[0] + at] for at in range(len(own))]
    right = [left[shared[n]] if n in shared else new[own.index(n)] for n in range(ranks[1])]
    kept = [letter for axis, letter in enumerate(left) if axis not in (*summed, *batch)]
    result = [*(left[axis] for axis in batch), *kept, *new]
    return f"{''.join(left)},{''.join(right)}→{''.join(result)}"


def _slice(op: Op, shape: Sequence[int | str]) -> str:
    starts: Any = op.param("start_indices", ())
    limits: Any = op.param("limit_indices", ())
    strides: Any = op.param("strides") or [1] * len(starts)
    spans = (
        f"{start or ''}:{'' if limit == extent else limit}" + (f":{stride}" if stride != 1 else "")
        for start, limit, stride, extent in zip(starts, limits, strides, shape)
    )
    return f"[{', '.join(spans)}]"


def _convolution(op: Op, _: Sequence[Value]) -> str:
    strides: Any = op.param("window_strides", ())
    groups = op.param("feature_group_count", 1)
    words = [f"stride={_short(strides)}"] if set(strides) != {1} else []
    return " ".join([*words, f"groups={groups}"] if groups != 1 else words)


def _message(op: Op, _: Sequence[Value]) -> str:
    text = op.param("fmt")
    said = f"“{shorten(str(text), 32)}”" if text is not None else str(op.param("callback", ""))
    is_ordered = any(effect.startswith("ordered") for effect in op.effects)
    return f"{said} ordered" if is_ordered else said


_DETAILS: dict[str, Callable[[Op, Sequence[Value]], str]] = {
    "contraction": _contraction,
    "convolution": _convolution,
    "sharding": lambda op, _: str(op.param("sharding", op.param("dst_sharding", ""))),
    "message": _message,
}
"""By `Primitive.detail`."""
