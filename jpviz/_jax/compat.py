"""JAX's private names, and what differs between its versions. Tests features, never versions.

No private name is needed to draw a program. When one is gone, jpviz warns once of what it lost.
"""

import contextlib
import functools
import importlib
import inspect
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any, NamedTuple

import jax
import numpy as np

_warned: set[str] = set()


def warn_once(lost: str) -> None:
    if lost not in _warned:
        _warned.add(lost)
        warnings.warn(
            f"jpviz does not fully know JAX {jax.__version__}: {lost}. "
            "The graph itself is still exact. A newer jpviz may help.",
            RuntimeWarning,
            stacklevel=2,
        )


@contextlib.contextmanager
def degrading(lost: str) -> Iterator[None]:
    """Warn and go on if the private objects that the block reads have changed."""
    try:
        yield
    except (AttributeError, TypeError, KeyError, AssertionError):
        warn_once(lost)


def _module(name: str) -> Any:
    try:
        return importlib.import_module(f"jax._src.{name}")
    except ImportError:
        return None


def _private(path: str, lost: str = "") -> Any:
    """`jax._src.<path>`; if it is gone, None and a warning of what is `lost` without it."""
    module, _, name = path.rpartition(".")
    found = getattr(sys.modules.get(f"jax._src.{module}") or _module(module), name, None)
    if found is None and lost:
        warn_once(lost)
    return found


class Hook:
    """Replaces a private function with `wrap(function)` for as long as any thread is inside."""

    _lock = threading.Lock()

    def __init__(self, path: str, wrap: Callable[[Any], Any], lost: str = "") -> None:
        self._path, self._wrap, self._lost = path, wrap, lost
        self._users = 0
        self._original: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._original = _private(self._path, self._lost)
                self._install(self._original and self._wrap(self._original))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._install(self._original)

    def _install(self, function: Any) -> None:
        if function is not None:
            module, _, name = self._path.rpartition(".")
            setattr(sys.modules[f"jax._src.{module}"], name, function)


def hide_frames(file: str) -> None:
    """Have JAX treat a file's frames as its own: in errors, source lines and breakpoints."""
    for module in ("traceback_util", "source_info_util"):
        if register := _private(f"{module}.register_exclusion"):
            register(file)


def _core(name: str) -> Any:
    """A class of JAX's core. `jax.extend` is only the fallback, as it loads much more of JAX."""
    return _private(f"core.{name}") or getattr(importlib.import_module("jax.extend.core"), name)


source_info_util = _module("source_info_util")
Jaxpr, Literal, Primitive = map(_core, ("Jaxpr", "Literal", "Primitive"))
ClosedJaxpr = _private("core.ClosedJaxpr") or Jaxpr  # They are one class from JAX 0.12.

# Jaxprs.


def open_jaxpr(jaxpr: Any) -> tuple[Any, Sequence[Any]]:
    """The plain jaxpr and the arrays that it closes over. They are one class from JAX 0.12."""
    return getattr(jaxpr, "jaxpr", jaxpr), getattr(jaxpr, "consts", ())


def definition_of(jaxpr: Any) -> tuple[str, str, str]:
    """The name, file and line of the function that a jaxpr was traced from; empty if unknown."""
    info = getattr(open_jaxpr(jaxpr)[0].debug_info, "func_src_info", None) or ""
    name, _, place = info.partition(" at ")
    file, _, line = place.rpartition(":")
    return {"<lambda>": "lambda", "<unknown>": ""}.get(name, name), file, line


def with_outputs(closed: Any, outvars: Sequence[Any]) -> Any:
    jaxpr, consts = open_jaxpr(closed)
    debug_info = jaxpr.debug_info._replace(result_paths=("",) * len(outvars))
    return ClosedJaxpr(jaxpr.replace(outvars=list(outvars), debug_info=debug_info), consts)


def is_jaxpr(thing: object) -> bool:
    return isinstance(thing, (Jaxpr, ClosedJaxpr))


def bind(eqn: Any, operands: Sequence[Any]) -> list[Any]:
    """Apply one equation to values or tracers."""
    got = eqn.primitive.get_bind_params(eqn.params)
    functions, params = ((), got) if isinstance(got, dict) else got
    with eqn.ctx.manager:
        results = eqn.primitive.bind(*functions, *operands, **params)
    return list(results) if eqn.primitive.multiple_results else [results]


