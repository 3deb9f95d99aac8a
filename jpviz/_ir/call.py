"""What is known of the traced call, beyond its jaxpr."""

from typing import Literal, NamedTuple, TypeAlias

from jpviz._ir.cache_key import KeyPart

Role: TypeAlias = Literal["", "parameter", "state", "optimizer"]
"""`state` is a model's batch statistics, random-number counters and caches."""


class Leaf(NamedTuple):
    """An input or output of the whole function."""

    keys: tuple[str, ...]
    """Its name, then its pytree path: `("params", "['dense']", ".weight")`."""
    held: bool = False
    """An array that the callable holds, or a module's state that the call updates."""
    role: Role = ""
    same_as: int | None = None
    """The first input that is the very same array, if that is an earlier one."""

    @property
    def name(self) -> str:
        return "".join(self.keys)


class StaleFunction(NamedTuple):
    """A function that was edited after JAX cached its trace."""

    name: str
    source: str = ""
    """The `file.py:12` of its definition, if that is in the user's code."""


class Operand(NamedTuple):
    """A value that a failing call was given."""

    name: str
    type: str
    origin: str = ""
    """The `file.py:12` that made it; empty for an argument or a constant."""
    inputs: tuple[str, ...] = ()
    """The arguments that it was computed from."""
    expression: str = ""
    """The source of the expression that made it."""


class Failure(NamedTuple):
    """The exception that stopped tracing or running. The graph is the program as far as it got."""

    exception: str
    message: str
    source: str
    statement: str
    operands: tuple[Operand, ...] = ()
    place: str = ""
    trips: tuple[int, ...] = ()
    """For a failure at run time: the iteration, from 0, of each loop round it, outermost first."""


class CallFacts(NamedTuple):
    """The traced call's cache key, stale functions and failure."""

    cache_key: tuple[KeyPart, ...] = ()
    """Empty if it is not known."""
    stale: tuple[StaleFunction, ...] = ()
    failure: Failure | None = None
    quiet_donation: bool = False
    """Whether its library donates all it can, and silences JAX's warning about the rest."""
