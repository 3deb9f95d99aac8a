"""`profile(f, trace=...)`: real traces of the CPU, and made-up ones round real GPU programs."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.lib import xla_client

import jpviz
from jpviz._analysis.hlo import matching, tagged_module
from jpviz._analysis.hlo.origins import origins
from jpviz._analysis.hlo.signatures import Signatures
from jpviz._analysis.hlo.text import parse
from jpviz._analysis.hlo.work import is_product, work
from jpviz._ir import source_of
from jpviz._ir.index import index_of
from jpviz._jax.capture import tracing
from jpviz._jax.hlo import compile_tagged
from tests.parallel import programs
from tests.parallel.helpers import named as sharded
from tests.parallel.record_gpu import recorded
from tests.profile.helpers import seconds_by, time_of

SQUARE = np.full((192, 192), 0.001, np.float32)
SHAPE = jax.ShapeDtypeStruct(SQUARE.shape, SQUARE.dtype)


def light(x):
    return jnp.tanh(x @ x)


def heavy(x, length=30):
    return jax.lax.scan(lambda h, _: (jnp.tanh(h @ x), None), x, length=length)[0]


def model(x):
    return heavy(light(x))


def record(folder, *calls, holds_programs=True):
    options = jax.profiler.ProfileOptions()
    options.host_tracer_level, options.python_tracer_level = 2, 0
    options.enable_hlo_proto = holds_programs
    jax.block_until_ready([call() for call in calls])
    with jax.profiler.trace(folder, profiler_options=options):
        for call in calls:
            jax.block_until_ready(call())
    return folder


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    jitted, other = jax.jit(model), jax.jit(light)
    calls = [lambda: jitted(SQUARE)] * 3 + [lambda: other(SQUARE)]
    if jax.profiler.ProfileData is not None:  # An older JAX does not tell namesakes apart.
        calls.append(lambda: jitted(SQUARE[:8, :8]))
    return record(tmp_path_factory.mktemp("log dir"), *calls)


@pytest.mark.parametrize("function", [model, jax.jit(model), lambda x: model(x)])
def test_a_trace_of_the_cpu_needs_only_shapes(logdir, function, tmp_path):
    program = jpviz.profile(function, trace=logdir)(SHAPE)
    seconds = seconds_by(program, "function")
    assert seconds["heavy"] > 0.5 * program.totals["seconds"] > seconds["light"] > 0
    assert program._graph.profile.profiled_runs == 3
    assert "compile" not in time_of(program).summary
    program.save(tmp_path / "model.json")
    assert jpviz.load(tmp_path / "model.json") == program


def test_a_sharded_program_is_found_from_its_whole_shapes(tmp_path):
    def by_rows(x):
        return light(x)

    jitted, rows = jax.jit(by_rows), jax.device_put(SQUARE, sharded("model"))
    record(tmp_path, lambda: jitted(rows))
    program = jpviz.profile(by_rows, trace=tmp_path)(SHAPE)
    assert set(seconds_by(program, "primitive")) >= {"dot_general", "tanh"}
    with pytest.raises(ValueError, match="another program"):
        jpviz.profile(by_rows, trace=tmp_path)(jax.ShapeDtypeStruct((100, 100), "float32"))


def test_the_file_itself_can_be_given(logdir):
    (file,) = logdir.rglob("*.xplane.pb")
    assert jpviz.profile(light, trace=str(file))(SHAPE)._graph.profile.profiled_runs == 1


def named(name, function):
    function.__name__ = function.__qualname__ = name
    return function


@pytest.mark.parametrize(
    ("function", "shape", "reason"),
    [
        (light, (64, 64), r"its jit_light takes a f32\[192,192\], and this call does not"),
        (named("light", lambda x: jnp.tanh(x @ x)[:3]), SQUARE.shape, r"returns no f32\[3,192\]"),
        (named("light", lambda x: x @ x), SQUARE.shape, "has a tanh, and this function does not"),
        (named("light", lambda x: jnp.sin(light(x))), SQUARE.shape, "has no sin"),
        (named("model", lambda x: heavy(light(x), 7)), SQUARE.shape, "a loop of 30 trips"),
        (named("wrapper", lambda x: heavy(light(x), 7)), SQUARE.shape, "it ran jit_model"),
        (named("shifted", lambda x: light(x) - x), SQUARE.shape, "it ran jit_model, jit_light"),
    ],
)
def test_a_trace_of_another_program_is_refused(logdir, function, shape, reason):
    with pytest.raises(ValueError, match=f"is a trace of another program than .*{reason}"):
        jpviz.profile(function, trace=logdir)(jax.ShapeDtypeStruct(shape, "float32"))


def test_a_trace_without_its_program_is_matched_by_compiling(tmp_path):
    jitted = jax.jit(model)
    record(tmp_path, lambda: jitted(SQUARE), holds_programs=False)
    assert "heavy" in seconds_by(jpviz.profile(model, trace=tmp_path)(SHAPE), "function")
    with pytest.raises(ValueError, match="another program than model, or of another compiler"):
        jpviz.profile(named("model", lambda x: x + 1), trace=tmp_path)(SHAPE)


@pytest.mark.once
def test_a_function_is_found_after_it_has_moved(tmp_path):
    source = """