def scan_counts(params: dict[str, Any]) -> tuple[int, int]:
    """How many of a scan's operands are constants, and how many are its carry."""
    if "num_consts" in params:
        return params["num_consts"], params["num_carry"]
    consts, carry, _ = params["ft_in"].unpack()
    return len(consts), len(carry)


def is_ordered(effect: Any) -> bool:
    ordered = _private("effects.ordered_effects", "it cannot show the order of side effects")
    return ordered is not None and bool(ordered.contains(effect))


def effect_name(effect: Any) -> str:
    """The name of its class, less `Ordered` and `Effect`, in lower case: `debug`, `io`."""
    return type(effect).__name__.removesuffix("Effect").removeprefix("Ordered").lower()


BOOKKEEPING_EFFECTS = frozenset({"namedaxis", "read", "write", "accum", "internalmutablearray"})
"""By `effect_name`, those with which JAX only tracks Refs and named axes."""

# What equations hold. These classes are known by name: each is missing or has moved in some JAX.

DROPPED_VARIABLE = "DropVar"
"""The result of an equation that nothing reads."""
TYPED_ARRAY = "TypedNdArray"
"""JAX's wrapper around a NumPy constant."""
WRAPPED_FUNCTION = "WrappedFun"
UNSPECIFIED_SHARDING = "UnspecifiedValue"
TEMPORARY_AXIS = "_TempAxisName"
COST_ESTIMATE = "CostEstimate"
DIMENSION_NUMBERS = "DimensionNumbers"
"""The end of the class names of a gather's, a scatter's and a ragged product's."""


def is_token(aval: Any) -> bool:
    return "Token" in type(aval).__name__


def array_in(const: Any) -> Any:
    """The NumPy array in a `TYPED_ARRAY`; else None."""
    return getattr(const, "val", None)


def is_made_up_axis(name: str) -> bool:
    """Whether JAX chose this name, for the axis of a pmap that was given none."""
    return name.startswith(("_internal_pmap", "<axis "))


def partitions(spec: Any) -> Any:
    """A PartitionSpec's entries. A newer JAX refuses to iterate over one with unreduced axes."""
    return getattr(spec, "partitions", spec)


def is_high_level(eqn: Any) -> bool:
    """Whether it applies a primitive that JAX expands to a function only when it lowers it."""
    return "_prim" in eqn.params


def high_level_primitive(eqn: Any) -> Any:
    return eqn.params["_prim"]


# Callbacks.

PRINT_CALLBACK = "_format_print_callback"
"""An older JAX's `debug.print` is a partial of this function, with the format first."""
BREAKPOINT_CALLBACK = "_breakpoint_callback"


def flattened_callback(eqn: Any) -> Any:
    """The function of a `pure_callback` or `io_callback`; None for any other equation."""
    return getattr(eqn.params.get("callback"), "callback_func", None)


def callback_function(eqn: Any) -> Any:
    """The function that was given to any of JAX's callbacks, without JAX's wrapper."""
    if (callback := flattened_callback(eqn)) is None:
        callback = eqn.params["callback"]
    if getattr(callback, "__name__", "") != "_flat_callback":
        return callback
    cells = dict(zip(callback.__code__.co_freevars, callback.__closure__))
    return cells["callback"].cell_contents if "callback" in cells else callback


def breakpoint_frames(eqn: Any) -> Any:
    """The tree that turns a breakpoint's operands into frames; None for any other equation."""
    found = eqn.params.get("callback")
    for _ in range(4):  # Under JAX's wrappers, which hold it in their closures.
        found = getattr(found, "callback_func", found)
        code = getattr(found, "__code__", None)
        if code is None or not code.co_filename.startswith(os.path.dirname(jax.__file__)):
            return None
        cells = dict(zip(code.co_freevars, found.__closure__ or ()))
        if code.co_name == BREAKPOINT_CALLBACK:
            return cells["frames_tree"].cell_contents
        inner = cells.get("callback") or cells.get(BREAKPOINT_CALLBACK)
        found = inner and inner.cell_contents
    return None


def checkify_lines(error: Any) -> list[tuple[str, int]]:
    """The file and line of each frame on the stack of the check that an error is from."""
    frames = getattr(error.traceback_info, "frames", ())
    return [(frame.file_name, frame.line_num) for frame in frames]


# Pallas.


