"""One adapter for each model library, loaded only once the user has imported that library.

A module here is named after the library's (`flax_nnx` for `flax.nnx`), and has a `LIBRARY`.
"""

import functools
import importlib
import pkgutil
import re
import sys
import warnings

from jpviz._jax.libraries._library import Interception, Library, Node, Solver, State, Variable

__all__ = ["Interception", "Library", "Node", "Solver", "State", "Variable"]

_ADAPTERS = {
    name: adapter
    for _, adapter, _ in pkgutil.iter_modules(__path__)
    if not adapter.startswith("_")
    for name in (adapter, adapter.replace("_", ".", 1))
}


def imported() -> list[Library]:
    return [_load(adapter) for name, adapter in _ADAPTERS.items() if sys.modules.get(name)]


@functools.cache
def _load(adapter: str) -> Library:
    try:
        return importlib.import_module(f"{__name__}.{adapter}").LIBRARY
    except (ImportError, AttributeError) as error:
        warnings.warn(
            f"jpviz does not know this version of {adapter.replace('_', '.')}, so its modules and "
            f"parameters are not named: {error}",
            RuntimeWarning,
            stacklevel=2,
        )
        return Library()


def library_of(kind: type) -> Library | None:
    """The library whose modules are of this class."""
    return next((one for one in imported() if issubclass(kind, one.module_classes)), None)


def is_plumbing(installed_path: str) -> bool:
    """Whether this file in site-packages only passes calls on, so that its frames are hidden."""
    return any(one.plumbing and re.match(one.plumbing, installed_path) for one in imported())


def transform_of(qualified_name: str) -> str:
    """The transformation that a plumbing function applies, where JAX's frames do not show it."""
    return next(filter(None, (one.transforms.get(qualified_name) for one in imported())), "")


def reexports_jax(callee: str) -> bool:
    """Whether a call is spelled through a library's module that re-exports JAX's functions."""
    return any(callee.startswith(one.jax_prefixes) for one in imported())


def is_class_scope(scope: str) -> bool:
    """Whether a named scope is one that a library opens to repeat a module's class."""
    return any(scope.startswith(one.class_scopes) for one in imported())
