"""A call as users make it, turned into a function of flat arrays that JAX can trace."""

import functools
import hashlib
import inspect
import types
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax

from jpviz._ir import Leaf
from jpviz._jax import compat
from jpviz._jax.capture.modules import inherits
from jpviz._jax.capture.trees import flatten, flatten_stateful, is_array, is_number, key_text
from jpviz._jax.plain import stable_text


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", None)
    if not isinstance(name, str):
        return type(function).__name__
    if owner is not None and not inspect.ismodule(owner):
        return type(owner).__name__ + ("" if name in ("apply", "__call__") else f".{name}")
    return name.strip("<>") if name == "<lambda>" else name


def _parameter_keys(function: Any, count: int) -> list[tuple[str, ...]]:
    """The names of the first `count` positional parameters."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    keys: list[tuple[str, ...]] = [
        (p.name,) for p in parameters[:count] if p.kind < p.VAR_POSITIONAL
    ]
    owner = getattr(function, "__self__", None)
    if (
        getattr(function, "__name__", "") == "apply"
        and _is_module(owner)
        and callable(owner)
        and count > 1
    ):
        # Linen's apply(variables, *args) hands the rest to the module's __call__.
        return keys[:1] + _parameter_keys(owner.__call__, count - 1)
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")
    return keys + [(rest, f"[{index}]") for index in range(count - len(keys))]


def _take_apart(function: Any) -> tuple[list[tuple[tuple[str, ...], Any]], Callable[..., Any]]:
    """What a callable holds, by name, and how to put it together again."""
    if type(function) is functools.partial:
        held, join = _take_apart(function.func)
        inner, count, words = len(held), len(function.args), list(function.keywords)
        held += zip(_parameter_keys(function.func, count), function.args)
        held += [((word,), function.keywords[word]) for word in words]
        return held, lambda *parts: functools.partial(
            join(*parts[:inner]),
            *parts[inner : inner + count],
            **dict(zip(words, parts[inner + count :])),
        )
    if isinstance(function, types.MethodType):
        return [(("self",), function.__self__)], lambda owner: types.MethodType(
            function.__func__, owner
        )
    return [(("self",), function)], lambda itself: itself


class FlatCall:
    """`function(*args, **kwargs)`, with every leaf either traced or static."""

    def __init__(
        self,
        function: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        static_argnums: Collection[int],
        static_argnames: Collection[str],
    ) -> None:
        self.name = name_of(function)
        self._words = sorted(kwargs)
        self._count = len(args)
        held, self._join = _take_apart(compat.without_compiler_options(function))
        # With `method=`, a linen module's arguments are not those of its __call__.
        keys = _parameter_keys(
            functools.partial(function) if "method" in kwargs else function, len(args)
        )
        keys += [(word,) for word in self._words]
        self._given = len(keys)
        values = [*args, *(kwargs[word] for word in self._words), *(part for _, part in held)]
        declared = _declared_static(function, keys, len(args), static_argnums, static_argnames)
        self._fixed = {at: values[at] for at in declared}
        self._declared = [("".join(keys[at]), _static_text(values[at])) for at in sorted(declared)]
        self.structures = tuple(
            ("".join(keys[at]) + "=" * (at >= len(args)), _structure_text(values[at]))
            for at in range(self._given)
            if at not in declared
        )
        keys += [key for key, _ in held]

        self._tree = flatten_stateful(
            [None if at in declared else v for at, v in enumerate(values)]
        )
        self._owners = [path[0].idx for path in self._tree.paths]
        self._leaves = [
            Leaf(
                (*keys[at], *(text for key in path[1:] if (text := key_text(key)) != ".__self__")),
                at >= self._given,
            )
            for at, path in zip(self._owners, self._tree.paths)
        ]
        # Equinox traces arrays only: a number in a module, or given to filter_jit, is static.
        filters = _is_equinox(function)
        self.numbers = [
            index
            for index, (at, leaf) in enumerate(zip(self._owners, self._tree.leaves))
            if is_number(leaf) and at < self._given and not (filters or _is_module(values[at]))
        ]
        """The leaves that are Python numbers: traced, unless the function cannot take that."""
        self._arrays = [index for index, leaf in enumerate(self._tree.leaves) if is_array(leaf)]
        self.outputs: tuple[Leaf, ...] = ()
        self.rebuild_result: Callable[[Sequence[Any]], Any] = list

    def traced(self, static: Collection[int]) -> list[int]:
        return sorted([*self._arrays, *(index for index in self.numbers if index not in static)])

    def values(self, indices: Sequence[int]) -> list[Any]:
        return [self._tree.leaves[index] for index in indices]

    def leaves(self, indices: Sequence[int]) -> tuple[Leaf, ...]:
        return tuple(self._leaves[index] for index in indices)

    def statics(self, traced: Collection[int]) -> tuple[tuple[str, str], ...]:
        skipped = set(traced)
        found = [
            (leaf.name, _static_text(value))
            for index, (leaf, value) in enumerate(zip(self._leaves, self._tree.leaves))
            if index not in skipped and not leaf.held and self._owners[index] not in self._fixed
        ]
        return (*self._declared, *found)

    def call(self, traced: Sequence[int], tracers: Sequence[Any]) -> list[Any]:
        """Call the function; return its arrays, then the module state that it replaced."""
        leaves = list(self._tree.leaves)
        for index, tracer in zip(traced, tracers):
            leaves[index] = tracer
        values, updates = self._tree.rebuild(leaves)
        values = [self._fixed.get(at, value) for at, value in enumerate(values)]
        function = self._join(*values[self._given :])
        result = flatten(
            function(*values[: self._count], **dict(zip(self._words, values[self._count :]))), None
        )
        kept = [
            i
            for i, leaf in enumerate(result.leaves)
            if is_array(leaf) or is_number(leaf) or isinstance(leaf, bool)
        ]
        changed = [(index, value) for index, value in updates() if is_array(value)]
        self.outputs = (
            *(Leaf(("result", *map(key_text, result.paths[i]))) for i in kept),
            *(self._leaves[index]._replace(held=True) for index, _ in changed),
        )
        arrays = [result.leaves[i] for i in kept]
        self.rebuild_result = _rebuilder(result.rebuild, result.leaves, kept)
        return arrays + [value for _, value in changed]


def _rebuilder(
    rebuild: Callable[[Sequence[Any]], Any], leaves: list[Any], kept: list[int]
) -> Callable[[Sequence[Any]], Any]:
    others = dict(enumerate(leaves)) | dict.fromkeys(kept)  # Holds no tracer.
    return lambda arrays: rebuild(list((others | dict(zip(kept, arrays))).values()))


def _declared_static(
    function: Any,
    keys: list[tuple[str, ...]],
    count: int,
    numbers: Collection[int],
    names: Collection[str],
) -> set[int]:
    given = [key[0] for key in keys]
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        parameters = types.MappingProxyType({})
    every_name = list(parameters)
    positional = sum(p.kind < p.VAR_POSITIONAL for p in parameters.values())
    for number in numbers:
        if not -count <= number < max(count, positional):
            raise ValueError(
                f"static_argnums has {number}, but the call has {count} positional arguments"
            )
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for name in names:
        if name not in given and name not in parameters and not takes_any:
            known = ", ".join(every_name or given)
            raise ValueError(f"static_argnames has {name!r}, but the parameters are {known}")
    own_numbers, own_names = compat.static_parameters(function)
    if isinstance(function, types.MethodType):
        own_numbers = tuple(number - 1 for number in own_numbers if number > 0)
    positions = {number + count if number < 0 else number for number in (*numbers, *own_numbers)}
    words = {
        *names,
        *own_names,
        *(every_name[n] for n in positions if count <= n < len(every_name)),
    }
    return {
        at for at, name in enumerate(given) if name in words or (at < count and at in positions)
    }


def _is_equinox(thing: Any) -> bool:
    return type(thing).__module__.startswith("equinox._")


def _is_module(thing: Any) -> bool:
    return inherits(type(thing), "Module")


def _structure_text(value: Any) -> str:
    try:
        text = stable_text(jax.tree.structure(value), 100_000)
    except (ValueError, TypeError):
        return ""
    return text.removeprefix("PyTreeDef(").removesuffix(")")


def _static_text(value: Any) -> str:
    """Short, yet different for different values, so that a diff sees every change."""
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    text = stable_text(value, 100_000)
    if len(text) <= 200:
        return text
    return f"{text[:180]}… #{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"
