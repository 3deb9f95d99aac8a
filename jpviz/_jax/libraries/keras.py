"""Keras 3: layers know their names, and hold variables that are in no pytree."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import jax
import keras  # type: ignore[import-not-found]

from jpviz._jax.libraries._library import Interception, Library, Variable

_entered: ContextVar["_Scope | None"] = ContextVar("entered", default=None)


class _Scope(keras.StatelessScope):
    """Intercepts variables: Keras reads and assigns each through the innermost scope."""

    def __init__(self, new_input: Callable[[Any], Any]) -> None:
        super().__init__(collect_losses=True)
        self._new_input = new_input
        self._read: dict[int, tuple[Any, Any]] = {}
        """By the id of an input's tracer: its variable, and the tracer, to keep the id its own."""
        self._weights: set[int] = set()
        self._models: dict[int, Any] = {}

    def __enter__(self) -> "_Scope":
        self._token = _entered.set(self)
        return super().__enter__()

    def __exit__(self, *exception: Any) -> None:
        _entered.reset(self._token)
        super().__exit__(*exception)

    def get_current_value(self, variable: Any) -> Any:
        if id(variable) not in self.state_mapping:
            tracer = self._new_input(jax.ShapeDtypeStruct(variable.shape, variable.dtype))
            self._read[id(tracer)] = variable, tracer
            self.state_mapping[id(variable)] = tracer
        return self.state_mapping[id(variable)]

    def add_update(self, update: tuple[Any, Any]) -> None:
        self.get_current_value(update[0])  # What is written is an input too, read or not.
        super().add_update(update)

    def add_model(self, model: Any) -> None:
        if id(model) not in self._models:
            self._models[id(model)] = model
            self._weights.update(map(id, model.weights))

    def current(self, tracer: Any) -> Any:
        return self.state_mapping[id(self._read[id(tracer)][0])]

    def variable(self, tracer: Any) -> Variable:
        return self._described(self._read[id(tracer)][0])

    def variable_lists(self) -> Iterator[Sequence[Variable]]:
        for model in self._models.values():
            yield [*map(self._described, model.trainable_variables)]
            yield [*map(self._described, model.non_trainable_variables)]
            if (optimizer := getattr(model, "optimizer", None)) is not None:
                yield [Variable((), "optimizer", one.value) for one in optimizer.variables]

    def _described(self, variable: Any) -> Variable:
        """A variable with its role. As in Keras, frozen weights count as parameters."""
        is_weight = variable.trainable or id(variable) in self._weights
        keys = ("variables", *(f"[{part!r}]" for part in variable.path.split("/")))
        return Variable(keys, "parameter" if is_weight else "state", variable.value)


class Keras(Library):
    package = "keras"
    plumbing = (
        r"keras/src/(layers/layer|ops/(operation|function)|utils/traceback_utils|backend/common/)"
    )
    module_classes = (keras.layers.Layer,)

    def name_of(self, module: Any) -> str:
        return getattr(module, "name", "")

    def is_inner_twin(self, module: Any, owner: Any) -> bool:
        return getattr(owner, "_functional", None) is module  # That of a Sequential.

    def forwards_to(self, function: Any, kwargs: Mapping[str, Any]) -> tuple[int, Any] | None:
        return (0, function.call) if isinstance(function, keras.layers.Layer) else None

    def note_call(self, module: Any) -> None:
        if (scope := _entered.get()) is not None:
            scope.add_model(module)

    def intercept(self, new_input: Callable[[Any], Any]) -> Interception | None:
        return _Scope(new_input) if keras.backend.backend() == "jax" else None


LIBRARY = Keras()
