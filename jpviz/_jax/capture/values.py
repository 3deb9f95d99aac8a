"""Values and parameters as plain data, each distinct one made once."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from jpviz._ir import Type, Value
from jpviz._jax import plain, rules
from jpviz._jax.capture.constants import array_name
from jpviz._jax.contents import content_of


class Values:
    def __init__(self, read_constants: bool) -> None:
        self.mesh: dict[str, int] = {}
        """The size of each device axis that was met."""
        self._read_constants = read_constants
        self._types: dict[Any, Type] = {}
        self._unnamed: dict[int, tuple[Value, Any]] = {}
        self._literals: dict[Any, Value] = {}
        self._params: dict[Any, Any] = {}

    def unnamed(self, aval: Any) -> Value:
        known = self._unnamed.get(id(aval))
        if known is None:
            type_ = self._types.get(aval) or self._types.setdefault(aval, plain.type_of(aval))
            known = self._unnamed[id(aval)] = (Value(type_), aval)
            if type_.sharding is not None:
                self._add_axes(getattr(aval, "inner_aval", aval).sharding.mesh)
        return known[0]

    def constant(self, aval: Any, array: Any) -> Value:
        content = content_of(array) if self._read_constants else ""
        return Value(self.unnamed(aval).type, array_name(array), None, content)

    def literal(self, literal: Any) -> Value:
        type_ = self.unnamed(literal.aval).type
        raw = literal.val
        key = (type_, raw.tobytes() if hasattr(raw, "tobytes") else repr(raw), type(raw))
        if key not in self._literals:
            self._literals[key] = Value(type_, "", plain.literal_text(literal))
        return self._literals[key]

    def params(self, eqn: Any) -> Any:
        try:
            key = (eqn.primitive, *eqn.params.items())
            known = self._params.get(key)
        except (TypeError, ValueError):  # Not every primitive keeps its parameters hashable.
            return plain.params_of(eqn)
        return self._params.setdefault(key, plain.params_of(eqn)) if known is None else known

    def note_mesh(self, eqn: Any) -> None:
        if eqn.primitive.name == "shard_map":
            self._add_axes(eqn.params["mesh"])
        elif eqn.primitive.name == "xla_pmap":
            self.mesh[rules.axis_name(eqn.params["axis_name"])] = eqn.params["global_axis_size"]

    def _add_axes(self, mesh: Any) -> None:
        self.mesh.update((rules.axis_name(axis), size) for axis, size in mesh.shape.items())


class ValueTable:
    """The values of one body. `names` and `index_of` are keyed by the id of a variable."""

    def __init__(self, plain: Values, names: Mapping[int, str]) -> None:
        self.values: list[Value] = []
        self.consts: list[int] = []
        self.index_of: dict[int, int] = {}
        self._plain = plain
        self._names = names

    def define(self, variables: Sequence[Any]) -> tuple[int, ...]:
        values, start = self.values, len(self.values)
        for variable in variables:
            self.index_of[id(variable)] = len(values)
            value, name = self._plain.unnamed(variable.aval), self._names.get(id(variable))
            values.append(Value(value.type, name) if name else value)
        return (start,) if len(variables) == 1 else tuple(range(start, len(values)))

    def define_constants(self, variables: Sequence[Any], arrays: Sequence[Any]) -> None:
        """A plain jaxpr has the variables but not the arrays."""
        self.consts += self.define(variables)
        for variable, array in zip(variables, arrays):
            self.values[self.index_of[id(variable)]] = self._plain.constant(variable.aval, array)

    def use(self, atoms: Sequence[Any]) -> tuple[int, ...]:
        indices = tuple(map(self.index_of.get, map(id, atoms)))
        if None not in indices:
            return cast("tuple[int, ...]", indices)
        return tuple(
            [self._literal(atom) if at is None else at for at, atom in zip(indices, atoms)]
        )

    def _literal(self, literal: Any) -> int:
        if not literal.aval.shape:
            self.values.append(self._plain.literal(literal))
            return len(self.values) - 1
        if id(literal) not in self.index_of:  # An array literal is a constant.
            self.define_constants([literal], [literal.val])
        return self.index_of[id(literal)]