class Grid(NamedTuple):
    extents: tuple[Any, ...]
    vmapped_dims: tuple[int, ...]
    run_time_extents: int
    """How many of the first operands are extents that are known only at run time."""
    index_tables: int
    """How many operands after those are tables for the index maps."""


class Block(NamedTuple):
    """How a kernel steps through one of its arrays."""

    index_map: Any
    """The jaxpr from a point of the grid to the block's number on each axis."""
    array_shape: tuple[int, ...]
    shape: tuple[int | None, ...]
    """None on an axis that is not cut into equal blocks."""


def pallas_grid(eqn: Any) -> Grid:
    mapping = eqn.params["grid_mapping"]
    counts = mapping.num_dynamic_grid_bounds, mapping.num_index_operands
    return Grid(mapping.grid, mapping.vmapped_dims, *counts)


def pallas_blocks(eqn: Any) -> Iterator[Block]:
    for block in eqn.params["grid_mapping"].block_mappings:
        array = getattr(block, "array_aval", None) or block.array_shape_dtype
        shape = tuple(
            {"Blocked": getattr(size, "block_size", None), "Squeezed": 1}.get(type(size).__name__)
            for size in block.block_shape
        )
        yield Block(open_jaxpr(block.index_map_jaxpr)[0], array.shape, shape)


def pallas_cores(eqn: Any) -> Mapping[str, int]:
    """The axes of the mesh of a `pl.kernel` or `core_map`; none if it has several meshes."""
    meshes = eqn.params.get("meshes") or (eqn.params["mesh"],)
    return meshes[0].shape if len(meshes) == 1 else {}


def pallas_tiles(eqn: Any) -> Iterator[tuple[int, ...]]:
    """The shapes of a tensor core product's accumulator and left side, which are views of Refs."""
    # A barrier, scales and sparsity metadata come before the indices of the views.
    trees = [tree for name, tree in eqn.params.items() if name.endswith("_transforms_tree")]
    count = sum(tree.num_leaves for tree in trees if tree is not None)
    indices = [variable.aval for variable in eqn.invars[len(eqn.invars) - count :]]
    for name, operand in zip(("acc", "a"), eqn.invars):
        aval, tree = operand.aval, eqn.params.get(f"{name}_transforms_tree")
        if tree is not None:
            own, indices = indices[: tree.num_leaves], indices[tree.num_leaves :]
            for transform in tree.unflatten(own):
                aval = _transformed(aval, transform)
        yield aval.shape


def _transformed(aval: Any, transform: Any) -> Any:
    if hasattr(transform, "transform_type"):
        return transform.transform_type(aval)
    return jax.core.ShapedArray(transform.transform_shape(aval.shape), aval.dtype)  # JAX 0.6


# Settings and compiling.


def checking_leaks() -> bool:
    return bool(getattr(jax.config, "jax_check_tracer_leaks", False))


def metadata_in_cache_key() -> contextlib.AbstractContextManager[Any]:
    """Keeps a persistent cache from answering with a program that has other metadata."""
    setting = _private(
        "config.compilation_cache_include_metadata_in_key",
        "with a persistent compilation cache, it may not place kernels on their operations",
    )
    return contextlib.nullcontext() if setting is None else setting(True)


def hlo_text(module_proto: bytes) -> str:
    computation = _private("lib.xla_client").XlaComputation(module_proto)
    return str(computation.get_hlo_module().to_string())


# The caches of traced functions.

JIT_CACHE = "pjit._infer_params"
"""Takes the function, jit's options, and the call's args and kwargs."""
_BODY_CACHES = (
    "interpreters.partial_eval.trace_to_jaxpr",
    "lax.control_flow.common._initial_style_open_jaxpr",  # Before JAX 0.8.
)
_OTHER_CACHES = (
    "ad_checkpoint._trace_to_jaxpr",
    "custom_derivatives._closure_convert_for_avals",
    "pjit._create_pjit_jaxpr",
    "lax.control_flow.loops._initial_style_jaxpr",
    "lax.control_flow.solves._initial_style_jaxpr",
)
PINNING_CACHES = (
    "pjit._process_in_axis_resources",
    "pjit._pjit_transpose_trace",
    "interpreters.partial_eval.close_jaxpr",
)
"""Caches that take no function, but would keep a drawing's jaxprs and static arguments alive."""
_KERNEL_CACHE = "pallas.pallas_call._trace_kernel_to_jaxpr"


