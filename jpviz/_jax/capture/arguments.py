"""A call as users make it, turned into a function of flat arrays that JAX can trace."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import numpy as np

from jpviz._ir import Leaf
from jpviz._ir.cache_key import KeyPart
from jpviz._jax import compat, libraries
from jpviz._jax.cache_key import cache_key
from jpviz._jax.cache_key.statics import static_text
from jpviz._jax.capture import roles, signatures
from jpviz._jax.capture.flat_inputs import FlatInputs
from jpviz._jax.capture.modules import is_module
from jpviz._jax.capture.trees import flatten, is_array, is_number, key_text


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
        self.name = signatures.name_of(function)
        self.definition = signatures.users_function(function)
        self._function = function
        self._given = given = signatures.named_arguments(
            function, args, kwargs, static_argnums, static_argnames
        )
        held, self._join = signatures.take_apart(compat.without_compiler_options(function))
        keys = signatures.argument_keys(function, len(args), kwargs) + [key for key, _ in held]
        values = [None if argument.static else argument.value for argument in given]
        self._inputs = inputs = FlatInputs(keys, values + [part for _, part in held], len(given))
        self._arrays = [at for at, value in enumerate(inputs.values) if is_array(value)]
        all_static = _keeps_numbers_static(function)
        self.numbers = [
            at
            for at, (owner, value) in enumerate(zip(inputs.owners, inputs.values))
            if is_number(value)
            and owner < len(given)
            and not (all_static or is_module(type(values[owner])))
        ]
        """The leaves that are Python numbers: traced, unless the function cannot take that."""
        self.integers = [at for at in self.numbers if isinstance(inputs.values[at], int)]

    def integers_beside(self, numbers: Collection[int]) -> list[int]:
        """The integers that share a tuple or list with one of these, as a shape's sizes do."""
        paths = {at: self._inputs.leaves[at].keys for at in self.integers}
        members = {at: keys[:-1] for at, keys in paths.items() if keys[-1].strip("[]").isdigit()}
        sequences = {members[at] for at in numbers if at in members}
        return [at for at, sequence in members.items() if sequence in sequences]

    def traced(self, static: Collection[int]) -> list[int]:
        return sorted([*self._arrays, *(at for at in self.numbers if at not in static)])

    def values(self, indices: Sequence[int]) -> list[Any]:
        return [self._inputs.values[at] for at in indices]

    def leaves(self, indices: Sequence[int]) -> list[Leaf]:
        return roles.with_sibling_roles([self._inputs.leaves[at] for at in indices])

    def statics(self, traced: Collection[int]) -> tuple[tuple[str, str], ...]:
        declared = [(argument.name, argument.value) for argument in self._given if argument.static]
        return tuple((name, static_text(v)) for name, v in declared + self._untraced(traced))

    def cache_key(self, traced: Collection[int]) -> tuple[KeyPart, ...]:
        all_static = _keeps_numbers_static(self._function)
        untraced = {name for name, v in self._untraced(traced) if all_static or is_number(v)}
        return cache_key(self._function, self._given, untraced)

    def _untraced(self, traced: Collection[int]) -> list[tuple[str, Any]]:
        inputs, skipped = self._inputs, set(traced)
        rows = zip(inputs.leaves, inputs.values, inputs.owners)
        return [
            (leaf.name, value)
            for at, (leaf, value, owner) in enumerate(rows)
            if at not in skipped and not leaf.held and not self._given[owner].static
        ]

    def call(self, traced: Sequence[int], tracers: Sequence[Any]) -> tuple[Any, list[Any]]:
        """The function's result, and what each traced input's variable holds afterwards."""
        leaves = list(self._inputs.values)
        for at, tracer in zip(traced, tracers):
            leaves[at] = tracer
        values, read_again = self._inputs.rebuild(leaves)
        pairs = [(one, one.value if one.static else new) for one, new in zip(self._given, values)]
        result = self._join(*values[len(pairs) :])(
            *(value for one, value in pairs if not one.by_keyword),
            **{one.name: value for one, value in pairs if one.by_keyword},
        )
        now = read_again()
        return result, [now[at] for at in traced]


def flat_result(result: Any) -> tuple[list[Leaf], list[Any], Callable[[Sequence[Any]], Any]]:
    """The arrays and numbers in a result, their names, and how to put others in their places."""
    paths, leaves, structure = flatten(result)
    # State is told by having the same path among the results as among the arguments.
    if kinds := tuple(kind for one in libraries.imported() for kind in one.box_classes):
        outer = flatten(result, lambda node: isinstance(node, kinds))
        boxes = {path for path, node in zip(outer.paths, outer.leaves) if isinstance(node, kinds)}
        paths = [path[:-1] if path and path[:-1] in boxes else path for path in paths]
    kept = [
        at
        for at, leaf in enumerate(leaves)
        if is_array(leaf) or is_number(leaf) or isinstance(leaf, bool)
    ]
    others = dict(enumerate(leaves)) | dict.fromkeys(kept)  # Holds no tracer.
    return (
        [Leaf(("result", *map(key_text, paths[at]))) for at in kept],
        [leaves[at] for at in kept],
        lambda arrays: structure.unflatten((others | dict(zip(kept, arrays))).values()),
    )


def with_shared_arrays(leaves: Sequence[Leaf], values: Sequence[Any]) -> tuple[Leaf, ...]:
    """Mark each input that is an earlier one again. A repeated shape says nothing of arrays."""
    first: dict[int, int] = {}
    found = list(leaves)
    for at, value in enumerate(values):
        if first.setdefault(id(value), at) != at and isinstance(value, jax.Array | np.ndarray):
            found[at] = found[at]._replace(same_as=first[id(value)])
    return tuple(found)


def _keeps_numbers_static(thing: Any) -> bool:
    return any(library.keeps_numbers_static(thing) for library in libraries.imported())
