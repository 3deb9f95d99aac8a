"""A watch adds at most 2% to a loop of cached calls, and 30% to tracing."""

from benchmarks.harness import Result, in_fresh_process

_CODE = """
import contextlib, json, statistics, time
import jax, jax.numpy as jnp
import jpviz
from tests.diff.transformer import train_step

def small():
    return jax.jit(lambda x: jnp.tanh(x @ x).sum())

x = jnp.ones((8, 8))
cached, (step, args) = small(), train_step(2)

def calls():
    for _ in range(2000):
        result = cached(x)
    result.block_until_ready()

def small_traces():
    for _ in range(20):
        small().trace(x)

def large_trace():
    jax.jit(lambda *args: step.__wrapped__(*args)).trace(*args)

def first_call():
    small()(x).block_until_ready()

def seconds(context):
    with context:
        start = time.perf_counter()
        {work}()
        return time.perf_counter() - start

figures = {{jpviz.watch: [], contextlib.nullcontext: []}}
for turn in range({pairs} + 1):
    for context in list(figures)[:: -1 if turn % 2 else 1]:
        figures[context].append(seconds(context()))
print(json.dumps([statistics.median(times[1:]) for times in figures.values()]))
"""
_ROWS = (
    ("2,000 cached calls", "calls", 400, 1.02),
    ("tracing a three-operation function 20 times", "small_traces", 100, 1.3),
    ("tracing a two-layer train step", "large_trace", 16, 1.3),
    ("a first call, which traces and compiles", "first_call", 40, 1.3),
)


def measure() -> list[Result]:
    return [
        Result(
            f"{name}, watched against unwatched",
            *in_fresh_process(_CODE.format(work=work, pairs=pairs)),
            target=target,
        )
        for name, work, pairs, target in _ROWS
    ]