def trace_caches() -> list[str]:
    """The caches that are keyed, weakly, by a function that they take first; none if unknown."""
    bodies = [path for path in _BODY_CACHES if _is_cache(path)]
    if not (bodies and _private(JIT_CACHE) and _private("config.trace_context")):
        warn_once("it cannot tell when JAX would run a function as it was before an edit")
        return []
    kernels = [_KERNEL_CACHE] if "jax._src.pallas.pallas_call" in sys.modules else []
    return [JIT_CACHE, *bodies, *filter(_is_cache, [*_OTHER_CACHES, *PINNING_CACHES, *kernels])]


def _is_cache(path: str) -> bool:
    return hasattr(_private(path), "cache_clear")


def empty_copy(cache: Any) -> Any:
    """An empty cache that behaves like one of the `PINNING_CACHES`."""
    if hasattr(cache, "evict_function"):
        return _private("linear_util.cache")(inspect.getclosurevars(cache).nonlocals["call"])
    if type(cache).__name__ == "WeakrefLRUCache":
        return functools.cache(lambda jaxpr: ClosedJaxpr(jaxpr, ()))
    return getattr(cache, "__wrapped__", cache)


def cached_function(first: Any) -> Any:
    """The function in a cache's first argument: an older jit's cache is given it wrapped."""
    return first.f if type(first).__name__ == WRAPPED_FUNCTION else first


def cached_jaxpr(result: Any) -> tuple[Any, Sequence[Any]] | None:
    """The jaxpr in what one of these caches returns, and the values that it closes over."""
    jaxpr, *rest = result
    if inspect.isfunction(jaxpr):  # That of `closure_convert`.
        jaxpr, rest = inspect.getclosurevars(jaxpr).nonlocals.get("jaxpr"), []
    if not is_jaxpr(jaxpr):
        return None
    apart = rest[0] if rest and isinstance(rest[0], list | tuple) else ()
    return jaxpr, open_jaxpr(jaxpr)[1] or apart


def without_strong_cache(cache: Any) -> Any:
    """The function itself, in place of a cache that would keep its first argument alive."""
    is_weak = type(cache).__name__ == "WeakrefLRUCache" or hasattr(cache, "evict_function")
    return cache if is_weak or not hasattr(cache, "cache_info") else cache.__wrapped__


class _Probe:
    """Equal to a function as a key, but raises if a cache misses and calls it."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __hash__(self) -> int:
        return hash(self._function)

    def __eq__(self, other: object) -> bool:
        return bool(self._function == other)

    def __call__(self, *_: Any) -> None:
        raise LookupError


class CacheReader:
    """Looks into the caches of traced functions, and neither traces nor adds an entry."""

    def __init__(self) -> None:
        self._keys: dict[int, dict[Any, list[Any]]] = {}

    def read(self, cache: Any, function: Any, first: Any, args: Any, kwargs: Any, use: bool) -> Any:
        """What `cache` has for `function`, which JAX is about to `use`; else None or an error."""
        context = _private("config.trace_context")
        if cached_function(first) is not first:
            entries = inspect.getclosurevars(cache).nonlocals["fun_caches"]
            key = (first.transforms, first.params, first.in_type, args, context())
            result, stores = entries[function][key]
            if use:
                first.populate_stores(stores)
            return result
        if inspect.isfunction(cache):  # Over `functools.lru_cache`, if it has `cache_info`.
            is_cache = hasattr(cache, "cache_info")
            return cache(_Probe(function), *args, **kwargs) if is_cache else None
        # A lookup that failed would leave an entry that never holds a result, so ask the keys.
        known = self._keys_of(cache).get(weakref.ref(function))
        if not known or [context(), args, kwargs] not in known:
            return None
        with jax.no_tracing(True):  # The user's own trace may have failed.
            return cache(function, *args, **kwargs)

    def _keys_of(self, cache: Any) -> dict[Any, list[Any]]:
        if id(cache) not in self._keys:
            keys = self._keys[id(cache)] = {}
            is_weak = type(cache).__name__ == "WeakrefLRUCache"
            for reference, *rest in cache.cache_keys() if is_weak else ():
                if reference() is not None:
                    keys.setdefault(reference, []).append(rest)
        return self._keys[id(cache)]


def is_evaluating_shapes() -> bool:
    """Whether the innermost call into JAX is of `jax.eval_shape`."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("jax.", "jpviz._jax.")):
        if frame.f_code.co_name == "eval_shape":
            return True
        frame = frame.f_back
    return False


