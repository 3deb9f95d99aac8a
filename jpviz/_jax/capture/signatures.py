"""A callable's name, the names of its arguments, and which of them were declared static."""

import contextlib
import functools
import inspect
import types
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from jpviz._jax import compat, libraries
from jpviz._jax.cache_key import Argument
from jpviz._jax.capture.code import is_jax, package_of

Keys = tuple[str, ...]


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", None)
    if not isinstance(name, str):
        return type(function).__name__
    if owner is not None and not inspect.ismodule(owner):
        return type(owner).__name__ + ("" if name in ("apply", "__call__") else f".{name}")
    return name.strip("<>") if name == "<lambda>" else name


def users_function(function: Any) -> types.FunctionType | None:
    """The user's own function or `__call__` under any partials, decorators and transformations."""
    with contextlib.suppress(ValueError):  # `__wrapped__` may lead on for ever.
        while isinstance(function := inspect.unwrap(function), functools.partial):
            function = function.func
    choices = (getattr(function, "__func__", function), inspect.unwrap(type(function).__call__))
    for found in filter(inspect.isfunction, choices):
        if not (is_jax(found.__code__.co_filename) or package_of(found.__code__.co_filename)):
            return found
    return None


def named_arguments(
    function: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    static_argnums: Collection[int] = (),
    static_argnames: Collection[str] = (),
) -> list[Argument]:
    """The positional arguments, then the keywords in sorted order, as JAX flattens them."""
    keys = argument_keys(function, len(args), kwargs)
    declared = _declared_static(function, keys, len(args), static_argnums, static_argnames)
    values = [*args, *(kwargs[word] for word in sorted(kwargs))]
    return [
        Argument("".join(key), value, at in declared, at >= len(args))
        for at, (key, value) in enumerate(zip(keys, values))
    ]


def argument_keys(function: Any, count: int, kwargs: Mapping[str, Any]) -> list[Keys]:
    return _parameter_keys(function, count, kwargs) + [(word,) for word in sorted(kwargs)]


def _parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}


def _parameter_keys(function: Any, count: int, kwargs: Mapping[str, Any]) -> list[Keys]:
    """The names of the first `count` positional parameters."""
    parameters = list(_parameters(function).values())
    keys: list[Keys] = [(p.name,) for p in parameters[:count] if p.kind < p.VAR_POSITIONAL]
    for library in libraries.imported():
        kept, inner = library.forwards_to(function, kwargs) or (0, None)
        if inner is not None and count > kept:
            return keys[:kept] + _parameter_keys(inner, count - kept, {})
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")
    return keys + [(rest, f"[{index}]") for index in range(count - len(keys))]


def take_apart(function: Any) -> tuple[list[tuple[Keys, Any]], Callable[..., Any]]:
    """What a callable holds, by name, and how to put it together again."""
    if type(function) is functools.partial:
        held, join = take_apart(function.func)
        inner, count, words = len(held), len(function.args), list(function.keywords)
        held += zip(_parameter_keys(function.func, count, {}), function.args)
        held += [((word,), function.keywords[word]) for word in words]
        return held, lambda *parts: functools.partial(
            join(*parts[:inner]),
            *parts[inner : inner + count],
            **dict(zip(words, parts[inner + count :])),
        )
    if isinstance(function, types.MethodType):
        return [(("self",), function.__self__)], lambda owner: types.MethodType(
            function.__func__, owner
        )
    return [(("self",), function)], lambda itself: itself


def _declared_static(
    function: Any,
    keys: list[Keys],
    count: int,
    numbers: Collection[int],
    names: Collection[str],
) -> set[int]:
    given = [key[0] for key in keys]
    parameters = _parameters(function)
    every_name = list(parameters)
    positional = sum(p.kind < p.VAR_POSITIONAL for p in parameters.values())
    for number in numbers:
        if not -count <= number < max(count, positional):
            raise ValueError(
                f"static_argnums has {number}, but the call has {count} positional arguments"
            )
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for name in names:
        if name not in given and name not in parameters and not takes_any:
            known = ", ".join(every_name or given)
            raise ValueError(f"static_argnames has {name!r}, but the parameters are {known}")
    own_numbers, own_names = compat.static_parameters(function)
    if isinstance(function, types.MethodType):
        own_numbers = tuple(number - 1 for number in own_numbers if number > 0)
    positions = {number + count if number < 0 else number for number in (*numbers, *own_numbers)}
    words = {
        *names,
        *own_names,
        *(every_name[n] for n in positions if count <= n < len(every_name)),
    }
    return {
        at for at, name in enumerate(given) if name in words or (at < count and at in positions)
    }
