"""What the user would call each output of the whole function."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jpviz._ir import Body, Frame, Graph, Op, Type
from jpviz._ir.keys import keys_of

Keys = tuple[str, ...]

_FIELD = re.compile(r"""\.(\w+)|\[['"]([^\W\d]\w*)['"]\]""")
_MOST_PARTS = 8
"""A container with more is one result; with fewer, its parts are named one by one."""
_LONGEST_EXPRESSION = 32


class _Output(NamedTuple):
    path: Keys
    type: Type
    name: str
    """The name of the variable that held it."""
    maker: Op | None
    updated: str
    """If it is `x + ...` or `x - ...` for an input `x`: that name."""


def output_names(graph: Graph, gradient: Sequence[str]) -> tuple[Keys, ...]:
    """Each output's name. `gradient` names the gradient's leaves, if the function is a `grad`."""
    returned = [leaf for leaf in graph.outputs if not leaf.held]
    makers: dict[int, dict[int, Op]] = {}
    outputs = [
        _follow(graph, value, leaf.keys[1:], makers)
        for leaf, value in zip(returned, graph.root.outputs)
    ]
    function = graph.name if graph.name.isidentifier() and graph.name != "lambda" else "output"
    _name_gradient(outputs, graph.root.transforms, gradient, function)
    names = _Namer(graph, function).names(outputs, 0)
    changed = [("new " + leaf.keys[0], *leaf.keys[1:]) for leaf in graph.outputs if leaf.held]
    return (*_numbered_if_alike(names, graph.root.outputs), *changed)


def _numbered_if_alike(names: list[Keys], values: Sequence[int]) -> Iterator[Keys]:
    """The names, with an index on those that one expression gave: `jnp.split(x, 2)[0]`."""
    alike: dict[Keys, dict[int, int]] = {}
    for name, value in zip(names, values):
        numbers = alike.setdefault(name, {})
        numbers.setdefault(value, len(numbers))
    for name, value in zip(names, values):
        yield (*name, f"[{alike[name][value]}]") if len(alike[name]) > 1 else name


def _follow(graph: Graph, value: int, path: Keys, makers: dict[int, dict[int, Op]]) -> _Output:
    """Look for an output's name inside the calls that return it.

    The walk numbers a body's inputs consecutively, and so the results of each operation.
    """
    number = len(graph.bodies) - 1
    type_ = graph.root.values[value].type
    while True:
        body = graph.bodies[number]
        if number not in makers:
            makers[number] = {result: op for op in body.ops for result in op.results}
        name, op = body.values[value].name, makers[number].get(value)
        if name or op is None:
            return _Output(path, type_, name, op, "")
        inner = graph.bodies[op.regions[0].body] if op.form in ("call", "mapped") else None
        if inner is not None and (inner.origin == "user" or op.frame is None):
            number, value = op.regions[0].body, inner.outputs[value - op.results[0]]
        elif op.frame is None and len(op.operands) == 1:  # `vmap` moves the axes of a result.
            value = op.operands[0]
        else:
            is_update = op.primitive in ("add", "sub") and _is_input(body, op.operands[0])
            is_update = is_update and body.values[op.operands[0]].type.shape == type_.shape
            return _Output(
                path, type_, "", op, body.values[op.operands[0]].name if is_update else ""
            )


def _is_input(body: Body, value: int) -> bool:
    return bool(body.inputs) and body.inputs[0] <= value <= body.inputs[-1]


def _name_gradient(
    outputs: list[_Output], transforms: Sequence[str], gradient: Sequence[str], function: str
) -> None:
    """Name a gradient's leaves by position, since two can be one value, or a literal."""
    grads = [name for name in transforms if name not in ("vmap", "pmap", "checkpoint")]
    if not grads or not grads[0].endswith("grad") or not 0 < len(gradient) <= len(outputs):
        return
    with_value = grads[0] == "value_and_grad"
    for at, name in enumerate(gradient, len(outputs) - len(gradient) if with_value else 0):
        order = "∂" + {1: "", 2: "²", 3: "³"}.get(len(grads), "ⁿ")
        outputs[at] = outputs[at]._replace(name=name.replace("∂", order, 1))
    if with_value and not outputs[0].name:
        outputs[0] = outputs[0]._replace(name=function)


class _Namer:
    def __init__(self, graph: Graph, function: str) -> None:
        self._frames = graph.frames
        self._function = function
        self._taken: set[str] = set()
        self._inputs = {leaf.name for leaf in graph.inputs}
        shapes: dict[str, list[tuple[Keys, Type]]] = {}
        for leaf, value in zip(graph.inputs, graph.root.inputs):
            shapes.setdefault(leaf.keys[0], []).append(
                (leaf.keys[1:], graph.root.values[value].type)
            )
        self._trees = {name: _signature(leaves) for name, leaves in shapes.items() if leaves[0][0]}

    def names(self, outputs: list[_Output], depth: int) -> list[Keys]:
        """The names of outputs whose paths share their first `depth` keys."""
        if not outputs:
            return []
        paths = [output.path[depth:] for output in outputs]
        field = _field(outputs[0].path[:depth])
        if paths == [()]:
            return [self._leaf(outputs[0], field, depth)]
        head = self._head(outputs, paths, field)
        if head:
            return [(*head, *path) for path in paths]
        if not field and all(output.name for output in outputs):
            variables = [keys_of(output.name) for output in outputs]
            if len({keys[0] for keys in variables}) == 1:
                return variables
        if not depth and (attribute := self._attribute(outputs[0].maker)):
            return [(attribute, *path) for path in paths]
        parts = [
            list(p) for _, p in itertools.groupby(outputs, lambda o: o.path[depth : depth + 1])
        ]
        if field or len(parts) > _MOST_PARTS or not all(paths):
            return [(field or self._function, *path) for path in paths]
        return [name for part in parts for name in self.names(part, depth + 1)]

    def _head(self, outputs: list[_Output], paths: list[Keys], field: str) -> Keys:
        """The name of a pytree as a whole, if it has one."""
        suffixes = ["".join(path) for path in paths]
        heads = {
            output.name.removesuffix(suffix) if output.name.endswith(suffix) else ""
            for output, suffix in zip(outputs, suffixes)
            if output.name and (output.maker is not None or output.name not in self._inputs)
        }
        is_whole = len(heads) == 1 and 2 * sum(bool(o.name) for o in outputs) > len(outputs)
        head = heads.pop() if is_whole else ""
        if any(output.name.startswith("∂") for output in outputs):
            return keys_of(head)
        signature = _signature([(path, o.type) for path, o in zip(paths, outputs)])
        alike = [name for name, tree in self._trees.items() if tree == signature]
        alike = [name for name in alike if name not in self._taken and head in ("", name)]
        if alike and any(output.maker is not None for output in outputs):
            updated = [keys_of(output.updated)[0] for output in outputs[:1] if output.updated]
            name = next((name for name in (field, *updated) if name in alike), alike[0])
            self._taken.add(name)
            return (f"new {name}",)
        return () if field else keys_of(head)

    def _leaf(self, output: _Output, field: str, depth: int) -> Keys:
        if output.name.startswith("∂") or (output.name and not field):
            return keys_of(output.name)
        if field:
            return (field,)
        if not depth:
            return (self._attribute(output.maker) or self._function,)
        if output.updated:
            return keys_of(f"new {output.updated}")
        name = self._returned(output.maker) if output.maker else ""
        return (name,) if name else (self._function, *output.path)

    def _returned(self, op: Op) -> str:
        """The words of the return statement: a short expression, or the function that it calls."""
        name = ""
        for at, frame in enumerate(self._user_frames(op)):
            name = frame.function if at and frame.function.isidentifier() else name
            if frame.text.removeprefix("return ") != frame.expression:
                part = rf"(^return |^|,)[ (]*{re.escape(frame.expression)}[ )]*(,|$)"
                if not re.search(part, frame.text):
                    return name
                is_short = len(frame.expression) <= _LONGEST_EXPRESSION
                return (frame.expression if is_short else frame.callee) or name
        return name

    def _attribute(self, op: Op | None) -> str:
        """`logits`, for `return model(tokens).logits`."""
        frames = self._user_frames(op) if op else []
        rest = frames[0].text.removeprefix(f"return {frames[0].expression}.") if frames else ""
        return rest if rest.isidentifier() else ""

    def _user_frames(self, op: Op) -> list[Frame]:
        """The user's frames behind an operation, outermost first."""
        frames: list[Frame] = []
        index = op.frame
        while index is not None:
            frames.insert(0, self._frames[index])
            index = frames[0].caller
        return [frame for frame in frames if not frame.library]


def _field(path: Keys) -> str:
    """`loss` for a path that ends in `['loss']` or `.loss`."""
    match = _FIELD.fullmatch(path[-1]) if path else None
    return match[1] or match[2] if match else ""


def _signature(leaves: list[tuple[Keys, Type]]) -> list[tuple[Keys, str, object]]:
    return [(path, type_.dtype, type_.shape) for path, type_ in leaves]
