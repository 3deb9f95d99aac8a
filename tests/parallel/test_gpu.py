"""What XLA's GPU compiler writes, against figures worked out by hand.

Each test reads a recording and, where `record_gpu` can run, also asks the compiler itself.
"""

import functools
import linecache
from collections import Counter

import jax
import pytest

import jpviz
from jpviz._analysis.hlo import compiled_facts, matching
from jpviz._analysis.hlo.origins import origins
from jpviz._analysis.hlo.signatures import Signatures
from jpviz._analysis.hlo.text import parse
from jpviz._analysis.hlo.work import is_product
from jpviz._ir import ops_along, path_of, source_of
from jpviz._ir.index import index_of
from tests.parallel import programs, record_gpu
from tests.parallel.helpers import communication

pytestmark = pytest.mark.once
MIB = 1 << 20
UP, DOWN = 'hidden = jnp.tanh(x @ params["up"])', 'predicted = hidden @ params["down"]'


@functools.cache
def from_recording(name):
    function, shapes = record_gpu.VERSIONS[name][0](jax.devices())
    graph, text = jpviz.trace(function)(*shapes)._graph, record_gpu.recorded(name)
    module = parse(text)
    matching.match(graph, module, Signatures(graph, module, text))
    return jpviz.Program(graph._replace(compiled=compiled_facts(graph, module, "gpu"))), module


@functools.cache
def from_compiler(name):
    function, shapes, options = record_gpu.for_gpu(name)
    with pytest.MonkeyPatch.context() as patch:
        compile_ = functools.partialmethod(jax.stages.Lowered.compile, compiler_options=options)
        patch.setattr(jax.stages.Lowered, "compile", compile_)
        return jpviz.trace(function, compiled=True)(*shapes)


@pytest.fixture(params=["recording", "compiler"] if record_gpu.SPEC else ["recording"])
def for_gpu(request):
    return from_compiler if request.param == "compiler" else lambda name: from_recording(name)[0]


def cause(program, place):
    """The primitive, the pass and the text of the line."""
    graph, path = program._graph, path_of(place)
    line = linecache.getline(programs.__file__, int(source_of(graph, path).rpartition(":")[2]))
    return ops_along(graph, path)[-1][2].primitive, index_of(graph).phase(path), line.strip()


def of_products(kind, phase, sent):
    return [(kind, sent, "dot_general", phase, line) for line in (UP, DOWN)]


TURN = 'return jnp.cos(lax.with_sharding_constraint(jnp.sin(x), NamedSharding(mesh, P(None, "i"))))'
GATED = (
    'gate = x @ params["gate"]',
    'up = x @ params["up"]',
    'predicted = (jax.nn.silu(gate) * up) @ params["down"]',
)
CHOSEN = "chosen = jnp.take_along_axis(logits, tokens[:, None], axis=1)[:, 0]"
NORMALISED = "return jnp.log(jnp.exp(logits).sum(1)) - chosen"
DISPATCH = (
    "sent = lax.with_sharding_constraint(jnp.sin(tokens), by_expert)",
    "return jnp.cos(lax.with_sharding_constraint(jnp.tanh(done), by_group))",
)
TRANSFERS = {
    "data_parallel": (12, of_products("all-reduce", "backward", 6)),
    "data_parallel_cublas": (12, of_products("all-reduce", "backward", 6)),
    "fully_sharded": (
        12,
        of_products("all-gather", "forward", 3) + of_products("reduce-scatter", "backward", 3),
    ),
    "tensor_parallel": (3, [("all-reduce", 3, "dot_general", "", "return x + hidden @ down")]),
    "scanned_layers": (
        4.5,
        [("all-gather", 4.5, "dot_general", "", "return jnp.tanh(h @ w), None")],
    ),
    "written_collectives": (9.25, []),
    "resharded": (0.75, [("all-to-all", 0.75, "sharding_constraint", "", TURN)]),
    "gated_gradient": (
        2.25,
        [
            (kind, 0.375, "dot_general", phase, line)
            for kind, phase in [("all-gather", "forward"), ("reduce-scatter", "backward")]
            for line in GATED
        ],
    ),
    "combined_sums": (2.25, []),
    "scanned_gradient": (0, []),
    "accumulated_gradients": (12, of_products("all-reduce", "backward", 6)),
    "sharded_optimizer": (
        12,
        of_products("reduce-scatter", "backward", 3)
        + [("all-gather", 3, "sub", "", "return weight - 0.01 * grad")] * 2,
    ),
    "vocabulary_parallel": (
        1.5 + 12 / 1024,
        [
            ("all-reduce", 1.5, "gather", "", "embedded = table[tokens]"),
            ("all-reduce", 6 / 1024, "gather", "", CHOSEN),
            ("all-reduce", 6 / 1024, "reduce_sum", "", NORMALISED),
        ],
    ),
    "expert_parallel": (
        1.5,
        [("all-to-all", 0.75, "sharding_constraint", "", line) for line in DISPATCH],
    ),
    "ring_attention_gradient": (16, []),
}


