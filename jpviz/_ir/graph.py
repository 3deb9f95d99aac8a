"""Bodies, operations and the values that flow between them.

A body is one jaxpr, stored once however often it is called. Edges are not stored: an operand is
the index of a value of the same body. Records are named tuples because a large program makes
hundreds of thousands of them, and they refer to each other by index so that nothing recurses.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from jpviz._ir.call import CallFacts, Leaf
from jpviz._ir.comparison import Comparison
from jpviz._ir.compiled import Compiled
from jpviz._ir.device import Device
from jpviz._ir.local import Process
from jpviz._ir.overlay import Finding, Overlay
from jpviz._ir.profile import Profile
from jpviz._ir.run import Run
from jpviz._ir.types import Type

Param: TypeAlias = "bool | int | float | str | tuple[Param, ...] | None"
Phase: TypeAlias = Literal["", "forward", "backward", "recompute"]

BACKWARD_PHASES = ("backward", "recompute")
"""The phases of a gradient's backward pass, which mirror operations of the forward pass."""
LOOP_FORMS = ("scan", "while")
LEAF_FORMS = ("", "opaque")
"""The forms of an operation that counts as one: it has no bodies, or none that are wired to it."""
LEAF_OR_KERNEL_FORMS = (*LEAF_FORMS, "kernel")
"""The forms of an operation whose values are not followed into a body."""


class Value(NamedTuple):
    type: Type
    name: str = ""
    """A variable that held it, with the pytree path: `hidden`, `grads['w']`."""
    literal: str | None = None
    """A scalar literal, as the shortest text that reads back exactly."""
    content: str = ""
    """A constant's content: a scalar's value, or `#` and an array's checksum. Empty if not read."""


class Port(NamedTuple):
    """How one input or output of a body meets the operation that owns the body."""

    role: Literal["pass", "carry", "each", "stack", "test", "shard", "ref", "unbound"]
    slot: int | None = None
    """The owner's operand (for an input) or result (for an output). Carries pair up in order."""
    note: str = ""
    """A shard's spec, a mapped axis or a kernel's block."""


class Region(NamedTuple):
    """One use of a body: a call, a branch, a loop's test or step."""

    body: int
    title: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    written: tuple[tuple[int, int], ...] = ()
    """(input of the body, result of the owner) for each Ref whose final content is a result."""

    def carries(self, inputs: Iterable[int]) -> list[int]:
        """Those of the body's `inputs` that are a loop's carries."""
        return [value for value, port in zip(inputs, self.inputs) if port.role == "carry"]

    def carry_slots(self) -> list[int | None]:
        """The owner's operand that each carry starts from."""
        return [port.slot for port in self.inputs if port.role == "carry"]

    def carry_positions(self) -> list[tuple[int, int]]:
        """Each carry's position among the body's inputs, and among its outputs."""
        outputs = (at for at, port in enumerate(self.outputs) if port.role == "carry")
        return list(zip(self.carries(range(len(self.inputs))), outputs))


class Op(NamedTuple):
    """One equation."""

    primitive: str
    operands: tuple[int, ...]
    results: tuple[int, ...]
    params: tuple[tuple[str, Param], ...] = ()
    """JAX's parameters as plain data, by name, less the bodies and those that are None."""
    frame: int | None = None
    """The innermost frame below the body's caller; None in JAX's own code."""
    phase: Phase = ""
    """Its pass in the outermost gradient. If empty, that of the operation that owns the body."""
    effects: tuple[str, ...] = ()
    """`ordered <channel>`, `read <slot>`, `write <slot>`, or the name of an unordered effect."""
    form: Literal["", "call", "cond", "while", "scan", "mapped", "kernel", "solve", "opaque"] = ""
    """How its regions run. Those of an `opaque` operation are shown, but not wired to it."""
    regions: tuple[Region, ...] = ()
    called: str = ""
    """The JAX function that made this one operation and no other, such as `jnp.tanh`."""

    def param(self, name: str, default: Param = None) -> Param:
        for key, value in self.params:
            if key == name:
                return value
        return default

    def ref_accesses(self) -> list[tuple[str, int]]:
        """(`read` or `write`, value) for each Ref that it uses."""
        words = (effect.partition(" ") for effect in self.effects)
        return [
            (verb, self.operands[int(slot)]) for verb, _, slot in words if verb in ("read", "write")
        ]