def step(x):
    small = x[:2] @ x
    large = jnp.sin(x) @ x
    return small, large
"""

    def defined(text, file):
        namespace = {"jnp": jnp}
        exec(compile(text, file, "exec"), namespace)
        return namespace["step"]

    jitted = jax.jit(defined(source, "on_the_cluster.py"))
    record(tmp_path, lambda: jitted(SQUARE))
    program = jpviz.profile(defined("\n" + source, "laptop.py"), trace=tmp_path)(SHAPE)
    assert list(seconds_by(program, "line")) == ["laptop.py:5", "laptop.py:4"]


def test_what_is_no_trace_is_named(tmp_path, logdir):
    with pytest.raises(TypeError, match="trace must be the path"):
        jpviz.profile(model, trace=True)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        jpviz.profile(model, trace=tmp_path / "absent")(SHAPE)
    with pytest.raises(FileNotFoundError, match=r"holds no \.xplane\.pb"):
        jpviz.profile(model, trace=tmp_path)(SHAPE)
    (whole,) = logdir.rglob("*.xplane.pb")
    (tmp_path / "cut.xplane.pb").write_bytes(whole.read_bytes()[:1001])
    with pytest.raises(ValueError, match=r"cut\.xplane\.pb (is damaged|without)"):
        jpviz.profile(model, trace=tmp_path)(SHAPE)
    with pytest.raises(ValueError, match="has no kernels"):
        jpviz.profile(model, trace=record(tmp_path / "idle"))(SHAPE)


@pytest.mark.once
def test_without_tags_the_work_goes_where_tags_put_it():
    @jax.checkpoint
    def block(x, w):
        gate = jax.nn.sigmoid(x @ w)
        return jnp.where(gate > 0.5, x, gate)

    def loss(weights, x):
        for w in weights[:3]:
            x = jax.nn.softmax(x @ w)
        x = block(x, weights[3])
        return jax.lax.scan(lambda h, _: (jnp.tanh(h @ weights[4]), None), x, length=3)[0].var()

    step, args = jax.jit(jax.grad(loss)), ([SQUARE] * 5, SQUARE[:64])
    executable = compile_tagged(tracing.trace(step, args, {}))
    graph, index = executable.graph, index_of(executable.graph)
    text = step.lower(*args).compile().as_text()
    matched = parse(text)
    matching.match(graph, matched, Signatures(graph, matched, text))

    def where(path):
        return path and (source_of(graph, path), index.phase(path))

    tagged = tagged_module(graph, executable.text())
    pairs = [(a, b) for a, b in zip(tagged.instructions(), matched.instructions()) if a.path]
    agreeing = sum(work(a) for a, b in pairs if where(a.path) == where(b.path))
    assert agreeing > 0.95 * sum(work(a) for a, _ in pairs)
    products = [(origins(graph, a), origins(graph, b)) for a, b in pairs if is_product(a)]
    assert len(products) > 10 and all(ours == theirs for ours, theirs in products)


# Accelerators


def text_of(content):
    return '"' + "".join(f"\\{byte:03o}" for byte in content) + '"'


def plane(name, lines, stats=()):
    """In the text format of xplane.proto. An event is (name, start in µs, length, stats)."""
    events, keys = {}, {}

    def stat(key, value):
        kind, number = "int64" if isinstance(value, int) else "str", len(keys) + 1
        return f"stats {{ metadata_id: {keys.setdefault(key, number)} {kind}_value: {value!r} }}"

    def event(name, start, length, stats):
        number = events.setdefault(name, len(events) + 1)
        times = f"offset_ps: {start * 10**6} duration_ps: {length * 10**6}"
        listed = " ".join(map(stat, stats, stats.values()))
        return f"events {{ metadata_id: {number} {times} {listed} }}"

    parts = [stat(*pair) for pair in stats]
    for number, (title, found) in enumerate(lines.items()):
        parts.append(
            f"lines {{ id: {number} name: {title!r} {' '.join(event(*e) for e in found)} }}"
        )
    for kind, numbers in (("event", events), ("stat", keys)):
        parts += [
            f"{kind}_metadata {{ key: {n} value {{ id: {n} name: {text!r} }} }}"
            for text, n in numbers.items()
        ]
    return f"planes {{ name: {name!r} {' '.join(parts)} }}"


def write_trace(folder, program, hlo, planes):
    module = xla_client.hlo.hlo_module_from_text(hlo).as_serialized_hlo_module_proto()
    length = bytes([len(module) & 127 | 128, len(module) >> 7 & 127 | 128, len(module) >> 14])
    stat = f"stats {{ metadata_id: 1 bytes_value: {text_of(bytes([10]) + length + module)} }}"
    metadata = f"event_metadata {{ key: 9 value {{ id: 9 name: {program!r} {stat} }} }}"
    space = " ".join([f"planes {{ name: '/host:metadata' {metadata} }}", *planes])
    content = jax.profiler.ProfileData.text_proto_to_serialized_xspace(space)
    (folder / "host.xplane.pb").write_bytes(content)


def gpu_trace(folder, name, launches, devices=1):
    """Two calls, each of which launches these instructions for 10 µs, one after another."""
    hlo = recorded(name)
    stats = {"hlo_module": parse(hlo).name, "program_id": 9}
    events = [
        ("kernel", 1000 * call + 10 * at, 10, {"hlo_op": instruction, **stats})
        for call in range(2)
        for at, instruction in enumerate(launches)
    ]
    kind = [("gpu_device_name", "NVIDIA H100 80GB HBM3")]
    planes = [
        plane(f"/device:GPU:{n}", {"Stream #7(Compute)": events}, kind) for n in range(devices)
    ]
    write_trace(folder, f"{stats['hlo_module']}(9)", hlo, planes)


def launched(name, pattern):
    names = (
        one.name for one in parse(recorded(name)).instructions() if not one.computation.is_fused
    )
    return [found for found in names if re.fullmatch(pattern, found)]


@pytest.mark.once
def test_a_scan_on_a_gpu(tmp_path):
    products = launched("scanned_gradient", r"gemm_fusion_dot.*")
    gpu_trace(tmp_path, "scanned_gradient", products * 6)
    function, shapes = programs.scanned_gradient(jax.devices())
    program = jpviz.profile(function, trace=tmp_path)(*shapes)
    assert seconds_by(program, "primitive") == pytest.approx({"dot_general": 180e-6})
    profile = program._graph.profile
    assert (profile.profiled_runs, profile.run_seconds) == (2, pytest.approx(180e-6))
    assert "of the peak of" in time_of(program).summary


@pytest.mark.once
def test_a_weight_s_gradient_and_its_all_reduce_are_charged_to_the_product(tmp_path):
    kernels = launched("data_parallel_cublas", r"custom-call.*|all-reduce-start")
    gpu_trace(tmp_path, "data_parallel_cublas", kernels, devices=4)
    function, shapes = programs.data_parallel(jax.devices())
    program = jpviz.profile(function, trace=tmp_path)(*shapes)
    assert seconds_by(program, "primitive") == pytest.approx({"dot_general": 60e-6})
    assert list(seconds_by(program, "line").values()) == pytest.approx([35e-6, 25e-6])
    assert program._graph.profile.devices == 4


TPU_PROGRAM = """HloModule jit_light, is_scheduled=true

