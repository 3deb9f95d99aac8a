"""Variables that are in no pytree, and so become inputs only when the function reads them."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from jpviz._ir import Leaf
from jpviz._jax import compat, libraries
from jpviz._jax.capture.roles import with_listed_roles


class LateInputs:
    def __init__(self) -> None:
        self.trace: Any = None
        """JAX's trace of the whole function. Set it before the function is called."""
        self._interceptions: list[libraries.Interception] = []
        self._read: list[tuple[int, Any]] = []

    @contextlib.contextmanager
    def intercepting(self) -> Iterator[None]:
        """Intercept variables. Enter it outside the trace: a library may finish on leaving."""
        with contextlib.ExitStack() as entered:
            for library in libraries.imported():
                interception = library.intercept(self._input_maker(len(self._interceptions)))
                if interception is not None:
                    self._interceptions.append(entered.enter_context(interception))
            yield

    def _input_maker(self, owner: int) -> Any:
        def new_input(shape: jax.ShapeDtypeStruct) -> Any:
            self._read.append((owner, compat.new_input(self.trace, shape)))
            return self._read[-1][1]

        return new_input

    def before_and_after(self) -> list[tuple[Any, Any]]:
        """Each variable's first and last tracer, less what an inner jit or grad assigned."""
        pairs = [(old, self._interceptions[owner].current(old)) for owner, old in self._read]
        return [(old, new if compat.trace_of(new) is self.trace else old) for old, new in pairs]

    def values_by_tracer(self) -> dict[int, Any]:
        return {id(one): self._interceptions[at].variable(one).value for at, one in self._read}

    def added_to(self, leaves: Sequence[Leaf], values: list[Any]) -> tuple[list[Leaf], list[Any]]:
        """The given inputs, with the roles that a library knows for them, and then these."""
        given = list(leaves)
        for interception in self._interceptions:
            given = with_listed_roles(given, values, interception.variable_lists())
        late = [self._interceptions[owner].variable(tracer) for owner, tracer in self._read]
        return (
            given + [Leaf(one.keys, True, one.role) for one in late],
            values + [one.value for one in late],
        )
