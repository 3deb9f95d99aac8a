"""Values and parameters as plain data, each distinct one made once."""

from typing import Any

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
