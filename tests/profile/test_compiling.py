"""The tagged program is the one that the user's own jit compiles, and its tags are right."""

import collections
import inspect
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AbstractMesh, AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from jpviz._analysis.hlo import tagged_module
from jpviz._analysis.hlo.text import parse
from jpviz._ir import ops_along
from jpviz._jax.capture import tracing
from jpviz._jax.hlo import compile_tagged, tags
from tests.programs import constructs

MESH = Mesh(np.array(jax.devices()), ("d",))
SQUARE = np.ones((8, 8), np.float32)


def compiled(function, *args):
    return compile_tagged(tracing.trace(function, args, {}))


def module_of(executable):
    return tagged_module(executable.graph, executable.text())


def paths(executable, opcode):
    return sorted(i.path for i in module_of(executable).instructions() if i.opcode == opcode)


def shape_of(module):
    return collections.Counter((i.opcode, i.type) for i in module.instructions())


def split(*spec, mesh=MESH):
    return NamedSharding(mesh, P(*spec))


@pytest.mark.parametrize(
    "name",
    [
        "scan_with_consts_carry_xs_ys",
        "shard_map_matmul",
        *(
            pytest.param(name, marks=pytest.mark.once)
            for name in [
                "nested_jit",
                "closed_over_array",
                "cond_in_while_in_scan",
                "grad_of_checkpoint",
                "custom_jvp_and_vjp",
                "conjugate_gradient",
                "compiler_inserted_all_reduce",
            ]
        ),
    ],
)
def test_tags_do_not_change_what_xla_makes(name):
    function, args = constructs.CASES[name]()
    jitted = function if hasattr(function, "lower") else jax.jit(function)
    theirs = jitted.lower(*args).compile().as_text()
    ours = module_of(compiled(function, *args))
    assert shape_of(ours) == shape_of(parse(theirs))
    assert shape_of(ours).total() == len(re.findall(r"^  (?:ROOT )?%", theirs, re.MULTILINE))


def test_the_options_of_the_users_jit_are_kept():
    def step(unused, weights, x):
        return x @ weights, weights + 1

    jitted = jax.jit(
        step,
        in_shardings=(split(), split("d"), split(None, "d")),
        out_shardings=(split(), split("d")),
        donate_argnums=1,
        keep_unused=True,
    )
    theirs = jitted.lower(SQUARE, SQUARE, SQUARE).compile()
    ours = compiled(jitted, SQUARE, SQUARE, SQUARE)
    assert ours.donated == (1,)
    assert ours.compiled.input_shardings[0] == theirs.input_shardings[0]
    assert module_of(ours).attributes == parse(theirs.as_text()).attributes
    assert "input_output_alias" in module_of(ours).attributes
    (path,) = paths(ours, "all-reduce")
    assert ops_along(ours.graph, path)[-1][2].primitive == "dot_general"


def test_the_users_compiler_options_reach_xla():
    function = jax.jit(lambda x: x + 1, compiler_options={"xla_no_such_option": True})
    with pytest.raises(Exception, match="xla_no_such_option"):
        compiled(function, SQUARE)


def test_each_call_of_a_shared_body_has_its_own_path():
    square = jax.jit(lambda x: x @ x)
    twice = jax.jit(lambda x: square(square(x)))

    def function(x, index):
        return jax.lax.switch(index, [square, jnp.sin, square], twice(twice(x)))

    executable = compiled(function, SQUARE, np.int32(0))
    cond = len(executable.graph.root.ops) - 1
    found = paths(executable, "dot")
    assert found[:4] == [(outer, 0, inner, 0, 0) for outer in (0, 1) for inner in (0, 1)]
    assert [path[:2] for path in found[4:]] == [(cond, 0), (cond, 2)]


def test_shared_bodies_stay_shared():
    function = jax.jit(lambda x: jnp.sin(x))
    for _ in range(20):
        function = jax.jit(lambda x, inner=function: inner(inner(x)))
    traced = tracing.trace(function, (1.0,), {})
    (call,) = tags.tagged(traced.graph, traced.jaxpr).eqns
    first, second = call.params["jaxpr"].eqns
    assert first.params["jaxpr"].jaxpr is second.params["jaxpr"].jaxpr
    assert str(first.source_info.name_stack) != str(second.source_info.name_stack)


def described(mesh):
    return [
        jax.ShapeDtypeStruct((16, 16), "float32", sharding=split(*spec, mesh=mesh))
        for spec in ((None, "d"), ("d",))
    ]


def test_shapes_on_a_mesh_are_enough():
    assert paths(compiled(jax.lax.dot, *described(MESH)), "all-reduce") == [(0,)]


def test_an_abstract_mesh_compiles_where_jax_can():
    arguments = described(MESH.abstract_mesh)
    if "device_assignment" in inspect.signature(jax.stages.Lowered.compile).parameters:
        assert paths(compiled(jax.lax.dot, *arguments), "all-reduce") == [(0,)]
    else:
        with pytest.raises(ValueError, match="cannot compile for an abstract mesh"):
            compiled(jax.lax.dot, *arguments)


def test_an_abstract_mesh_larger_than_the_machine_names_the_cure():
    with pytest.raises(ValueError, match="device_count=16"):
        compiled(jax.lax.dot, *described(AbstractMesh((16,), ("d",), axis_types=(AxisType.Auto,))))


def test_a_symbolic_shape_is_named():
    from jax import export

    with pytest.raises(ValueError, match="x has a symbolic shape"):
        compiled(lambda x: x + 1, jax.ShapeDtypeStruct(export.symbolic_shape("b"), "float32"))


_WITH_A_CACHE = """
import os, sys, jax
from jpviz._analysis.hlo import tagged_module
from jpviz._jax.capture import tracing
from jpviz._jax.hlo import compile_tagged

jax.config.update("jax_compilation_cache_dir", sys.argv[1])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.config.update("jax_persistent_cache_min_entry_size_bytes", 0)
settings = dict(jax.config.values)
# One program for XLA, but the sine is a different equation.
for function in (lambda x: jax.lax.sin(x), lambda x: (x + 1, jax.lax.sin(x))[1]):
    executable = compile_tagged(tracing.trace(function, (1.0,), {}))
    module = tagged_module(executable.graph, executable.text())
    print(*(i.path for i in module.instructions() if i.opcode == "sine"))
assert os.listdir(sys.argv[1]) and dict(jax.config.values) == settings
"""


@pytest.mark.once
def test_a_persistent_cache_does_not_answer_with_other_tags(tmp_path):
    command = [sys.executable, "-c", _WITH_A_CACHE, tmp_path]
    assert subprocess.check_output(command, text=True).split() == ["(0,)", "(1,)"]
