"""The name that the user knows a module by: its own, or the attribute or variable that holds it."""

from collections.abc import Iterable
from typing import Any

from jax.tree_util import DictKey

from jpviz._jax import libraries
from jpviz._jax.capture.live import ATOMS, Live
from jpviz._jax.capture.trees import key_text

_UNKNOWN_LIBRARY = libraries.Library()


def is_module(kind: type) -> bool:
    return _library_of(kind) is not None


def _library_of(kind: type) -> libraries.Library | None:
    """The library of a module class; a blank one for any other subclass of a `Module`."""
    return libraries.library_of(kind) or (_UNKNOWN_LIBRARY if inherits(kind, "Module") else None)


def inherits(kind: type, name: str) -> bool:
    return any(base.__name__ == name for base in kind.__mro__)


def meet_module(live: Live, module: Any, stack: list[Live]) -> None:
    live.module = module
    owner = next((outer for outer in reversed(stack) if outer.module is not None), None)
    if owner is not None and owner.module is module:
        live.call.name = owner.call.name
        return
    library = _library_of(type(module)) or _UNKNOWN_LIBRARY
    if owner is not None and library.is_inner_twin(module, owner.module):
        live.call.wrapper = True
        return
    live.call.class_name = type(module).__name__
    if owner is None:
        library.note_call(module)
    if (name := library.name_of(module)) is not None:
        live.call.name = name
    elif owner is not None and (variable := _lent_variable(live, owner, library, stack)):
        live.call.name = variable
    elif owner is not None and (member := _member_path(owner, module)):
        live.call.name = (owner.call.name + member).removeprefix(".")
    elif owner is None and (caller := _user_frame(stack)) is not None:
        live.call.name = _variable_holding(module, caller)


def _user_frame(stack: list[Live]) -> Live | None:
    return next((outer for outer in reversed(stack) if not outer.call.package), None)


def _lent_variable(live: Live, owner: Live, library: libraries.Library, stack: list[Live]) -> str:
    """The user's variable for a module that another package, such as a solver, has wrapped."""
    if live.call.package or owner.call.package in ("", library.package):
        return ""
    caller = _user_frame(stack)
    variables = caller.frame.f_locals.items() if caller else ()
    names = [name for name, held in variables if type(held) is type(live.module)]
    return names[0] if len(names) == 1 else ""


def _variable_holding(module: Any, caller: Live) -> str:
    if caller.members is None:
        caller.members = {}
        for name, held in (caller.variables or {}).items():
            for key, path in _modules_in(held, name).items():
                caller.members.setdefault(key, path)
    if id(module) in caller.members:
        return caller.members[id(module)]
    return next((name for name, held in caller.frame.f_locals.items() if held is module), "")


def _member_path(owner: Live, module: Any) -> str:
    """The attribute path from `owner` to a module.

    A library's scan or jit calls a copy, which is known if only one member has its class.
    """
    if owner.members is None:
        owner.members = _modules_in(owner.module, "")
    return owner.members.get(id(module)) or owner.members.get(id(type(module)), "")


def _modules_in(container: Any, name: str, depth: int = 4) -> dict[int, str]:
    """The shortest attribute path from `container` to each object near it, by the object's id.

    By the id of a class, the path to its only instance; empty if it has several.
    """
    found = {id(container): name}
    level = [(container, name)]
    for _ in range(depth):
        below = []
        for outer, path in level:
            for key, member in _parts(outer):
                if type(member) not in ATOMS and id(member) not in found:
                    found[id(member)] = path + key
                    found[id(type(member))] = "" if id(type(member)) in found else path + key
                    below.append((member, path + key))
        level = below
    return found


def _parts(container: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(container, dict):
        return ((key_text(DictKey(key)), member) for key, member in container.items())
    if isinstance(container, list | tuple):
        return ((f"[{index}]", member) for index, member in enumerate(container))
    library = _library_of(type(container))
    return () if library is None else library.members(container)
