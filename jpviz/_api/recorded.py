"""`profile(f, trace=...)`: find the function's program in a trace that was recorded elsewhere."""

from collections.abc import Callable
from pathlib import Path

from jpviz._analysis.hlo import matching, tagged_module
from jpviz._analysis.hlo.identity import Mismatch, mismatch
from jpviz._analysis.hlo.signatures import Signatures
from jpviz._analysis.hlo.text import Module, parse
from jpviz._analysis.profile import samples, timeline
from jpviz._ir import Graph
from jpviz._ir.events import Trace
from jpviz._jax.capture.tracing import Traced
from jpviz._jax.hlo import compile_tagged
from jpviz._jax.profile import runner, traces
from jpviz._jax.sharding import sharded_graph

_MOST_NAMED = 6
_REASONS = {
    "argument": "takes a {}, and this call does not",
    "result": "returns no {}, and this call does",
    "extra": "has a {}, and this function does not",
    "loop": "has a loop of {} trips, and this function does not",
    "missing": "has no {}, and this function does",
}


def recorded_graph(trace_call: Callable[[], Traced], path: Path) -> Graph:
    if not path.exists():
        raise FileNotFoundError(f"trace={str(path)!r} does not exist")
    files = traces.trace_files(path)
    if not files:
        raise FileNotFoundError(f"{path} holds no .xplane.pb file, which jax.profiler.trace writes")
    trace = traces.read_trace(files[0])
    with runner.as_in_production():
        traced = trace_call()
    graph = sharded_graph(traced)
    program, module = _find(traced, graph, trace, files[0])
    spans = timeline.kernel_spans(trace.lines, program, module)
    sample, calls = samples.of_many_calls(graph, module, spans)
    profile = samples.profile_of(graph, module, [sample], None)._replace(
        run_seconds=sample.run_seconds,
        profiled_runs=calls,
        devices=timeline.device_count(spans),
        device_kind=trace.device_kind or trace.lines[0].platform,
    )
    return graph._replace(profile=profile)


def _find(traced: Traced, graph: Graph, trace: Trace, file: Path) -> tuple[str, Module]:
    """The name and the module of the program. Any that ran will do, unless some bear its name."""
    ran = timeline.programs(trace.lines)
    if not ran:
        raise ValueError(f"{file} has no kernels: call the jitted function inside the trace")
    namesakes = [program for program in ran if _is_named_after(program, graph)]
    reasons: dict[str, Mismatch] = {}
    for program, text in traces.program_texts(file, namesakes or ran):
        module = parse(text)
        known = Signatures(graph, module, text)
        found = mismatch(graph, module, known, is_namesake=program in namesakes)
        if found is None:
            matching.match(graph, module, known)
            return program, module
        reasons[program] = found
    if without_text := [program for program in namesakes if program not in reasons]:
        return _compiled_here(traced, trace, without_text, file)
    if namesakes:
        kind, what = reasons[namesakes[0]]
        why = f"its {_module_name(namesakes[0])} {_REASONS[kind].format(what)}"
    else:
        names = list(dict.fromkeys(map(_module_name, ran)))
        why = "it ran " + ", ".join(names[:_MOST_NAMED]) + (", …" if names[_MOST_NAMED:] else "")
    raise ValueError(f"{file} is a trace of another program than {graph.name}: {why}")


def _compiled_here(
    traced: Traced, trace: Trace, programs: list[str], file: Path
) -> tuple[str, Module]:
    """Match a trace that holds no HLO by the instruction names that the local compiler gives."""
    module = tagged_module(traced.graph, compile_tagged(traced).text())
    names = {instruction.name for instruction in module.instructions()}
    for program in programs:
        if names.issuperset(
            span.name for span in timeline.kernel_spans(trace.lines, program, module)
        ):
            return program, module
    raise ValueError(
        f"{file} is a trace of another program than {traced.graph.name}, or of another compiler: "
        "its kernels are not those that it has here. Record it with enable_hlo_proto=True, "
        "JAX's default, so that it holds its own program"
    )


def _module_name(program: str) -> str:
    return program.rpartition("(")[0]


def _is_named_after(program: str, graph: Graph) -> bool:
    """Whether a program bears the function's name, as `jit__lambda_` does a lambda's."""
    name = _module_name(program).removeprefix("jit_").removeprefix("pmap_")
    return name.strip("_") == graph.name.rpartition(".")[2].strip("<>_")
