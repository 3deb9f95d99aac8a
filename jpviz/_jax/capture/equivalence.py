"""Whether two jaxprs compute the same, equation for equation and constant for constant."""

from collections.abc import Iterator, Sequence
from typing import Any

from jpviz._jax import compat, plain
from jpviz._jax.capture.code import is_jax
from jpviz._jax.contents import content_of

Closed = tuple[Any, Sequence[Any]]
"""A jaxpr, and the values that it closes over."""


def are_equivalent(first: Closed, second: Closed) -> bool:
    pending, seen = [(first, second)], set()
    while pending:
        (one, consts), (other, other_consts) = pending.pop()
        if one is other or (id(one), id(other)) in seen:
            continue
        seen.add((id(one), id(other)))
        one, other = compat.open_jaxpr(one)[0], compat.open_jaxpr(other)[0]
        if _outline(one) != _outline(other) or not all(map(_same_array, consts, other_consts)):
            return False
        for eqn, twin in zip(one.eqns, other.eqns):
            if not _same_params(eqn, twin):
                return False
            pending += zip(map(_closed, _inner_jaxprs(eqn)), map(_closed, _inner_jaxprs(twin)))
    return True


def has_custom_rules(jaxpr: Any) -> bool:
    """Whether it calls a function with a derivative of its own, other than one of JAX's."""
    pending, seen = [jaxpr], set[int]()
    while pending:
        for eqn in compat.open_jaxpr(pending.pop())[0].eqns:
            inner = [one for one in _inner_jaxprs(eqn) if id(one) not in seen]
            seen.update(map(id, inner))
            pending += inner
            if eqn.primitive.name.startswith("custom_") and not all(
                is_jax(compat.definition_of(one)[1]) for one in inner
            ):
                return True
    return False


def _closed(jaxpr: Any) -> Closed:
    return jaxpr, compat.open_jaxpr(jaxpr)[1]


def _inner_jaxprs(eqn: Any) -> Iterator[Any]:
    for _, param in sorted(eqn.params.items()):
        yield from filter(compat.is_jaxpr, param if isinstance(param, tuple | list) else [param])


def _outline(jaxpr: Any) -> list[Any]:
    """Its primitives, types, literals and wiring, with each variable as a number."""
    numbers: dict[Any, int] = {}

    def atoms(given: Sequence[Any]) -> list[Any]:
        return [
            (content_of(atom.val), atom.aval)
            if isinstance(atom, compat.Literal)
            else (numbers.setdefault(id(atom), len(numbers)), atom.aval)
            for atom in given
        ]

    return [
        atoms([*jaxpr.constvars, *jaxpr.invars]),
        *((eqn.primitive.name, atoms(eqn.invars), atoms(eqn.outvars)) for eqn in jaxpr.eqns),
        atoms(jaxpr.outvars),
    ]


def _same_array(one: Any, other: Any) -> bool:
    """Whether two arrays are equal. One that cannot be read, such as a tracer, equals any."""
    if one is other:
        return True
    contents = content_of(one), content_of(other)
    return not all(contents) or contents[0] == contents[1]


def _same_params(eqn: Any, twin: Any) -> bool:
    # Many parameters are made anew in each trace, and are equal only as plain data.
    return _callback_code(eqn) == _callback_code(twin) and (
        all(twin.params.get(name) is param for name, param in eqn.params.items())
        or _plain_params(eqn) == _plain_params(twin)
    )


def _plain_params(eqn: Any) -> list[Any]:
    return [(name, param) for name, param in plain.params_of(eqn) if name != "name"]


def _callback_code(eqn: Any) -> Any:
    code = getattr(compat.flattened_callback(eqn), "__code__", None)
    return code and (code.co_code, code.co_consts, code.co_names)
