"""Importing the user's file or module for the length of one command."""

import contextlib
import importlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from jpviz._cli.errors import Mistake

PLACE = re.compile(r"(?P<module>.*?\.py|(?!lambda:)[^\W\d][\w.]*):+(?P<expression>.*)", re.DOTALL)
"""`model.py:loss` or `package.module:loss`."""


def is_file(name: str) -> bool:
    return name.endswith(".py") or "/" in name or "\\" in name or Path(name).is_file()


@contextlib.contextmanager
def imported(name: str) -> Iterator[ModuleType]:
    """Import a module and forget it afterwards, so that `jpviz diff` can import two versions."""
    root, dotted = _located(name) if is_file(name) else (Path.cwd(), name)
    roots = list(dict.fromkeys([root, Path.cwd()]))
    path, argv, before = sys.path[:], sys.argv, set(sys.modules)
    sys.path[:0] = map(str, roots)
    sys.argv = [name]  # Scripts that parse their options on import must not see ours.
    importlib.invalidate_caches()
    try:
        if is_file(name) and (dotted in before or not _is_importable(dotted)):
            yield _executed(Path(name).absolute(), dotted)
        else:
            yield _found(dotted)
    finally:
        sys.path[:], sys.argv = path, argv
        for added in set(sys.modules) - before:
            top = added.partition(".")[0]
            homes = (folder / file for folder in roots for file in (top, f"{top}.py"))
            if top not in before and any(home.exists() for home in homes):
                del sys.modules[added]


def _located(name: str) -> tuple[Path, str]:
    """The folder to import from, and the file's name as a module, within its package if any."""
    file = Path(name).expanduser().absolute()
    if not file.is_file():
        raise Mistake(f"there is no file {name}")
    if file.suffix != ".py":
        raise Mistake(f"{name} is neither a Python file nor a saved .json")
    root, parts = file.parent, [file.stem]
    while (root / "__init__.py").exists() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def _is_importable(dotted: str) -> bool:
    return all(part.isidentifier() for part in dotted.split("."))


def _found(dotted: str) -> ModuleType:
    try:
        return importlib.import_module(dotted)
    except ModuleNotFoundError as error:
        if not f"{dotted}.".startswith(f"{error.name}."):
            raise  # The module is there, but something that it imports is not.
        raise Mistake(f"there is no module {dotted}; a file's name ends in .py") from None


def _executed(file: Path, dotted: str) -> ModuleType:
    """Run a file as a module, where its name is taken or is not one that `import` accepts."""
    spec = importlib.util.spec_from_file_location(f"_jpviz_{dotted.replace('.', '_')}", file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