@pytest.mark.parametrize("name", TRANSFERS)
def test_each_transfer_is_counted_once_at_its_line(name, for_gpu):
    program, (total, expected) = for_gpu(name), TRANSFERS[name]
    found = [
        (transfer.kind, transfer.total_bytes / MIB, *cause(program, transfer.place))
        for transfer in program._graph.compiled.transfers
    ]
    assert sorted(found) == sorted(expected)
    assert program.totals["communication_bytes"] == total * MIB
    assert program._graph.process is None


def test_a_combined_all_reduce_is_one_collective_whose_time_its_gradients_share(for_gpu):
    program = for_gpu("data_parallel")
    assert communication(program).summary.endswith("XLA adds 1 all-reduce, for 2 arrays")
    compiled = program._graph.compiled
    assert {t.array.text for t in compiled.transfers} == {"f32[512,2048]", "f32[2048,512]"}
    halves = {transfer.place: 0.5 for transfer in compiled.transfers}
    kernels = {kernel.name: kernel.fractions for kernel in compiled.kernels}
    assert kernels["all-reduce-start"] == kernels["wrapped_concatenate"] == halves


@pytest.mark.parametrize(("name", "rows"), [("data_parallel", 1), ("fully_sharded", 4)])
def test_a_reduced_gradient_has_the_shape_of_its_weight(name, rows, for_gpu):
    program = for_gpu(name)
    reduced = [t for t in program._graph.compiled.transfers if t.kind != "all-gather"]
    shapes = {cause(program, t.place)[2]: t.array.shape for t in reduced}
    assert shapes == {UP: (512 // rows, 2048), DOWN: (2048 // rows, 512)}


def test_gathering_the_weights_of_a_sharded_optimiser_is_no_mistake(for_gpu):
    assert "resharding" not in {finding.kind for finding in for_gpu("sharded_optimizer").findings}


PRODUCTS = {
    "data_parallel": 5,
    "data_parallel_cublas": 5,
    "scanned_gradient": 3,
    "attention_gradient": 12,
    "attention_gradient_cublas": 12,
    "convolution_gradient": 5,
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_every_product_is_in_exactly_one_product_kernel(name, for_gpu):
    program = for_gpu(name)
    charged = Counter(
        place
        for kernel in program._graph.compiled.kernels
        if kernel.name.startswith(("gemm_fusion", "custom-call", "cudnn"))
        for place, fraction in kernel.fractions.items()
        if fraction > 0.1
    )
    assert {cause(program, place)[0] for place in charged} <= {
        "dot_general",
        "conv_general_dilated",
    }
    assert list(charged.values()) == [1] * PRODUCTS[name]


@pytest.mark.parametrize("name", ["attention_gradient", "attention_gradient_cublas"])
def test_merged_products_share_their_kernel(name):
    program, module = from_recording(name)
    merged = [
        sorted(
            (*cause(program, ".".join(map(str, path)))[1:], fraction)
            for path, fraction in found.items()
        )
        for product in filter(is_product, module.instructions())
        if len(found := origins(program._graph, product)) > 1
    ]
    q, k, v = (f'{name} = x @ weights["{name}"]' for name in "qkv")
    assert sorted(merged) == [
        [("backward", k, 0.5), ("backward", q, 0.5)],
        [("forward", q, 0.5), ("forward", v, 0.5)],
    ]


def test_the_sum_of_a_split_product_belongs_to_the_product(for_gpu):
    program = for_gpu("data_parallel")
    sums = [k for k in program._graph.compiled.kernels if k.name.startswith("loop_reduce_fusion")]
    causes = sorted(cause(program, place) for kernel in sums for place in kernel.fractions)
    assert causes == [("dot_general", "backward", line) for line in (UP, DOWN)]


@pytest.mark.parametrize("name", ["data_parallel", "data_parallel_cublas", "fully_sharded"])
def test_each_device_does_a_quarter_of_each_product(name, for_gpu):
    program = for_gpu(name)
    partitions = program._graph.compiled.partitions.items()
    assert [n for place, n in partitions if cause(program, place)[0] == "dot_general"] == [4] * 5


@pytest.mark.parametrize("name", record_gpu.VERSIONS)
def test_every_kernel_is_placed(name, for_gpu):
    kernels = for_gpu(name)._graph.compiled.kernels
    # What is left sets up a loop's counters and state.
    assert kernels and all(
        k.fractions or "copy" in k.name or "broadcast" in k.name for k in kernels
    )


def test_a_library_s_scratch_space_is_not_among_the_buffers(for_gpu):
    largest = for_gpu("attention_gradient_cublas")._graph.compiled.buffers[0]
    assert largest.array.text == "bf16[1024,1024]"


def test_all_that_a_scaled_product_is_expanded_into_belongs_to_it(for_gpu):
    program = for_gpu("scaled_product")
    causes = {
        kernel.name: {cause(program, place)[0] for place in kernel.fractions}
        for kernel in program._graph.compiled.kernels
    }
    assert causes.pop("wrapped_tanh") == {"tanh"} and "wrapped_dot" in causes
    assert set().union(*causes.values()) == {"scaled_matmul_wrapper"}