def is_differentiating() -> bool:
    frame: Any = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") != "jax._src.interpreters.ad":
        frame = frame.f_back
    return frame is not None


# Traces in progress.


def current_trace() -> Any:
    return getattr(_private("core.trace_ctx"), "trace", None)


def new_input(trace: Any, shape: jax.ShapeDtypeStruct) -> Any:
    """A tracer for one more input of the jaxpr that `trace` is making."""
    aval = jax.core.ShapedArray(shape.shape, jax.dtypes.canonicalize_dtype(shape.dtype))
    return trace.new_arg(aval, source_info=source_info_util.new_source_info())


def trace_of(tracer: Any) -> Any:
    return getattr(tracer, "_trace", None)


def innermost_tracer(tracer: Any) -> Any:
    """The tracer of a jaxpr's variable beneath those of vmap and grad; None if there is none."""
    while isinstance(tracer, jax.core.Tracer) and type(tracer).__name__ != "DynamicJaxprTracer":
        tracer = getattr(tracer, "primal" if hasattr(type(tracer), "primal") else "val", None)
    return tracer if isinstance(tracer, jax.core.Tracer) else None


def variable_of(tracer: Any) -> Any:
    if hasattr(type(tracer), "val"):
        return tracer.val
    frame = getattr(tracer._trace, "frame", None)
    return frame and frame.tracer_to_var.get(id(tracer))


def traced_so_far(trace: Any) -> tuple[dict[Any, Any], list[Any], list[Any]]:
    """The constants by variable, the inputs and the equations of an unfinished jaxpr."""
    frame = trace.frame
    consts = {v: getattr(held, "canonical", held) for v, held in frame.constvar_to_val.items()}
    eqns = frame.get_eqns() if hasattr(frame, "get_eqns") else frame.eqns
    return consts, list(frame.invars), list(eqns)


def trace_in(frame: Any) -> Any:
    """The trace that one of JAX's `trace_to_jaxpr` functions opened; None for another frame."""
    held = frame.f_locals if frame.f_code.co_name.startswith("trace_to_") else {}
    # An older JAX deletes its variable on the way out.
    trace = held.get("trace") or next(map(trace_of, held.get("in_tracers", ())), None)
    return trace if type(trace).__name__ == "DynamicJaxprTrace" else None


class ErrorEffect:
    """Keeps a failing call, and all that leads to it, from being taken for unused work."""


def jaxpr_so_far(
    trace: Any, primitive: Any, arrays: Sequence[Any], params: Any, source: Any, *, is_root: bool
) -> tuple[Any, list[Any]]:
    """An unfinished jaxpr, ended by an equation that has no results.

    Unless it `is_root`, the tracers that it closes over become its first inputs. They are
    returned with it.
    """
    canonical = _private("dtypes.canonicalize_value") or (lambda value: value)
    values = [innermost_tracer(a) if isinstance(a, jax.core.Tracer) else a for a in arrays]
    operands = [trace.to_jaxpr_tracer(canonical(value), source) for value in values]
    new_eqn = _private("core.new_jaxpr_eqn")
    last = new_eqn([*map(variable_of, operands)], [], primitive, params, {ErrorEffect()}, source)
    consts, invars, eqns = traced_so_far(trace)
    outside = {v: c for v, c in consts.items() if isinstance(c, jax.core.Tracer) and not is_root}
    kept = {variable: const for variable, const in consts.items() if variable not in outside}
    debug_info = trace.frame.debug_info._replace(
        arg_names=("",) * (len(outside) + len(invars)), result_paths=()
    )
    jaxpr = Jaxpr([*kept], [*outside, *invars], [], [*eqns, last], frozenset(), debug_info)
    return ClosedJaxpr(jaxpr, [*kept.values()]), [*outside.values()]


_BODY_ARGUMENTS = (
    ("dynargs",), ("tracers",), ("in_tracers",), ("init", "xs"), ("init_val",), ("init_val_flat",),
    ("operands",), ("args_flat",), ("args",),
)  # fmt: skip


