"""Hand-built traces in the profiler's format, with figures worked out by hand."""

import jax
import numpy as np
import pytest

from jpviz import Program
from jpviz._jax.capture import tracing
from jpviz._jax.hlo import compile_tagged, parse
from jpviz._jax.hlo.tags import TagReader
from jpviz._jax.profile import _ONE_BY_ONE
from jpviz._jax.profile.report import Stages, time_overlay
from jpviz._jax.profile.sampling import Measured
from jpviz._jax.profile.timeline import kernel_spans, seconds_by_kernel
from tests.profile.helpers import rows


def project(x):
    return jax.lax.dot(x, x)


def activate(x):
    return jax.lax.neg(jax.lax.tanh(x))


def layer(x):
    return activate(project(x))


TRACED = tracing.trace(layer, (np.ones((100, 100), np.float32),), {})
MODULE = parse(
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
  %loop_negate_fusion = f32[100,100]{1,0} fusion(%product), kind=kLoop, calls=%fused, metadata={op_name="jit(jpviz)/jpviz0_2_/neg"}
  %while.1 = f32[] while(%x), condition=%step, body=%step
  ROOT %copy.2 = f32[100,100]{1,0} copy(%loop_negate_fusion)
}
""",  # noqa: E501
    TagReader(TRACED.graph).path,
)


def named(pid, name, tid=None):
    if tid is None:
        return {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}}
    return {"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": name}}


def event(pid, tid, start, length, name, op=None, module="jit_jpviz"):
    args = {"args": {"hlo_op": op, "hlo_module": module}} if op else {}
    return {"ph": "X", "pid": pid, "tid": tid, "ts": start, "dur": length, "name": name, **args}


def microseconds(events):
    kernels = seconds_by_kernel(kernel_spans(events, MODULE))
    return {name: round(seconds * 1e6, 6) for name, seconds in kernels.items()}


def overlay_of(kernels):
    measured = Measured(kernels, True, 1e-3, 5, 5)
    return time_overlay(TRACED.graph, MODULE, measured, Stages(0.25, 2.0, "a GPU"))


GPU = [
    named(1, "/device:GPU:0"),
    named(1, "Stream #13(Compute,MemcpyD2D)", 13),
    named(1, "Stream #14(MemcpyH2D)", 14),
    named(1, "XLA Ops", 900),
    named(701, "/host:CPU"),
    named(701, "python", 5),
    event(701, 5, 0, 3, "custom-call.1", "custom-call.1"),  # The launch, on the host.
    event(1, 14, 0, 20, "MemcpyH2D"),
    event(1, 13, 30, 60, "copy_1", "copy.1"),
    event(1, 13, 100, 100, "ampere_sgemm_128x64_nn", "custom-call.1"),
    event(1, 13, 210, 40, "splitKreduce_kernel", "custom-call.1"),
    event(1, 900, 100, 150, "custom-call.1", "custom-call.1"),  # Derived from the two above.
    event(1, 13, 300, 90, "loop_negate_fusion", "loop_negate_fusion"),
    event(1, 13, 400, 90, "MemcpyD2D", "copy.2"),
    event(1, 13, 500, 70, "loop_negate_fusion", "loop_negate_fusion", "jit_other"),
    {},
]


def test_a_gpu_kernel_is_counted_once_under_its_instruction():
    assert microseconds(GPU) == {
        "MemcpyH2D": 20,
        "copy.1": 60,
        "custom-call.1": 140,
        "loop_negate_fusion": 90,
        "copy.2": 90,
    }


def test_a_gpu_trace_becomes_an_overlay():
    overlay = overlay_of(seconds_by_kernel(kernel_spans(GPU, MODULE)))
    assert overlay.amounts == pytest.approx({"0": 200e-6, "1": 80e-6, "2": 10e-6})
    assert overlay.unplaced == pytest.approx(110e-6)
    picture = Program(TRACED.graph._replace(overlays=(overlay,))).draw().to_string()
    assert "200 µs · 50%" in picture
    assert overlay.summary == (
        "400 µs in kernels, 27.5% not placed; run 1 ms (2.02 GFLOP/s), compile 2 s, trace 250 ms"
    )
    assert [tuple(row.values()) for row in rows(overlay, "Time by group")] == [
        ("project", "200 µs", "50.0%", "200 µs", "0"),
        ("activate", "90 µs", "22.5%", "90 µs", "1"),
        ("(not placed)", "110 µs", "27.5%", "110 µs", ""),
    ]
    line = project.__code__.co_firstlineno + 1
    assert rows(overlay, "Time by source line")[0]["Line"].endswith(f"test_events.py:{line}")
    assert overlay.notes["0"].text.splitlines() == [
        "140 µs in kernel custom-call.1",
        "60 µs in kernel copy.1, which XLA added to feed it",
    ]
    assert overlay.notes["2"].badge == "fused"
    assert overlay.notes["2"].text == (
        "about 10 µs of the 90 µs in kernel loop_negate_fusion, shared by 2 operations: tanh, neg"
    )


def test_xla_knows_the_option_that_a_gpu_is_compiled_with():
    assert compile_tagged(TRACED, _ONE_BY_ONE).module().entry


def test_two_gpus_in_step_take_the_time_of_one():
    events = [
        part
        for pid in (1, 2)
        for part in (
            named(pid, f"/device:GPU:{pid - 1}"),
            named(pid, "Stream #13(Compute)", 13),
            event(pid, 13, 0, 50, "gemm", "custom-call.1"),
        )
    ]
    assert microseconds(events) == {"custom-call.1": 50}


def on_cpu(tid, start, length, name):
    return event(701, tid, start, length, name, name if ":" not in name else None)


def test_kernels_that_overlap_share_the_time():
    events = [on_cpu(1, 0, 100, "copy.1"), on_cpu(2, 60, 60, "copy.2")]
    assert microseconds(events) == {"copy.1": 80, "copy.2": 40}


def test_a_loop_is_not_counted_on_top_of_its_body():
    events = [on_cpu(1, 0, 100, "while.1"), on_cpu(1, 10, 30, "inner"), on_cpu(1, 50, 30, "inner")]
    assert microseconds(events) == {"inner": 60}
    assert microseconds(events[:1]) == {"while.1": 100}


def test_a_kernel_in_the_thread_pool_lasts_until_its_last_task_ends():
    events = [
        on_cpu(1, 0, 5, "custom-call.1"),
        on_cpu(2, 10, 0, "ThreadpoolListener::StartRegion"),
        on_cpu(2, 200, 30, "loop_negate_fusion"),
        on_cpu(2, 229, 1, "end: loop_negate_fusion"),
        on_cpu(2, 235, 1, "end: custom-call.1"),
    ]
    assert microseconds(events) == {"custom-call.1": 200, "loop_negate_fusion": 30}


def test_without_events_it_says_so_and_keeps_the_run_time():
    overlay = overlay_of({})
    assert overlay.summary.startswith("the profiler gave no per-operation events; run 1 ms")
    program = Program(TRACED.graph._replace(overlays=(overlay,)))
    assert "no per-operation events" in program.draw(color_by="time").to_string()
