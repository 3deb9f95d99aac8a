"""Values and parameters as plain data, each distinct one made once."""

from collections.abc import Sequence
from typing import Any

from jpviz._ir import Value
from jpviz._jax import plain, rules
from jpviz._jax.capture.constants import array_name
from jpviz._jax.contents import content_of


class Values:
    def __init__(self, read_constants: bool) -> None:
        self.mesh: dict[str, int] = {}
        """The size of each device axis that was met."""
        self._read_constants = read_constants
        self._by_type: dict[Any, Value] = {}
        self.by_aval: dict[int, Value] = {}
        """By the id of the abstract value."""
        self._avals: list[Any] = []
        """Held so that their ids stay their own."""
        self._literals: dict[Any, Value] = {}
        self._params: dict[Any, Any] = {}

    def unnamed(self, aval: Any) -> Value:
        value = self.by_aval.get(id(aval))
        if value is None:
            value = self._by_type.get(aval)
            if value is None:
                value = self._by_type[aval] = Value(plain.type_of(aval))
                if value.type.sharding is not None:
                    self._add_axes(getattr(aval, "inner_aval", aval).sharding.mesh)
            self.by_aval[id(aval)] = value
            self._avals.append(aval)
        return value

    def constant(self, aval: Any, array: Any) -> Value:
        content = content_of(array) if self._read_constants else ""
        return Value(self.unnamed(aval).type, array_name(array), None, content)

    def literal(self, literal: Any) -> Value:
        unnamed, raw = self.unnamed(literal.aval), literal.val
        key = (id(unnamed), raw.tobytes() if hasattr(raw, "tobytes") else repr(raw), type(raw))
        value = self._literals.get(key)
        if value is None:
            value = self._literals[key] = Value(unnamed.type, "", plain.literal_text(literal))
        return value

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
    """The values of one body, as yet unnamed. `index_of` is keyed by the id of a variable."""

    def __init__(self, plain: Values) -> None:
        self.values: list[Value] = []
        self.consts: list[int] = []
        self.index_of: dict[int, int] = {}
        self._plain = plain
        self._unnamed = plain.by_aval

    def define(self, variables: Sequence[Any]) -> tuple[int, ...]:
        values = self.values
        first = last = len(values)
        for variable in variables:
            self.index_of[id(variable)] = last
            aval = variable.aval
            values.append(self._unnamed.get(id(aval)) or self._plain.unnamed(aval))
            last += 1
        return (first,) if last == first + 1 else tuple(range(first, last))

    def define_constants(self, variables: Sequence[Any], arrays: Sequence[Any]) -> None:
        """Define a body's constants. A plain jaxpr has the variables but not the arrays."""
        self.consts += self.define(variables)
        for variable, array in zip(variables, arrays):
            self.values[self.index_of[id(variable)]] = self._plain.constant(variable.aval, array)

    def use(self, atoms: Sequence[Any]) -> tuple[int, ...]:
        index_of, indices = self.index_of, []
        for atom in atoms:
            index = index_of.get(id(atom))
            indices.append(self._literal(atom) if index is None else index)
        return tuple(indices)

    def _literal(self, literal: Any) -> int:
        if not literal.aval.shape:
            self.values.append(self._plain.literal(literal))
            return len(self.values) - 1
        self.define_constants([literal], [literal.val])  # An array literal is a constant.
        return self.index_of[id(literal)]
