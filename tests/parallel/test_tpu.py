"""Forms that a TPU's compiler is said to write. The text is made up: no such compiler was run."""

import pytest
from jax import lax

import jpviz
from jpviz._analysis.hlo import compiled_facts, tagged_module
from tests.parallel.helpers import array, graph_of, mapped

pytestmark = pytest.mark.once
MODEL = "replica_groups={{0,1,2,3},{4,5,6,7}}"
SUM = """%sum (a: f32[], b: f32[]) -> f32[] {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %add = f32[] add(%a, %b)
}"""
NAMED = 'metadata={op_name="jit(jpviz)/jpviz0_0_/dot_general"}'


def transfers(computations, entry, graph=None):
    graph = graph or graph_of(lambda x, w: x @ w, array((64, 32), None, "model"), array((32, 16)))
    main = f"ENTRY %main () -> f32[] {{\n{entry}\n}}"
    text = "\n".join(["HloModule m, num_partitions=8", SUM, computations, main])
    compiled = compiled_facts(graph, tagged_module(graph, text), "tpu")
    found = [(t.kind, t.axes, t.array.text, t.total_bytes, t.place) for t in compiled.transfers]
    return found, jpviz.Program(graph._replace(compiled=compiled)).totals["communication_bytes"]


def scatter_fusion(name, metadata):
    computation = f"""%{name} (input: f32[64,16], at: s32[]) -> f32[16,16] {{
  %input = f32[64,16]{{1,0:T(8,128)}} parameter(0)
  %at = s32[] parameter(1)
  %all-reduce = f32[64,16]{{1,0:T(8,128)}} all-reduce(%input), {MODEL}, to_apply=%sum
  ROOT %slice = f32[16,16]{{1,0:T(8,128)}} dynamic-slice(%all-reduce, %at, %at)
}}"""
    return (
        computation,
        f"""  %partial = f32[64,16]{{1,0:T(8,128)S(1)}} parameter(0)
  %at = s32[] partition-id()
  ROOT %fusion = f32[16,16]{{1,0:T(8,128)}} fusion(%partial, %at), kind=kCustom, calls=%{name}, {metadata}""",  # noqa: E501
    )


@pytest.mark.parametrize("name", ["all-reduce-scatter.1", "fused_computation.7"])
def test_a_fused_all_reduce_and_slice_is_a_reduce_scatter(name):
    sent = 64 * 16 * 4 * 3 / 4
    expected = [("reduce-scatter", ("model",), "f32[16,16]", sent, "0")]
    assert transfers(*scatter_fusion(name, NAMED)) == (expected, sent)


def test_one_that_the_program_wrote_is_not_added_to_it():
    function = mapped(lambda x: lax.psum_scatter(x, "model", tiled=True), (), ["model"])
    graph = graph_of(function, array((64, 16)))
    metadata = 'metadata={op_name="jit(jpviz)/jpviz1_0_/shard_map/jpviz0_0_/reduce_scatter"}'
    assert transfers(*scatter_fusion("all-reduce-scatter", metadata), graph) == ([], 3072)


def test_an_overlapped_collective_counts_once_though_three_fusions_hold_it():
    def step(name, last):
        return f"""%{name} (p: f32[64,8]) -> f32[64,32] {{
  %p = f32[64,8] parameter(0)
  %gather = f32[64,32] all-gather(%p), channel_id=3, {MODEL}, dimensions={{1}}, {NAMED}
  ROOT %last = f32[64,32] {last}
}}"""

    steps = {
        "fused.1": 'custom-call(%gather), custom_call_target="AsyncCollectiveStart"',
        "async_collective_fusion.2": "copy(%gather)",
        "fused.3": 'custom-call(%gather), custom_call_target="AsyncCollectiveDone"',
    }
    entry = ["  %x = f32[64,8] parameter(0)"]
    entry += [f"  %f.{name} = f32[64,32] fusion(%x), kind=kCustom, calls=%{name}" for name in steps]
    found, sent = transfers("\n".join(map(step, steps, steps.values())), "\n".join(entry))
    assert (found, sent) == ([("all-gather", ("model",), "f32[64,32]", 6144, "0")], 6144)


def test_a_collective_behind_an_asynchronous_call_counts_once():
    wrapped = f"""%wrapped (p: f32[64,16]) -> f32[64,16] {{
  %p = f32[64,16] parameter(0)
  ROOT %all-reduce = f32[64,16] all-reduce(%p), {MODEL}, to_apply=%sum
}}"""
    entry = f"""  %x = f32[64,16] parameter(0)
  %start = ((f32[64,16]), f32[64,16]) async-start(%x), calls=%wrapped, {NAMED}
  ROOT %done = f32[64,16] async-done(%start), calls=%wrapped"""
    assert transfers(wrapped, entry) == (
        [("all-reduce", ("model",), "f32[64,16]", 6144, "0")],
        6144,
    )


def test_what_stays_on_a_device_is_not_traffic():
    entry = """  %x = f32[64,8]{1,0:T(8,128)} parameter(0)
  %s = (f32[64,8]{1,0:T(8,128)S(1)}, f32[64,8]{1,0:T(8,128)}, u32[]{:S(2)}) copy-start(%x)
  %d = f32[64,8]{1,0:T(8,128)S(1)} copy-done(%s)
  ROOT %p = f32[64,8] collective-permute(%d), source_target_pairs={{0,0},{1,1}}"""
    assert transfers("", entry) == ([], 0)