def passed_to_body(frames: Sequence[Any], count: int) -> list[Any]:
    """The `count` values for which JAX's frames, innermost first, are tracing a body, or Nones."""
    for frame in frames:
        held = frame.f_locals
        for names in _BODY_ARGUMENTS:
            if all(name in held for name in names):
                leaves = jax.tree.leaves(
                    [getattr(held[name], "vals", held[name]) for name in names]
                )
                kinds = (jax.Array, jax.core.Tracer, np.ndarray, np.generic, int, float, complex)
                if len(leaves) == count and all(isinstance(leaf, kinds) for leaf in leaves):
                    return leaves
    return [None] * count


def staged(tracer: Any) -> tuple[Any, Any]:
    """The variable behind a tracer and the traceback that made it; Nones for a constant."""
    if type(tracer).__name__ != "DynamicJaxprTracer":
        tracer = innermost_tracer(tracer)
    variable = None if tracer is None else variable_of(tracer)
    if variable is None or hasattr(variable, "val"):  # A literal.
        return None, None
    return variable, getattr(tracer._line_info, "traceback", None)


def known_value(leaf: Any) -> Any:
    """The array behind a constant or a tracer of a literal; else None."""
    if isinstance(leaf, jax.core.Tracer):
        tracer = innermost_tracer(leaf)
        leaf = None if tracer is None else getattr(variable_of(tracer), "val", None)
    return None if leaf is None else np.asarray(leaf)


def with_constants_as_inputs(jaxpr: Any) -> Any:
    convert = _private("interpreters.partial_eval.convert_constvars_jaxpr")
    return convert(jaxpr)


def traced_jaxpr(frame: Any) -> Any:
    """What a frame of one of JAX's `trace_to_jaxpr` functions made, once it has returned."""
    jaxpr = frame.f_locals.get("jaxpr")
    return open_jaxpr(jaxpr)[0] if is_jaxpr(jaxpr) else None


def differentiation(frame: Any) -> tuple[Any, list[Any], list[Any], list[Any]] | None:
    """What a finished frame of `value_and_grad`, `jacfwd`, `jacrev` or `jvp` holds: the function,
    and the leaves of its inputs (none for `jvp`), of its outputs and of their derivatives."""
    held = frame.f_locals
    for inputs, outputs, derivatives in (
        ("dyn_args", "ans", "g"),
        ("dyn_args", "y", "jac_tree"),
        ("", "out_primals", "out_tangents"),
    ):
        if derivatives in held and outputs in held:
            trees = (held.get(name) for name in (inputs, outputs, derivatives))
            xs, ys, ds = (jax.tree.leaves(getattr(tree, "vals", tree)) for tree in trees)
            function = held.get("fun")
            return getattr(function, "f", function), xs, ys, ds
    return None


def is_users_jvp(frame: FrameType) -> bool:
    """Whether a frame that has tangents is that of `jax.jvp` itself, and not a part of `jacfwd`."""
    return frame.f_back is not None and frame.f_back.f_code.co_name == "jvp"


def makes_jacobian(frame: FrameType) -> bool:
    return frame.f_code.co_name.startswith("jac")


# JAX's own functions on a stack.

API_WRAPPER = "reraise_with_filtered_traceback"
"""JAX's wrapper around its public functions: the frame after it has the name."""
_TRANSFORM_FILES = tuple(f"{os.sep}{name}.py" for name in ("api", "ad_checkpoint", "pmap"))
_APPLIED_BY_A_CLOSURE = ("vmap", "grad", "value_and_grad", "jacfwd", "jacrev", "checkpoint", "pmap")
_APPLIED_AT_ONCE = ("jvp", "vjp", "linearize")
TRANSFORMED_FUNCTIONS = (
    "cache_miss", "fun_remat", "vmap_f", "grad_f", "value_and_grad_f", "jacfun",
)  # fmt: skip
"""What `jit`, `checkpoint`, `vmap` and the rest return."""
NAME_VARIABLES = {
    **dict.fromkeys(TRANSFORMED_FUNCTIONS, "fun"),
    **dict.fromkeys(("op", "meth", "prop"), "name"),
    "__call__": "self",
}
"""For each of JAX's wrappers, its variable for the function or method that was called."""
NAMELESS = (*NAME_VARIABLES, "deferring_binary_op", "wrapped", "wrapper", "bind", "<lambda>")
INDEX_UPDATE = "_IndexUpdateRef."
STARTS_JAXPR = "trace_to_jaxpr"
DIFFERENTIATING = ("vjp", "_vjp", "linearize", "jvp", "_jvp")
RETURNING_DERIVATIVES = ("_jvp", "value_and_grad_f", "jacfun")
CALLING_CUSTOM = ("custom_jvp.__call__", "custom_vjp.__call__")
CALLING_RULES = ("_flatten_jvp", "_flatten_fwd", "_flatten_bwd")
TRACING_BODIES = {
    "cache_miss": "jit", "fun_remat": "checkpoint", "scan": "scan", "map": "map", "cond": "cond",
    "switch": "switch", "while_loop": "while", "fori_loop": "fori_loop", "_shard_map": "shard_map",
}  # fmt: skip
"""For each of JAX's functions that traces a body, the name that users know it by."""
SOLVER_FILES = r"/_src/scipy/(optimize|sparse)/|/experimental/ode\.py"
"""A pattern for the paths of JAX's minimisers, and of its linear and ODE solvers."""


