"""Drawing beside `jax.make_jaxpr`, which any tool has to pay for."""

import statistics

from benchmarks.harness import ROOT, Result, in_fresh_process, in_step, medians

ROUNDS = 9
TRAIN_STEP = "fn, args = models.linen_train_step({layers})"
DOUBLING = """
fn = jax.jit(lambda x: jax.numpy.sin(x))
for _ in range(20):
    fn = jax.jit(lambda x, inner=fn: inner(inner(x)))
args = (jax.numpy.ones(3),)
"""


def timed(statement: str, imports: str = "", program: str = TRAIN_STEP.format(layers=12)) -> str:
    """Code that prints the time and the growth of peak memory of one cold call.

    The tool and JAX have each been used once before, on another function, so that imports are not
    in the figure.
    """
    body = statement.replace("\n", "\n    ")
    return f"""
import gc, json, resource, sys, time
sys.path.append({str(ROOT / "tests" / "programs")!r})
import jax, models
spent = dict(walk=0.0)
{imports}
def measured(fn, args):
    {body}
measured(jax.jit(lambda x: jax.numpy.cos(x) + 1), (jax.numpy.ones(2),))
{program}
gc.collect()
open("/proc/self/clear_refs", "w").write("5")
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
cpu = lambda: time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
input("ready")
read = lambda: dict(seconds=time.perf_counter(), cpu=cpu(), mebibytes=peak(), **spent)
before = read()
measured(fn, args)
print()
print(json.dumps({{key: figure - before[key] for key, figure in read().items()}}))
"""


_TO_SVG = ("jpviz.draw(fn)(*args).create_svg()", "import jpviz")
_MODEL = (
    "jpviz.trace(fn)(*args)",
    """import jpviz
from jpviz._jax.capture.walk import Walk
def clocked(*given, walk=Walk.graph):
    start = time.process_time()
    graph = walk(*given)
    spent["walk"] += time.process_time() - start
    return graph
Walk.graph = clocked""",
)
_FLOOR = ("jax.make_jaxpr(fn)(*args)", "")
_DRAW = timed(*_TO_SVG)


def seconds_to_svg() -> float:
    return statistics.median(in_fresh_process(_DRAW)["seconds"] for _ in range(3))


def _mean(runs: list[dict[str, float]]) -> dict[str, float]:
    return {key: statistics.mean(run[key] for run in runs) for key in runs[0]}


def _side_by_side(codes: dict[str, str], rounds: int) -> dict[str, dict[str, float]]:
    runs = [in_step(codes) for _ in range(rounds)]
    return {name: _mean([run[name] for run in runs]) for name in codes}


def _at_two_depths() -> tuple[dict[str, float], dict[str, float]]:
    """Too unequal to run in step, so they take turns."""
    shallow, deep = [], []
    for _ in range(3):
        shallow += [in_fresh_process(_DRAW) for _ in range(3)]
        deep.append(in_fresh_process(timed(*_TO_SVG, TRAIN_STEP.format(layers=120))))
    return _mean(shallow), _mean(deep)


def measure() -> list[Result]:
    step = _side_by_side({"floor": timed(*_FLOOR), "model": timed(*_MODEL), "svg": _DRAW}, ROUNDS)
    floor, model, svg = (step[name]["cpu"] for name in ("floor", "model", "svg"))
    shallow, deep = _at_two_depths()
    to_dot = ("jpviz.draw(fn)(*args).to_string()", "import jpviz")
    tools = {"floor": _FLOOR, "model": _MODEL, "dot": to_dot, "svg": _TO_SVG}
    shared = _side_by_side({name: timed(*tool, DOUBLING) for name, tool in tools.items()}, ROUNDS)
    importing = (
        "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
    )
    imports = medians({name: importing.format(name) for name in ("jpviz", "jax")}, ROUNDS)
    doubling = "20 levels of double calls"
    return [
        Result(
            "Train step: jaxpr to model, beside `make_jaxpr`", step["model"]["walk"], floor, 0.3
        ),
        Result("Train step: call to model, beside `make_jaxpr`", model, floor, None),
        Result("Train step: call to SVG, beside `make_jaxpr`", svg, floor, 1.5),
        Result("Call to SVG: 120 layers beside 12", deep["seconds"], shallow["seconds"], 12),
        Result("Memory: 120 layers beside 12", deep["mebibytes"], shallow["mebibytes"], 12, "MiB"),
        *(
            Result(
                f"{doubling}: {what}, beside `make_jaxpr`",
                shared[name]["cpu"],
                shared["floor"]["cpu"],
                target,
            )
            for name, what, target in (
                ("model", "call to model", 2),
                ("dot", "call to DOT", None),
                ("svg", "call to SVG", None),
            )
        ),
        Result("`import jpviz` beside `import jax`", imports["jpviz"], imports["jax"], 0.1),
    ]