class Group(NamedTuple):
    """A Python call or named scope: operations `start` to `stop` of a body.

    Runs of consecutive operations cannot form a cycle, however they are folded.
    """

    name: str
    kind: Literal["function", "module", "scope", "primitive"]
    """A `primitive` group is one call into JAX's own library."""
    start: int
    stop: int
    parent: int | None = None
    class_name: str = ""
    library: bool = False
    phase: Phase = ""
    frame: int | None = None
    """Where it was called."""
    call: int = 0
    """Equal for the groups of one Python call, in any body and any phase; 0 if unknown."""
    package: str = ""
    """The installed package that it belongs to: empty for the user's code, `jax` for JAX's."""
    transforms: tuple[str, ...] = ()
    """The transformations between its parent and it, outermost first: `("vmap", "grad")`."""


class ZeroGradient(NamedTuple):
    """A leaf that `grad` was asked for, and from which JAX found no path to the loss."""

    primal: int
    loss: int | None


class Body(NamedTuple):
    """One jaxpr."""

    name: str
    origin: Literal["user", "library", "jax"]
    """Who wrote the function that this body was traced from."""
    values: tuple[Value, ...]
    inputs: tuple[int, ...]
    consts: tuple[int, ...]
    outputs: tuple[int, ...]
    ops: tuple[Op, ...]
    """In the jaxpr's order."""
    groups: tuple[Group, ...]
    """Its groups, each listed before those inside it."""
    size: int
    """How many operations it draws when every call in it is unfolded."""
    package: str = ""
    class_name: str = ""
    """The module's class, if its function is a module's call."""
    transforms: tuple[str, ...] = ()
    """The transformations between its function and that function's caller, outermost first."""
    call: int = 0
    """The Python call of its function, numbered as `Group.call` is."""
    zero_gradients: tuple[ZeroGradient, ...] = ()


class Frame(NamedTuple):
    """A Python stack frame: the position in the source that made an operation or a call."""

    file: str
    """Never an absolute path."""
    line: int
    function: str
    caller: int | None = None
    library: bool = False
    callee: str = ""
    """What the line calls, as it spells it: `jnp.where`."""
    statement: int = 0
    """The first line of the statement that the position is in; 0 if unknown."""
    text: str = ""
    """The statement as one line: a compound one's header, or in a lambda the lambda's body.

    Of a library's code, only a module's call has this and `expression`.
    """
    expression: str = ""
    """The source of the very expression at the position: `x @ w`."""


class Graph(NamedTuple):
    """A whole program: its bodies, their source, and whatever was measured."""

    name: str
    bodies: tuple[Body, ...]
    """Callees come before their callers, so the traced function is last."""
    inputs: tuple[Leaf, ...]
    outputs: tuple[Leaf, ...]
    statics: tuple[tuple[str, str], ...]
    """The arguments that were not traced: name and text."""
    frames: tuple[Frame, ...]
    sources: Mapping[str, Mapping[int, str]]
    """Excerpts by file and line number."""
    structures: tuple[tuple[str, str], ...] = ()
    """Only from version 1: each argument's name (with `=` if by keyword) and pytree structure."""
    mesh: tuple[tuple[str, int], ...] = ()
    """The size of each named device axis."""
    overlays: tuple[Overlay, ...] = ()
    """Only from a file of format version 1, which stored finished overlays in place of records."""
    findings: tuple[Finding, ...] = ()
    """Also only from a file of format version 1."""
    call: CallFacts | None = None
    compiled: Compiled | None = None
    run: Run | None = None
    profile: Profile | None = None
    comparison: Comparison | None = None
    device: Device | None = None
    output_names: tuple[tuple[str, ...], ...] = ()
    """What the user would call each output, as keys like a `Leaf`'s; none in an old file."""
    process: Process | None = None
    """This process's shards, if under `jax.distributed` another holds part of an argument."""

    @property
    def root(self) -> Body:
        return self.bodies[-1]

    def input_type(self, position: int) -> Type:
        return self.root.values[self.root.inputs[position]].type

    def statement_text(self, frame: Frame) -> str:
        """The source of a frame's statement, else of its line; empty if neither is known."""
        return frame.text or self.sources.get(frame.file, {}).get(frame.line, "").strip()