def transform_of(code: CodeType) -> str:
    """The transformation that a function of JAX applies; empty for most."""
    if not code.co_filename.endswith(_TRANSFORM_FILES):
        return ""
    maker, *inner = code.co_qualname.split(".<locals>.")
    if len(inner) > 1:  # A helper inside the closure, which is on the stack too.
        return ""
    if inner:
        maker = maker.removeprefix("_cpp").lstrip("_")
    return maker if maker in (_APPLIED_BY_A_CLOSURE if inner else _APPLIED_AT_ONCE) else ""


def is_core_of_differentiation(code: CodeType) -> bool:
    """Whether it is the one function that each differentiation passes through exactly once."""
    name = code.co_name
    return name == "_jvp" or (name == "linearize" and code.co_filename.endswith(f"{os.sep}ad.py"))


def stages_everything(code: CodeType) -> bool:
    """Whether a function that starts a jaxpr puts all into it. An older `grad` stages tangents."""
    return "nounits" not in code.co_name


# Jitted functions.


def static_parameters(function: object) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """What a jitted function declared static."""
    info = getattr(function, "_jit_info", None)
    if info is None and type(function).__name__ == "PjitFunction":
        warn_once("it cannot read which arguments a jitted function declared static")
    return tuple(getattr(info, "static_argnums", ())), tuple(getattr(info, "static_argnames", ()))


def vmapped_axis(frame: Any) -> str:
    """`batch=4`, if this frame of a vmap has an axis_name. No jaxpr records that name."""
    axis: Any = frame.f_locals.get("axis_data")
    return f"{axis.name}={axis.size}" if isinstance(getattr(axis, "name", None), str) else ""


def compiler_options(function: object) -> tuple[tuple[str, Any], ...]:
    return tuple(getattr(getattr(function, "_jit_info", None), "compiler_options_kvs", ()))


def without_compiler_options(function: Any) -> Any:
    """A jitted function less its compiler options, with which JAX cannot trace it in another."""
    if not compiler_options(function):
        return function
    jit = _private("pjit._cpp_pjit", "it cannot draw a function that has compiler_options")
    if jit is None:
        return function
    return jit(function._fun, function._jit_info._replace(compiler_options_kvs=()))


def abstract_arguments(traced: Any) -> list[Any]:
    """What a `jit(f).trace(...)` remembers of its arguments, their shardings included."""
    known = getattr(traced, "_meta_tys_flat", None) or getattr(traced, "_args_flat", ())
    avals = traced.jaxpr.in_avals
    if len(known) != len(avals):
        return list(avals)
    shardings = [
        getattr(one, "sharding", None) if getattr(one, "committed", True) else None for one in known
    ]
    return [
        jax.ShapeDtypeStruct(aval.shape, aval.dtype, sharding=sharding, weak_type=aval.weak_type)
        for aval, sharding in zip(avals, shardings)
    ]


# Watching compiles.


@contextlib.contextmanager
def monitoring(begin: Callable[..., None], end: Callable[..., None]) -> Iterator[None]:
    """Have JAX call `begin(event, time)` and `end(event, seconds)` around each timed event."""
    for function in ("_cpp_pjit", "_pjit_call_impl_python"):  # `jit_call` reads their frames.
        _private(f"pjit.{function}", "watch counts compiles, but cannot say why they happened")
    listeners = {"scalar": begin, "event_duration": end}
    jax.monitoring.register_scalar_listener(begin)
    jax.monitoring.register_event_duration_secs_listener(end)
    try:
        yield
    finally:
        for kind, listener in listeners.items():
            remove = getattr(jax.monitoring, f"unregister_{kind}_listener", None) or _private(
                f"monitoring._unregister_{kind}_listener_by_callback", "a watch cannot be ended"
            )
            with contextlib.suppress(AssertionError, ValueError, TypeError):  # It is gone already.
                remove(listener)


