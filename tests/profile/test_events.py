"""From events to kernels' times and an overlay, with figures worked out by hand."""

import jax
import numpy as np
import pytest

from jpviz import Program
from jpviz._analysis.hlo import tagged_module
from jpviz._analysis.profile.overhead import without_stalls
from jpviz._analysis.profile.samples import of_one_call, profile_of
from jpviz._analysis.profile.timeline import kernel_spans, seconds_by_kernel
from jpviz._ir.events import Event, Line
from jpviz._jax.capture import tracing
from jpviz._jax.hlo import compile_tagged
from jpviz._jax.profile import runner
from tests.profile.helpers import rows, seconds_by, time_of


def project(x):
    return jax.lax.dot(x, x)


def activate(x):
    return jax.lax.neg(jax.lax.tanh(x))


def layer(x):
    return activate(project(x))


TRACED = tracing.trace(layer, (np.ones((100, 100), np.float32),), {})
MODULE = tagged_module(
    TRACED.graph,
    """HloModule jit_jpviz, is_scheduled=true

%fused (p: f32[100,100]) -> f32[100,100] {
  %p = f32[100,100]{1,0} parameter(0)
  %tanh = f32[100,100]{1,0} tanh(%p), metadata={op_name="jit(jpviz)/jpviz0_1_/tanh"}
  ROOT %neg = f32[100,100]{1,0} negate(%tanh), metadata={op_name="jit(jpviz)/jpviz0_2_/neg"}
}

%step (q: f32[]) -> f32[] {
  %q = f32[] parameter(0)
  ROOT %inner = f32[] negate(%q)
}

ENTRY %main (x: f32[100,100]) -> f32[100,100] {
  %x = f32[100,100]{1,0} parameter(0)
  %copy.1 = f32[100,100]{0,1} copy(%x)
  %custom-call.1 = (f32[100,100]{1,0}, s8[64]{0}) custom-call(%x, %copy.1), custom_call_target="__cublas$gemm", metadata={op_name="jit(jpviz)/jpviz0_0_/dot_general"}
  %product = f32[100,100]{1,0} get-tuple-element(%custom-call.1), index=0
  %mystery = f32[100,100]{1,0} custom-call(%product), custom_call_target="new", called_computations={%gone}
  %fusion.1 = f32[100,100]{1,0} fusion(%mystery), kind=kLoop, calls=%fused, control-predecessors={%copy.1}, metadata={op_name="jit(jpviz)/jpviz0_2_/neg"}
  %while.1 = f32[] while(%x), condition=%step, body=%step
  ROOT %novel = f32[100,100]{1,0} opcode-of-the-future(%x)
}
""",  # noqa: E501
)
OURS = "jit_jpviz(7)"


def event(start, length, name, instruction="", program=OURS):
    """In microseconds."""
    return Event(name, start * 1e-6, (start + length) * 1e-6, instruction, instruction and program)


def microseconds(*lines):
    kernels = seconds_by_kernel(kernel_spans(lines, OURS, MODULE))
    return {name: round(seconds * 1e6, 6) for name, seconds in kernels.items()}


def program_of(lines, plain_seconds=1e-3):
    sample = of_one_call(kernel_spans(lines, OURS, MODULE), 1e-3, None)
    profile = profile_of(TRACED.graph, MODULE, [sample], plain_seconds)
    stages = {"run_seconds": 1e-3, "compile_seconds": 2.0, "trace_seconds": 0.25}
    return Program(TRACED.graph._replace(profile=profile._replace(**stages)))


def stream(*events, device=0):
    return Line(f"/device:GPU:{device}", "Stream #13(Compute,MemcpyD2D)", list(events))


def thread(*events):
    return Line("/host:CPU", "worker", list(events))


def on_cpu(start, length, name):
    return event(start, length, name, "" if ":" in name else name)


GPU = [
    thread(on_cpu(0, 3, "custom-call.1")),  # The launch, on the host.
    Line("/device:GPU:0", "XLA Ops", [event(100, 150, "custom-call.1", "custom-call.1")]),
    stream(
        event(0, 20, "MemcpyH2D"),
        event(30, 60, "copy_1", "copy.1"),
        event(100, 100, "ampere_sgemm_128x64_nn", "custom-call.1"),
        event(210, 40, "splitKreduce_kernel", "custom-call.1"),
        event(250, 30, "new_kernel", "mystery"),
        event(300, 90, "fusion_1", "fusion.1"),
        event(400, 70, "novel", "novel"),
        event(470, 10, "unheard_of", "not-in-the-module"),
        event(500, 70, "fusion_1", "fusion.1", "jit_jpviz(8)"),
    ),
]


def test_a_gpu_kernel_is_counted_once_under_its_instruction():
    assert microseconds(*GPU) == {
        "copy.1": 60,
        "custom-call.1": 140,
        "mystery": 30,
        "fusion.1": 90,
        "novel": 70,
        "not-in-the-module": 10,
    }


