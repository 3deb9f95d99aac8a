"""Recognising the modules of Flax, Equinox, Haiku and Keras, and what the user calls each."""

from collections.abc import Iterator
from typing import Any

from jpviz._jax.capture.live import ATOMS, Live


def is_module(kind: type) -> bool:
    return _is_keras_layer(kind) or inherits(kind, "Module")


def inherits(kind: type, name: str) -> bool:
    """By name, since no framework is a dependency."""
    return any(base.__name__ == name for base in kind.__mro__)


def _is_keras_layer(kind: type) -> bool:
    return hasattr(kind, "stateless_call")


def meet_module(live: Live, module: Any, stack: list[Live]) -> None:
    live.module = module
    owner = next((outer for outer in reversed(stack) if outer.module is not None), None)
    if owner is not None and owner.module is module:
        live.call.name = owner.call.name
        return
    kind = type(module)
    live.call.class_name = kind.__name__
    # Those of Linen, Haiku and Keras know their names.
    if hasattr(kind, "scope") or hasattr(kind, "params_dict") or _is_keras_layer(kind):
        name = getattr(module, "name", None)
        live.call.name = name if isinstance(name, str) else ""
    elif owner is not None and (member := _members(owner).get(id(module))):
        live.call.name = (owner.call.name + member).removeprefix(".")
    elif owner is None and (caller := _user_frame(stack)) is not None:
        live.call.name = _variable_holding(module, caller)


def _user_frame(stack: list[Live]) -> Live | None:
    return next((outer for outer in reversed(stack) if not outer.call.package), None)


def _variable_holding(module: Any, caller: Live) -> str:
    if caller.members is None:
        caller.members = {}
        for name, held in (caller.variables or {}).items():
            for key, path in _modules_in(held, name).items():
                caller.members.setdefault(key, path)
    if id(module) in caller.members:
        return caller.members[id(module)]
    return next((name for name, held in caller.frame.f_locals.items() if held is module), "")


def _members(owner: Live) -> dict[int, str]:
    if owner.members is None:
        owner.members = _modules_in(owner.module, "")
    return owner.members


def _modules_in(holder: Any, name: str, depth: int = 4) -> dict[int, str]:
    """The shortest attribute path from `holder` to each object near it."""
    found = {id(holder): name}
    level = [(holder, name)]
    for _ in range(depth):
        below = []
        for outer, path in level:
            for key, member in _parts(outer):
                if type(member) not in ATOMS and id(member) not in found:
                    found[id(member)] = path + key
                    below.append((member, path + key))
        level = below
    return found


def _parts(holder: Any) -> Iterator[tuple[str, Any]]:
    kinds = {base.__name__ for base in type(holder).__mro__}
    if isinstance(holder, dict) or {"Dict", "Module"} <= kinds:
        yield from ((f"[{key!r}]", member) for key, member in holder.items())
    elif isinstance(holder, list | tuple) or {"List", "Module"} <= kinds:
        yield from ((f"[{index}]", member) for index, member in enumerate(holder))
    elif "Module" in kinds:
        for key, member in getattr(holder, "__dict__", {}).items():
            # People think of a Sequential as the list itself.
            yield ("" if key == "layers" and "Sequential" in kinds else f".{key}"), member
