"""Shapes as people type them, such as `f32[32,784]`, inside a Python expression."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import export  # Not an attribute of an older JAX until it is imported.

from jpviz._cli.errors import Mistake

_STRING_OR_SHAPE = re.compile(
    r"""'(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*"
    | (?<![\w.]) (?:(?:jnp|np)\.)? (?P<dtype>[A-Za-z]\w*) \s*
      \[ (?P<extents>(?:[^][] | \[[^][]*\])*) \]""",
    re.VERBOSE,
)
_LONG = {"bf": "bfloat", "f": "float", "fp": "float", "i": "int", "s": "int", "u": "uint"}
_OTHER_NAMES = {
    "float": "float32", "int": "int32", "uint": "uint32", "complex": "complex64", "pred": "bool",
    "half": "float16", "double": "float64", "c64": "complex64", "c128": "complex128",
}  # fmt: skip


class Shapes:
    """Reads the shapes of one call, whose named dimensions are shared."""

    def __init__(self) -> None:
        self._scope: Any = None

    def replaced(self, text: str, names: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The text with a variable in place of each shape, and those variables."""
        shapes: dict[str, Any] = {}

        def variable(match: re.Match[str]) -> str:
            dtype = _dtype(match["dtype"]) if match["dtype"] else None
            is_user_variable = not isinstance(names.get(match["dtype"], type), type | np.dtype)
            if dtype is None or (is_user_variable and match["extents"].strip()):
                if match["extents"] is None:
                    return match[0]
                start = match.start("extents") - match.start()
                # Brackets that are no shape may hold one: `a if wide else [f32[8]]`.
                return f"{match[0][:start]}{_STRING_OR_SHAPE.sub(variable, match['extents'])}]"
            if match["dtype"] != "key" and jax.dtypes.canonicalize_dtype(dtype) != dtype:
                raise Mistake(f"{match[0]} needs JAX's 64-bit mode: set JAX_ENABLE_X64=1")
            name = f"_shape{len(shapes)}"
            shapes[name] = jax.ShapeDtypeStruct(self._extents(match, names), dtype)
            return name

        return _STRING_OR_SHAPE.sub(variable, text), shapes

    def _extents(self, shape: re.Match[str], names: Mapping[str, Any]) -> tuple[Any, ...]:
        text = re.sub(r"(?<=\d)\s*[xX×\s]\s*(?=\d)", ",", shape["extents"].strip())
        try:
            listed = ast.parse(f"[{text}]", mode="eval").body
        except SyntaxError:
            listed = None
        if not isinstance(listed, ast.List):
            raise Mistake(f"in {shape[0]}, {text!r} is neither a size nor a name for one")
        extents = []
        for node in listed.elts:
            found = self._evaluated(node.value if isinstance(node, ast.Starred) else node, names)
            sizes = found if isinstance(found, tuple | list) else [found]
            if not all(map(_is_size, sizes)):
                word = ast.unparse(node)
                raise Mistake(f"in {shape[0]}, {word!r} is neither a size nor a name for one")
            extents += [int(size) if isinstance(size, np.integer) else size for size in sizes]
        return tuple(extents)

    def _evaluated(self, size: ast.expr, names: Mapping[str, Any]) -> Any:
        """`2*WIDTH`, `config.width` or `x.shape`. A name that holds no size is a symbolic one."""
        symbols = {}
        for name in _terms(size):
            known = names.get(name)
            sizes = known if isinstance(known, tuple | list) and known else [known]
            if not all(map(_is_size, sizes)):
                self._scope = self._scope or export.SymbolicScope()
                (symbols[name],) = export.symbolic_shape(name, scope=self._scope)
        try:
            return eval(ast.unparse(size), {**names, **symbols})
        except (NameError, AttributeError, LookupError, TypeError, ArithmeticError) as error:
            raise Mistake(f"cannot work out the size {ast.unparse(size)}: {error}") from None


def _terms(size: ast.expr) -> Iterator[str]:
    """The names that stand for numbers, unlike `config` in `config.width`."""
    if isinstance(size, ast.Name) and size.id.isascii():
        yield size.id
    elif isinstance(size, ast.BinOp | ast.Tuple):
        for part in (size.left, size.right) if isinstance(size, ast.BinOp) else size.elts:
            yield from _terms(part)


def _is_size(size: Any) -> bool:
    if isinstance(size, int | np.integer):
        return bool(size >= 0)
    return export.is_symbolic_dim(size)


def _dtype(spelling: str) -> Any:
    if spelling == "key":
        return jax.eval_shape(jax.random.key, 0).dtype
    name = spelling.lower()
    name = re.sub(r"^[a-z]+(?=\d)", lambda m: _LONG.get(m[0], m[0]), _OTHER_NAMES.get(name, name))
    is_dtype = re.fullmatch(r"bool|(b?float|u?int|complex)\d\w*", name) and hasattr(jnp, name)
    return jnp.dtype(getattr(jnp, name)) if is_dtype else None


def filled(arguments: Any) -> tuple[Any, int]:
    """The arguments with an array in place of each shape, and how many those were."""
    random, count = np.random.default_rng(0), 0

    def fill(leaf: Any) -> Any:
        nonlocal count
        if not isinstance(leaf, jax.ShapeDtypeStruct):
            return leaf
        if not all(isinstance(extent, int) for extent in leaf.shape):
            raise Mistake(f"running it needs a number for each size, not {leaf.shape}")
        count += 1
        if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            array: Any = jax.random.split(jax.random.key(count), leaf.shape)
        elif jnp.issubdtype(leaf.dtype, jnp.inexact):
            array = random.uniform(0, 1, leaf.shape).astype(leaf.dtype)
        else:
            array = np.zeros(leaf.shape, leaf.dtype)
        return jax.device_put(array, leaf.sharding)

    # Mapping rebuilds the containers, which those that hold no shape are spared.
    has_shape = any(isinstance(leaf, jax.ShapeDtypeStruct) for leaf in jax.tree.leaves(arguments))
    return (jax.tree.map(fill, arguments) if has_shape else arguments), count
