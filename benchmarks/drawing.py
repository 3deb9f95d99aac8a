"""Drawing beside `jax.make_jaxpr`, which any tool has to pay for. All times are by the clock."""

import statistics

from benchmarks.harness import ROOT, Result, in_fresh_process, in_turn, medians

ROUNDS = 15
CLOSE_ROUNDS = 45
"""For a ratio that is near its target: the median of 15 moves by 0.05 from run to run."""
TRAIN_STEP = "fn, args = models.linen_train_step({layers})"
DOUBLING = """
fn = jax.jit(lambda x: jax.numpy.sin(x))
for _ in range(20):
    fn = jax.jit(lambda x, inner=fn: inner(inner(x)))
args = (jax.numpy.ones(3),)
"""


def timed(
    statement: str,
    imports: str = "",
    program: str = TRAIN_STEP.format(layers=12),
    warm: bool = True,
) -> str:
    """Code that prints the time and the growth of peak memory of one call, with nothing cached.

    JAX has been used once before, on another function. So has the tool if `warm`; if not, the
    figure includes whatever it imports on its first call.
    """
    body = statement.replace("\n", "\n    ")
    first = "measured" if warm else "(lambda fn, args: jax.make_jaxpr(fn)(*args))"
    return f"""
import gc, json, sys, time
sys.path.append({str(ROOT / "tests" / "programs")!r})
import jax, models
spent = dict(walk=0.0)
{imports}
def measured(fn, args):
    {body}
{first}(jax.jit(lambda x: jax.numpy.cos(x) + 1), (jax.numpy.ones(2),))
{program}
gc.collect()
open("/proc/self/clear_refs", "w").write("5")
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
read = lambda: dict(seconds=time.perf_counter(), mebibytes=peak(), **spent)
before = read()
measured(fn, args)
print()
print(json.dumps({{key: figure - before[key] for key, figure in read().items()}}))
"""


_FLOOR = ("jax.make_jaxpr(fn)(*args)", "")
_TO_DOT = ("jpviz.draw(fn)(*args).to_string()", "import jpviz")
_TO_SVG = ("jpviz.draw(fn)(*args).create_svg()", "import jpviz")
_TO_MODEL = (
    "jpviz.trace(fn)(*args)",
    """import jpviz
from jpviz._jax.capture.walk import Walk
def clocked(*given, walk=Walk.graph):
    start = time.perf_counter()
    graph = walk(*given)
    spent["walk"] += time.perf_counter() - start
    return graph
Walk.graph = clocked""",
)
_IMPORTING = (
    "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
)


def seconds_to_svg() -> float:
    return statistics.median(in_fresh_process(timed(*_TO_SVG))["seconds"] for _ in range(3))


def _median_figures(codes: dict[str, str], rounds: int) -> dict[str, dict[str, float]]:
    return {
        name: {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        for name, runs in in_turn(codes, rounds).items()
    }


def _train_step() -> list[Result]:
    tools = {"floor": _FLOOR, "svg": _TO_SVG}
    pair = _median_figures({name: timed(*tool) for name, tool in tools.items()}, CLOSE_ROUNDS)
    codes = {"floor": timed(*_FLOOR), "model": timed(*_TO_MODEL)}
    step = _median_figures({**codes, "first": timed(*_TO_SVG, warm=False)}, ROUNDS)
    program = TRAIN_STEP.format(layers=120)
    deep = _median_figures({n: timed(*tool, program) for n, tool in tools.items()}, ROUNDS)
    floor, svg, deep_svg = step["floor"]["seconds"], pair["svg"], deep["svg"]
    beside = "Train step: {}, beside `make_jaxpr`".format
    return [
        Result(beside("jaxpr to model"), step["model"]["walk"], floor, 0.3),
        Result(beside("call to model"), step["model"]["seconds"], floor, None),
        Result(beside("call to SVG, 12 layers"), svg["seconds"], pair["floor"]["seconds"], 1.3),
        Result(
            beside("call to SVG, 120 layers"), deep_svg["seconds"], deep["floor"]["seconds"], 1.3
        ),
        Result(
            beside("the first call to SVG, with imports"), step["first"]["seconds"], floor, None
        ),
        Result("Call to SVG: 120 layers beside 12", deep_svg["seconds"], svg["seconds"], 12),
        Result("Memory: 120 layers beside 12", deep_svg["mebibytes"], svg["mebibytes"], 12, "MiB"),
    ]


def _million_operations() -> list[Result]:
    tools = {"floor": _FLOOR, "the model": _TO_MODEL, "DOT": _TO_DOT, "SVG": _TO_SVG}
    shared = _median_figures({name: timed(*tool, DOUBLING) for name, tool in tools.items()}, ROUNDS)
    return [
        Result(
            f"20 levels of double calls: call to {name}, beside `make_jaxpr`",
            shared[name]["seconds"],
            shared["floor"]["seconds"],
            target,
        )
        for name, target in (("the model", 1.5), ("DOT", 2), ("SVG", None))
    ]


def measure() -> list[Result]:
    imports = medians({name: _IMPORTING.format(name) for name in ("jpviz", "jax")}, ROUNDS)
    return [
        *_train_step(),
        *_million_operations(),
        Result("`import jpviz` beside `import jax`", imports["jpviz"], imports["jax"], 0.1),
    ]
