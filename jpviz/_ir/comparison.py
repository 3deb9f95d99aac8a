"""What differs from an earlier program. Places are those of the later one."""

from typing import Literal, NamedTuple, TypeAlias

from jpviz._ir.run import Divergence
from jpviz._ir.types import Type

Aspect: TypeAlias = Literal[
    # Of an argument or a result.
    "added", "removed", "type", "devices", "kind", "structure", "passing", "static", "flag",
    "identity", "setting", "function", "value",
    # Of an operation, besides its type.
    "operation", "parameter", "literal", "constant", "operand", "operand type", "operand count",
    "operand order", "carry order", "effect order", "port", "branch count", "returned",
]  # fmt: skip


class Difference(NamedTuple):
    """One way in which an argument, a result or an operation differs."""

    aspect: Aspect
    before: str = ""
    after: str = ""
    name: str = ""
    """The name of the argument, result, parameter or constant."""
    types: tuple[Type, Type] | None = None
    """The old and new types, where a type differs. `before` and `after` are then empty."""
    key: str = ""
    """For an added leaf, the first key of its path that is new."""
    place: str = ""
    excuse: Literal["", "unused", "in_shardings", "own equality"] = ""
    """Why `jit` may ignore this difference between two calls."""


class Change(NamedTuple):
    """A changed operation, or operations that were added or removed together."""

    mark: Literal["added", "removed", "changed"]
    names: tuple[str, ...]
    """The names of the operations, or of the calls that they make up."""
    operations: int = 1
    """How many operations changed in one call of its body, with calls unfolded."""
    differences: tuple[Difference, ...] = ()
    is_retyped: bool = False
    """Only its types changed, and what depends on them: the cause may be further up."""
    replaces: tuple[str, ...] = ()
    """The names of the removed work that added work stands in place of."""
    side: Literal["", "before", "after", "near", "replaced"] = ""
    """Where removed work was, relative to the surviving operations that are marked for it."""
    calls: int = 1
    """How often its body is called."""
    place: str = ""
    """The first of `places`, as a path where it is an operation."""
    places: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    """The calls that hold it, outermost first."""
    phase: str = ""
    source: str = ""
    """`file.py:12`; for removed work, in the earlier program."""
    old_lines: tuple[str, ...] = ()
    """The source text that it came from, and that is gone."""
    new_lines: tuple[str, ...] = ()


class Figures(NamedTuple):
    flops: int | None = 0
    """None if the total would leave out work of unknown cost."""
    peak_bytes: int = 0
    xla_bytes: int | None = None
    """All that XLA reserves on one device, if the program was compiled."""
    xla_temp_bytes: int | None = None


class Comparison(NamedTuple):
    before: Figures = Figures()
    after: Figures = Figures()
    changes: tuple[Change, ...] = ()
    inputs: tuple[Difference, ...] = ()
    """How the input arrays differ. An inserted layer does not renumber those after it."""
    outputs: tuple[Difference, ...] = ()
    cache_key: tuple[Difference, ...] = ()
    """How jit's cache keys differ."""
    uncompared: tuple[str, ...] | None = None
    """The parts of the keys that may differ unseen; None if a program has no full key."""
    unread_constants: int = 0
    """How many closed-over arrays were compared by their types alone."""
    is_one_function: bool = False
    """Whether the programs are two calls of one function, as far as can be told."""
    jit: Literal["", "added", "removed"] = ""
    """Whether the whole program was put under `jax.jit`, or taken out of it."""
    divergence: Divergence | None = None
    """Where the values first differ, if both programs were run."""
