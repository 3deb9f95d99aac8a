"""Compiling a traced function as the user's own `jit` would, with its equations tagged."""

import contextlib
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
from jax import export
from jax.experimental.layout import Format
from jax.extend.core import Literal

from jpviz._ir import Graph
from jpviz._ir.compiled import XlaMemory
from jpviz._ir.primitives import JITS
from jpviz._jax import compat
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.hlo.tags import tagged


class Executable(NamedTuple):
    graph: Graph
    compiled: Any
    """A `jax.stages.Compiled` from the graph's flat inputs to a list of its flat outputs."""
    donated: tuple[int, ...]
    """The inputs that a call deletes."""

    def text(self) -> str:
        """The optimised HLO, with the tags of `_ir.tags` in its names."""
        return self.compiled.as_text() or ""

    def memory(self) -> XlaMemory | None:
        analysis = self.compiled.memory_analysis()
        if analysis is None:
            return None
        names = ("argument", "output", "temp", "alias")
        return XlaMemory(*(int(getattr(analysis, f"{name}_size_in_bytes")) for name in names))

    def devices(self) -> list[Any]:
        """The devices that it was compiled for."""
        known = jax.tree.leaves(self.shardings())
        return list({one for sharding in known for one in sharding.device_set}) or jax.devices()[:1]

    def shardings(self) -> tuple[Sequence[Any], Sequence[Any]]:
        """The inputs' and outputs' shardings; None if unused, or where JAX cannot say."""
        inputs: Sequence[Any] = [None] * len(self.graph.inputs)
        outputs: Sequence[Any] = [None] * len(self.graph.outputs)
        with contextlib.suppress(ValueError):  # JAX miscounts them when the function uses a Ref.
            inputs = self.compiled.input_shardings[0]
            outputs = self.compiled.output_shardings
        return inputs, outputs


@jax.disable_jit(False)
def compile_tagged(traced: Traced, xla_options: Mapping[str, Any] | None = None) -> Executable:
    """Compile, and run nothing. The user's own compiler options win over `xla_options`."""
    arguments = _arguments(traced)
    jaxpr, consts = compat.open_jaxpr(tagged(traced.graph, traced.jaxpr))
    if len(consts) != len(jaxpr.constvars):
        raise ValueError("a jaxpr without its constants cannot be compiled: pass the closed jaxpr")
    if len(jaxpr.eqns) == 1 and jaxpr.eqns[0].primitive.name in JITS:
        function, options = _without_jit(jaxpr, consts), _jit_options(jaxpr)
    else:
        function, options = lambda *inputs: jax.core.eval_jaxpr(jaxpr, consts, *inputs), {}
    function.__name__ = "jpviz"
    asked = {**dict(traced.compiler_options), **options.get("compiler_options", {})}
    options["compiler_options"] = {**(xla_options or {}), **asked}
    staged = jax.jit(function, **options).trace(*arguments)
    # Otherwise a persistent cache would answer with a program that has other tags, or none.
    with compat.metadata_in_cache_key(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The jitted function jpviz includes a pmap")  # Our jit.
        compiled = _compile(staged, _abstract_devices(arguments))
    return Executable(traced.graph, compiled, options.get("donate_argnums", ()))


def _arguments(traced: Traced) -> Sequence[Any]:
    graph = traced.graph
    for leaf, value in zip(graph.inputs, graph.root.inputs):
        if graph.root.values[value].type.size is None:
            raise ValueError(
                f"{leaf.name} has a symbolic shape, so XLA cannot compile the function"
            )
    if traced.arguments is None:
        return [_described(variable.aval) for variable in compat.open_jaxpr(traced.jaxpr)[0].invars]
    if len(traced.arguments) != len(graph.inputs):
        raise TypeError(f"the jaxpr takes {len(graph.inputs)} arrays, got {len(traced.arguments)}")
    return traced.arguments


def _described(aval: Any) -> Any:
    sharding = None if aval.sharding.mesh.empty else aval.sharding
    return jax.ShapeDtypeStruct(aval.shape, aval.dtype, sharding=sharding, weak_type=aval.weak_type)


def _without_jit(jaxpr: Any, consts: Sequence[Any]) -> Callable[..., Any]:
    """The jaxpr, with the body of its only equation in that one's place."""
    (call,) = jaxpr.eqns
    body, body_consts = compat.open_jaxpr(call.params["jaxpr"])

    def function(*inputs: Any) -> list[Any]:
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*consts, *inputs]))

        def read(atoms: Sequence[Any]) -> list[Any]:
            return [atom.val if isinstance(atom, Literal) else values[atom] for atom in atoms]

        with call.ctx.manager:
            results = jax.core.eval_jaxpr(body, body_consts, *read(call.invars))
        values.update(zip(call.outvars, results))
        return read(jaxpr.outvars)

    return function


def _jit_options(jaxpr: Any) -> dict[str, Any]:
    """What the user told `jit`, most of which JAX honours only on the outermost one."""
    (call,) = jaxpr.eqns
    params = call.params

    def placements(side: str, inside: Sequence[Any], outside: Sequence[Any]) -> list[Any]:
        asked = {}
        for atom, sharding, layout in zip(
            inside, params[f"{side}_shardings"], params[f"{side}_layouts"]
        ):
            sharding = sharding if isinstance(sharding, jax.sharding.Sharding) else None
            asked[id(atom)] = sharding if layout is None else Format(layout, sharding)
        return [asked.get(id(atom)) for atom in outside]

    donated = {id(atom) for atom, given in zip(call.invars, params["donated_invars"]) if given}
    options = {
        "donate_argnums": tuple(i for i, atom in enumerate(jaxpr.invars) if id(atom) in donated),
        "keep_unused": params["keep_unused"],
        "compiler_options": dict(params["compiler_options_kvs"]),
    }
    if any(inputs := placements("in", call.invars, jaxpr.invars)):
        options["in_shardings"] = tuple(inputs)
    if any(outputs := placements("out", call.outvars, jaxpr.outvars)):
        options["out_shardings"] = outputs
    return options


def _abstract_devices(arguments: Sequence[Any]) -> int:
    """How many devices an abstract mesh asks for; 0 if the arguments name real ones, or none."""
    meshes = [getattr(getattr(given, "sharding", None), "mesh", None) for given in arguments]
    if any(isinstance(mesh, jax.sharding.Mesh) for mesh in meshes):
        return 0
    return max((mesh.size for mesh in meshes if mesh is not None), default=0)


def _compile(staged: Any, abstract_devices: int) -> Any:
    if not abstract_devices:
        return staged.lower().compile()
    devices = jax.devices()
    if len(devices) < abstract_devices:
        raise ValueError(
            f"the abstract mesh has {abstract_devices} devices, and XLA compiles only for devices "
            f"that exist: there are {len(devices)}. To make more on the CPU, set XLA_FLAGS="
            f"--xla_force_host_platform_device_count={abstract_devices} before importing JAX"
        )
    lowered = staged.lower(lowering_platforms=(export.default_export_platform(),))
    if "device_assignment" not in inspect.signature(lowered.compile).parameters:
        raise ValueError(
            f"JAX {jax.__version__} cannot compile for an abstract mesh: "
            "use jax.make_mesh, or a newer JAX"
        )
    return lowered.compile(device_assignment=tuple(devices[:abstract_devices]))
