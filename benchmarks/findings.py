"""Every picture looks for findings, so the search must be cheap, and linear in the program."""

from benchmarks.drawing import DOUBLING, TRAIN_STEP
from benchmarks.harness import Result, in_fresh_process

_CODE = """
import json, statistics, time, timeit
import jax, jpviz
from tests.programs import models
jax.make_jaxpr(jax.jit(lambda x: jax.numpy.cos(x) + 1))(1.0)
{program}
start = time.perf_counter()
jax.make_jaxpr(fn)(*args)
tracing = time.perf_counter() - start
graph = jpviz.trace(fn)(*args)._graph
def search():  # Of a copy, for which nothing is cached.
    return jpviz.Program(graph._replace()).findings
searches = timeit.repeat(search, number=1, repeat=5)
print(json.dumps([statistics.median(searches), tracing]))
"""
_CHAIN = """
def fn(x, gain):
    for _ in range({length} // 2):
        x = jax.lax.sin(x * gain)
    return x @ x
args = (jax.numpy.ones((16, 16), "bfloat16"), jax.numpy.ones(()))
"""
"""Its types are mixed, so that no search can leave early."""


def _seconds(program: str) -> list[float]:
    """Seconds of the search, and of `make_jaxpr`."""
    return in_fresh_process(_CODE.format(program=program))


def measure() -> list[Result]:
    long, short = (_seconds(_CHAIN.format(length=length))[0] for length in (50_000, 5_000))
    step = _seconds(TRAIN_STEP.format(layers=12))
    return [
        Result("Train step: findings, beside `make_jaxpr`", *step, 0.02),
        Result("Findings: a chain of 50,000 operations beside one of 5,000", long, short, 15),
        Result(
            "20 levels of double calls: findings, beside `make_jaxpr`", *_seconds(DOUBLING), 0.1
        ),
    ]