%fused (p: f32[192,192]) -> f32[192,192] {
  %p = f32[192,192]{1,0:T(8,128)S(1)} parameter(0)
  ROOT %product = f32[192,192]{1,0:T(8,128)} convolution(%p, %p), dim_labels=bf_io->bf, metadata={op_name="jit(light)/dot_general"}
}

ENTRY %main (x: f32[192,192]) -> f32[192,192] {
  %x = f32[192,192]{1,0:T(8,128)} parameter(0)
  %copy-start = (f32[192,192]{1,0:T(8,128)S(1)}, f32[192,192]{1,0:T(8,128)}, u32[]{:S(2)}) copy-start(%x)
  %copy-done = f32[192,192]{1,0:T(8,128)S(1)} copy-done(%copy-start)
  %fusion.1 = f32[192,192]{1,0:T(8,128)} fusion(%copy-done), kind=kOutput, calls=%fused
  ROOT %tanh.2 = f32[192,192]{1,0:T(8,128)} tanh(%fusion.1), metadata={op_name="jit(light)/tanh"}
}
"""  # noqa: E501


@pytest.mark.once
def test_a_tpu_s_kernels_are_known_by_their_text_and_by_the_call_round_them(tmp_path):
    def kernel(name, start, length):
        return f"%{name} = f32[192,192]{{1,0:T(8,128)}} opcode(f32[192,192] %x)", start, length, {}

    lines = {
        "XLA Modules": [("jit_light(9)", 0, 100, {}), ("jit_other(4)", 100, 500, {})],
        "XLA Ops": [
            kernel("copy-start", 0, 1),
            kernel("copy-done", 1, 9),
            kernel("fusion.1", 10, 60),
            kernel("tanh.2", 70, 30),
            kernel("fusion.1", 100, 500),
        ],
        "Async XLA Ops": [("%copy-start = f32[] copy-start()", 0, 10, {"hlo_op": "copy-done"})],
    }
    kind = [("device_type_string", "TPU v6 Lite")]
    planes = [plane(f"/device:TPU:{n}", lines, kind) for n in range(2)]
    write_trace(tmp_path, "jit_light(9)", TPU_PROGRAM, planes)
    program = jpviz.profile(light, trace=tmp_path)(SHAPE)
    assert seconds_by(program, "primitive") == pytest.approx({"dot_general": 70e-6, "tanh": 30e-6})
    assert program._graph.device.name.endswith("v6e")
