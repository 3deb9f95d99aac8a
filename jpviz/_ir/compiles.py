"""What `watch` records: each time that JAX traces, lowers or compiles something."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, TypeAlias

from jpviz._ir.cache_key import KeyPart
from jpviz._ir.comparison import Difference
from jpviz._ir.graph import Graph

Kind: TypeAlias = Literal["function", "eager", "nested"]
"""`eager` is one of JAX's own operations, run outside `jit`. `nested` is traced within another."""


class Caller(NamedTuple):
    file: str = ""
    """Never an absolute path."""
    line: int = 0
    text: str = ""

    @property
    def source(self) -> str:
        return f"{self.file}:{self.line}" if self.file else ""


class CompiledCall(NamedTuple):
    """The call that a compile was for."""

    definition: Hashable
    """Equal for the functions that are made from the same code."""
    keys: tuple[tuple[KeyPart, ...], ...]
    """Its cache key at each level: a library's wrapper, `jax.jit`, then the compiled arrays."""
    jaxpr: Any = None
    """Drop it after the event, since a jaxpr keeps its constants alive."""
    is_direct: bool = False
    """Called under no transformation, so that with equal keys it should not compile again."""


class Event(NamedTuple):
    stage: Literal["trace", "lower", "compile"]
    function: str
    kind: Kind
    caller: Caller
    seconds: float
    """Its duration, less that of the events within it."""
    call: CompiledCall | None = None


class Version(NamedTuple):
    """One compile of a function."""

    function: str
    caller: Caller
    seconds: float
    """The time to trace, lower and compile it."""
    previous: int | None = None
    """The nearest earlier version of the function, if this one is a recompile."""
    causes: tuple[Difference, ...] = ()
    """How its call differs from that one's. A recompile has none if no difference was seen."""
    graph: Graph | None = None
    """Kept for the first versions of each function, and for each new cause."""