class JitCall(NamedTuple):
    """What the frames of a `jax.jit` call hold. It has no function if it is not being called."""

    function: Any = None
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = {}
    static_argnums: Sequence[int] = ()
    static_argnames: Sequence[str] = ()
    jaxpr: Any = None
    """The program that is being lowered or compiled."""


def jit_call(frames: Iterable[FrameType]) -> JitCall:
    """The innermost call among these frames of JAX's, which are given innermost first."""
    jaxpr = None
    for frame in frames:
        name = frame.f_code.co_name
        if name in ("_pjit_lower", "_resolve_and_lower", "_pjit_call_impl_python"):
            jaxpr = frame.f_locals.get("jaxpr")  # The outermost still has its unused inputs.
        elif name == "cache_miss" and "jit_info" in frame.f_code.co_freevars:
            local = frame.f_locals
            statics = local["jit_info"].static_argnums, local["jit_info"].static_argnames
            return JitCall(local["fun"], local["args"], local["kwargs"], *statics, jaxpr)
    return JitCall(jaxpr=jaxpr)


def is_primitive_call(function: Any) -> bool:
    """Whether JAX made this function to run one primitive eagerly."""
    return bool(getattr(function, "_apply_primitive", False))


def compares_static_keywords_by_type() -> bool:
    """Whether `jit` tells `n=1` from `n=1.0`. Every version does so for a positional argument."""
    return _private("api_util.argnames_partial_except") is None


# Arrays.


def storage(array: Any) -> Any:
    """The object that `jax.live_arrays` lists: keys and unreduced arrays wrap a plain one."""
    return getattr(array, "_base_array", getattr(array, "_lo_val", array))


def local_shards(array: Any) -> list[Any]:
    """This process's shards, as arrays that share its buffers."""
    # An array caches its shards and its host value for life, so ask a throwaway twin.
    if hasattr(array, "_rewrap_with_aval_and_sharding"):
        array = array._rewrap_with_aval_and_sharding(array.aval, array.sharding)
    elif array.is_fully_addressable:
        array = array.clone()
    return array._arrays


def varying_axes(aval: Any) -> frozenset[Any]:
    return aval.mat.varying if hasattr(aval, "mat") else aval.vma


def debug_effects() -> set[Any]:
    """The effects that keep JAX from dropping a primitive that only reports."""
    effect = _private("debugging.debug_effect", "it cannot inspect an array under jit")
    return set() if effect is None else {effect}


def lower_with_devices(primitive: Any) -> None:
    lost = "it cannot find an array's sharding under jit"
    if (registry := _private("dispatch.prim_requires_devices_during_lowering", lost)) is not None:
        registry.add(primitive)


@functools.cache
def is_primitive_of_jax(primitive: Any) -> bool:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("jax._src.")]
    return any(held is primitive for module in modules for held in list(vars(module).values()))


def settings_hash() -> int:
    """A hash of all the settings and contexts that JAX's caches are keyed on."""
    current = _private("config.trace_context")
    return hash(current()) if current else 0


def is_ref(value: Any) -> bool:
    aval = value.aval if isinstance(value, jax.core.Tracer) else getattr(value, "_aval", None)
    return hasattr(aval, "inner_aval")


# Tracebacks and name stacks.


def frames_of(traceback: Any) -> tuple[list[CodeType], list[int]]:
    """Each frame's code and bytecode offset, innermost first."""
    return traceback.raw_frames()


def new_traceback(like: Any) -> Any:
    """The stack as it is now. Like those that JAX takes, it starts one frame below the caller."""
    return type(like).get_traceback()


def is_scope(entry: Any) -> bool:
    """Whether an entry of a name stack is a named scope; the others are transformations."""
    return type(entry).__name__ == "Scope"


def vmaps_around(eqn: Any) -> int:
    """How many vmaps are round an equation, within its body."""
    stack = eqn.source_info.name_stack.stack
    return sum(not is_scope(entry) and entry.name == "vmap" for entry in stack)
