"""What the user would call a call."""

from jpviz._jax.capture.calls import Call
from jpviz._jax.capture.code import CONSTRUCTORS, FORWARD_METHODS
from jpviz._jax.capture.sources import Sources

_JAX_WRAPPERS = frozenset(
    {
        "cache_miss", "__call__", "op", "deferring_binary_op", "meth", "prop", "wrapped", "wrapper",
        "bind", "<lambda>",
    }
)  # fmt: skip
_KNOWN_BY_CLASS = CONSTRUCTORS | {"__call__", "__new__"}
_TRANSFORMED = ("cache_miss", "fun_remat", "vmap_f", "grad_f", "value_and_grad_f")


def call_name(call: Call, sources: Sources) -> str:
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
    if name == "<lambda>":
        return spelled or _name_of_wrapped(call, sources) or "lambda"
    if name in _KNOWN_BY_CLASS:
        return qualified[-2:][0]
    if not sources.is_library(call.package):
        return name
    if "<locals>" in qualified:  # A closure is known by its maker: `scale_by_adam`.
        maker = qualified[qualified.index("<locals>") - 1]
        return spelled if spelled and called_by_user(call, sources) else maker
    return spelled if spelled.rpartition(".")[2] == name else ".".join(qualified[-2:])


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
    if name in _JAX_WRAPPERS and not call.name:
        return spelled or "jax"
    name = (call.name or name).strip("_")
    if call.code.co_qualname.startswith("_IndexUpdateRef."):
        return f"at[].{name}"
    return _as_spelled(name.replace("getitem", "index"), spelled)


def _name_of_wrapped(call: Call, sources: Sources) -> str:
    """`layer`, for the lambda in `layer = jax.checkpoint(lambda ...)`."""
    entry = call.caller
    return sources.callee_text(entry) if entry and entry.code.co_name in _TRANSFORMED else ""