def test_a_gpu_trace_becomes_an_overlay_and_what_is_unknown_is_not_placed():
    program = program_of(GPU)
    overlay = time_of(program)
    assert overlay.amounts == pytest.approx({"0": 200e-6, "1": 80e-6, "2": 10e-6})
    assert overlay.unplaced == pytest.approx(110e-6)
    assert "200 µs · 50%" in program.draw().to_string()
    assert overlay.summary == (
        "400 µs in kernels, 27.5% not placed; run 1 ms (2.02 GFLOP/s), compile 2 s, trace 250 ms"
    )
    by_function = seconds_by(program, "function")
    assert [by_function["project"], by_function["activate"]] == pytest.approx([200e-6, 90e-6])
    line = project.__code__.co_firstlineno + 1
    assert next(iter(seconds_by(program, "line"))).endswith(f"test_events.py:{line}")
    lost = [r["Kernel"] for r in rows(overlay, "By kernel") if r["Operations"] == "(not placed)"]
    assert lost == ["novel", "mystery", "not-in-the-module"]
    assert overlay.notes["0"].text.splitlines() == [
        "140 µs in kernel custom-call.1",
        "60 µs in kernel copy.1, which XLA added to feed it",
    ]
    assert overlay.notes["2"].badge == "fused"
    assert overlay.notes["2"].text == (
        "about 10 µs of the 90 µs in kernel fusion.1, shared by 2 operations: tanh, neg"
    )


def test_a_fusion_in_a_command_buffer_is_known_by_its_kernel_s_name():
    kernels = event(0, 5, "fusion_1", "command_buffer_2"), event(5, 7, "gemm", "command_buffer_2")
    assert microseconds(stream(*kernels)) == {"fusion.1": 5, "command_buffer_2": 7}


def test_xla_knows_the_option_that_a_gpu_is_compiled_with(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(jax, "default_backend", lambda: "gpu")
        options = runner.xla_options()
    assert options and "ENTRY" in compile_tagged(TRACED, options).text()


def test_accelerators_are_averaged_even_when_out_of_step():
    lines = [stream(event(100 * n, 40 + 20 * n, "gemm", "custom-call.1"), device=n) for n in (0, 1)]
    assert microseconds(*lines) == {"custom-call.1": 50}


def test_kernels_that_overlap_share_the_time():
    lines = thread(on_cpu(0, 100, "copy.1")), thread(on_cpu(60, 60, "fusion.1"))
    assert microseconds(*lines) == {"copy.1": 80, "fusion.1": 40}


def test_a_loop_is_not_counted_on_top_of_its_body():
    events = on_cpu(0, 100, "while.1"), on_cpu(10, 30, "inner"), on_cpu(50, 30, "inner")
    assert microseconds(thread(*events)) == {"inner": 60}
    assert microseconds(thread(events[0])) == {"while.1": 100}


def test_a_kernel_in_the_thread_pool_lasts_until_its_last_task_ends():
    worker = thread(
        on_cpu(10, 0, "ThreadpoolListener::StartRegion"),
        on_cpu(200, 30, "fusion.1"),
        on_cpu(229, 1, "end: fusion.1"),
        on_cpu(235, 1, "end: custom-call.1"),
    )
    launch = thread(on_cpu(0, 5, "custom-call.1"))
    assert microseconds(launch, worker) == {"custom-call.1": 200, "fusion.1": 30}


def test_without_events_it_says_so_and_keeps_the_run_time():
    program = program_of([])
    assert time_of(program).summary.startswith(
        "the profiler gave no per-operation events; run 1 ms"
    )
    assert "no per-operation events" in program.draw(color_by="time").to_string()


# A product of 500 µs, then 1,000 launches of 0.1 µs to which the profiler adds 0.9 µs each.
SWAMPED = [
    thread(on_cpu(0, 500, "custom-call.1"), *(on_cpu(500 + n, 1, "fusion.1") for n in range(1000)))
]


def test_the_profiler_s_cost_comes_off_each_launch_and_not_off_a_large_kernel():
    program = program_of(SWAMPED, plain_seconds=600e-6)
    by_function = seconds_by(program, "function")
    assert by_function["project"] == pytest.approx(500e-6, rel=0.01)
    assert by_function["activate"] == pytest.approx(100e-6, rel=0.01)
    assert "the profiler's own cost was 900 µs, taken out" in time_of(program).summary


def test_with_no_plain_run_to_compare_with_the_ranking_is_said_to_be_in_doubt():
    program = program_of(SWAMPED, plain_seconds=None)
    assert program.totals["seconds"] == pytest.approx(1500e-6)
    assert "cannot be trusted" in time_of(program).summary


def test_a_slow_profiled_run_of_large_kernels_keeps_their_proportions():
    lines = [thread(on_cpu(0, 1800, "custom-call.1"), on_cpu(1800, 200, "fusion.1"))]
    program = program_of(lines, plain_seconds=1e-3)
    assert seconds_by(program, "function")["activate"] == pytest.approx(100e-6, rel=0.05)
    assert "trusted" not in time_of(program).summary


def test_an_interrupted_launch_counts_as_a_usual_one_unless_its_work_can_vary():
    lengths = [10, 12, 5000, 10]
    events = [on_cpu(10_000 * at, length, "fusion.1") for at, length in enumerate(lengths)]
    events += [on_cpu(10_000 * (at + 4), length, "mystery") for at, length in enumerate(lengths)]
    spans = without_stalls(kernel_spans([thread(*events)], OURS, MODULE), MODULE)
    assert seconds_by_kernel(spans) == pytest.approx({"fusion.1": 42e-6, "mystery": 5032e-6})


def test_no_rate_is_given_from_a_partial_count_of_flops():
    graph = program_of(GPU)._graph
    ops = (*graph.root.ops[:2], graph.root.ops[2]._replace(primitive="ffi_call"))
    partial = Program(graph._replace(bodies=(graph.root._replace(ops=ops),)))
    assert partial.totals["flops"] and "run 1 ms, compile" in time_of(partial).summary
