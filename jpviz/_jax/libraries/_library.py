"""What jpviz asks of a model library. An adapter overrides only what applies to it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from jpviz._ir import Frame
from jpviz._ir.call import Role


class Node(NamedTuple):
    """A container among the arguments."""

    kind: type
    name: str
    """Its key in its parent, bare: `params`."""
    children: Sequence[str]
    siblings: Sequence[str]
    role: Role | None
    """What its name or its parent says; None while nothing is known."""


class State(NamedTuple):
    """The variables of some objects that change as they are called."""

    owners: Sequence[int]
    """For each variable, which of the objects holds it."""
    keys: Sequence[tuple[str, ...]]
    values: Sequence[Any]
    roles: Sequence[Role]
    rebuild: Callable[[Sequence[Any]], tuple[Sequence[Any], Callable[[], Sequence[Any]]]]
    """From new values to copies of the objects, and a function that reads their values again."""


class Variable(NamedTuple):
    keys: tuple[str, ...]
    role: Role
    value: Any


class Interception(AbstractContextManager[Any], Protocol):
    """While it is entered, each variable that is read is a new input, and none is written."""

    def current(self, tracer: Any) -> Any:
        """What the variable that was read as `tracer` holds now."""

    def variable(self, tracer: Any) -> Variable:
        """The user's variable that was read as `tracer`. Call this after leaving the context."""

    def variable_lists(self) -> Iterable[Sequence[Variable]]:
        """The lists of variables whose values a user may have passed as plain arrays."""


class Solver(Protocol):
    """How to read the result code of a solve that does not raise when it fails."""

    def makes_result_code(self, frame: Frame) -> bool:
        """Whether this line of the library computes a solve's final code."""

    def failure(self, code: int) -> str:
        """The library's message for a code; empty if the solve did not fail."""


class Library:
    package = ""
    """Its folder in site-packages, if drawing one of its objects should not open its code."""
    plumbing = ""
    """A pattern for the paths, in site-packages, of the files that only pass calls on."""
    transforms: Mapping[str, str] = MappingProxyType({})
    """The transformation that a plumbing function applies, by the function's qualified name."""
    class_scopes: tuple[str, ...] = ()
    """The prefixes of the named scopes that only repeat a module's class."""
    jax_prefixes: tuple[str, ...] = ()
    """How users spell the modules in which it re-exports JAX's functions, each with its dot."""
    solver: Solver | None = None
    module_classes: tuple[type, ...] = ()
    stateful_classes: tuple[type, ...] = ()
    """The classes whose objects `split` takes."""
    box_classes: tuple[type, ...] = ()
    """The classes that wrap one array, under a key that `split` leaves out of its name."""

    def name_of(self, module: Any) -> str | None:
        """None if a module is known by the attribute or variable that holds it."""
        return None

    def members(self, module: Any) -> Iterable[tuple[str, Any]]:
        """What a module holds, each with the text that follows the module's name: `.norm`."""
        return ((f".{key}", member) for key, member in getattr(module, "__dict__", {}).items())

    def note_call(self, module: Any) -> None:
        """An outermost module is being called."""

    def is_inner_twin(self, module: Any, owner: Any) -> bool:
        """Whether `module` is only the means by which the library runs `owner`."""
        return False

    def forwards_to(self, function: Any, kwargs: Mapping[str, Any]) -> tuple[int, Any] | None:
        """How many arguments `function` keeps, and the function that takes and names the rest."""
        return None

    def keeps_numbers_static(self, function: Any) -> bool:
        """Whether the Python numbers that are given to this function are static."""
        return False

    def donates_quietly(self, function: Any) -> bool:
        """Whether this function silences JAX's warning about a donation that it cannot use."""
        return False

    def role(self, node: Node) -> Role | None:
        """What the arrays in a container are; None to leave that to others."""
        return None

    def split(self, objects: Sequence[Any]) -> State:
        raise NotImplementedError

    def intercept(self, new_input: Callable[[Any], Any]) -> Interception | None:
        """For variables that are in no pytree. `new_input` makes a tracer of a shape and dtype."""
        return None

    def advice(self, error: Exception) -> str:
        """What to do about one of the library's errors that tracing caused."""
        return ""
