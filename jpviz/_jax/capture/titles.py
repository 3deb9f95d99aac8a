"""What the user would call a call."""

import functools
import re

from jpviz._jax import compat, libraries
from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import CONSTRUCTORS, FORWARD_METHODS, is_wrapper_name
from jpviz._jax.capture.sources import Sources

_JAX_MODULES = ("jax.", "jnp.", "lax.", "jsp.", "jr.", "jrandom.", "random.", "nn.")
"""How people spell them. What is called through one goes by that name, even if it is an alias."""
_KNOWN_BY_CLASS = CONSTRUCTORS | {"__call__", "__new__"}
_PLACEHOLDER = re.compile(r"lambda|<\w+>|__call__|_*(f|fn|fun|func|inner)")


@functools.lru_cache(maxsize=1024)
def is_placeholder(name: str) -> bool:
    """Whether a function's name says nothing about what it does."""
    return _PLACEHOLDER.fullmatch(name) is not None or is_wrapper_name(name)


def call_name(call: Call, sources: Sources) -> str:
    caller = call.caller
    if caller is None or caller.wraps or not call.entry:
        return _name_of(call, sources)
    # The same few calls into JAX are made for each layer, and their place decides their name.
    key = (id(call.code), call.name, call.applies, id(caller.code), call.offset)
    return sources.call_names.get(key) or sources.call_names.setdefault(
        key, _name_of(call, sources)
    )


def _name_of(call: Call, sources: Sources) -> str:
    code = call.wraps or call.code
    name = code.co_name
    if call.class_name:
        return (call.name or call.class_name) + ("" if name in FORWARD_METHODS else f".{name}")
    spelled = sources.callee_text(_outside_decorators(call)).removeprefix("self.")
    if call.entry:
        return _jax_name(call, spelled)
    if name in _KNOWN_BY_CLASS and call.name:
        return _as_spelled(call.name, spelled)
    qualified = code.co_qualname.split(".")
    if name in _KNOWN_BY_CLASS:
        return qualified[-2:][0]
    if not sources.is_library(call.package):
        return _lambda_name(call, spelled, sources) if name == "<lambda>" else name
    if "<locals>" in qualified:  # A closure is known by its maker: `scale_by_adam`.
        at = qualified.index("<locals>")
        maker = qualified[max(at - 2, 0) if is_placeholder(qualified[at - 1]) else at - 1]
        is_apt = spelled and not is_placeholder(spelled) and called_by_user(call, sources)
        return spelled if is_apt else maker
    if is_placeholder(name) and len(qualified) == 1:
        return call.package
    return spelled if spelled.rpartition(".")[2] == name else ".".join(qualified[-2:])


def _lambda_name(call: Call, spelled: str, sources: Sources) -> str:
    """The variable that holds it, or else its head: `lambda carry, x`."""
    code, entry = call.code, call.caller
    if entry is not None and entry.code.co_name in compat.TRANSFORMED_FUNCTIONS:
        spelled = sources.callee_text(entry)  # `layer`, in `layer = jax.checkpoint(lambda ...)`.
    elif entry is not None and sources.is_library(entry.package):
        spelled = ""
    if spelled:
        return spelled
    line = "".join(sources.listing(call).lines[code.co_firstlineno - 1 : code.co_firstlineno])
    assigned = re.match(r"\s*(\w+) = lambda\b", line) if line.count("lambda") == 1 else None
    parameters = ", ".join(code.co_varnames[: code.co_argcount])
    return assigned[1] if assigned else f"lambda {parameters or '()'}"


def called_by_user(call: Call, sources: Sources) -> bool:
    caller = next(
        (c for c in reversed(call.path) if not c.entry and not (c.wrapper and c.package)), None
    )
    return caller is None or not sources.is_library(caller.package)


def _outside_decorators(call: Call) -> Call:
    while call.caller is not None and call.caller.wraps is call.code:
        call = call.caller
    return call


def _as_spelled(name: str, spelled: str) -> str:
    return spelled if spelled.rpartition(".")[2] == name else name


def _jax_name(call: Call, spelled: str) -> str:
    name = call.code.co_name
    if spelled.startswith(_JAX_MODULES) or ("." in spelled and libraries.reexports_jax(spelled)):
        return spelled
    if name in compat.NAMELESS and call.name in ("", *compat.NAMELESS):
        return spelled or call.applies
    name = (call.name or name).strip("_")
    if name in ("iter", "<genexpr>"):
        return "unpack"
    if call.code.co_qualname.startswith(compat.INDEX_UPDATE):
        return f"at[].{name}"
    return _as_spelled(name.replace("getitem", "index"), spelled)
