"""`profile` beside compiling the function and running it as often, and how much time it places."""

import statistics

from benchmarks.harness import Result, in_fresh_process

ROUNDS = 3
RUNS = 10
PROGRAMS = {
    "Train step": "from tests.programs import models\nfn, args = models.linen_train_step()",
    "Scan of 2,000 products": """
def fn(x):
    return jax.lax.scan(lambda h, _: (jax.numpy.tanh(h @ x), None), x, length=2000)[0]
args = (jax.numpy.full((128, 128), 0.01),)
""",
}

_PLAIN = f"""
def measured(fn, args):
    compiled = jax.jit(fn).lower(*args).compile()
    for _ in range({RUNS} + 1):  # `profile` warms up too.
        jax.block_until_ready(compiled(*args))
"""
_PROFILED = f"""
import jpviz
def measured(fn, args):
    return jpviz.profile(fn, runs={RUNS})(*args)
"""
_CODE = """
import json, time
import jax
{tool}
measured(lambda x: jax.numpy.cos(x) + 1, (jax.numpy.ones(2),))  # Keeps imports out of the figure.
{program}
start = time.perf_counter()
program = measured(fn, args)
figures = dict(seconds=time.perf_counter() - start)
if program is not None:
    from jpviz._ir import path_of
    from jpviz._ir.index import index_of
    profile, index = program._graph.profile, index_of(program._graph)
    outside = profile.unplaced_seconds + sum(
        seconds
        for place, seconds in profile.seconds_by_place().items()
        if all(s.name == program._graph.name for _, s in index.scopes_along(path_of(place)))
    )
    figures.update(kernels=profile.seconds, outside=outside)
print(json.dumps(figures))
"""


def measure() -> list[Result]:
    results = []
    for name, program in PROGRAMS.items():
        codes = [_CODE.format(tool=tool, program=program) for tool in (_PROFILED, _PLAIN)]
        ours, plain = zip(*([in_fresh_process(code) for code in codes] for _ in range(ROUNDS)))
        seconds = (statistics.median(run["seconds"] for run in runs) for runs in (ours, plain))
        results.append(Result(f"{name}: `profile`, beside compiling and running", *seconds, 1.5))
        if name == "Train step":
            worst = max(ours, key=lambda run: run["outside"] / run["kernels"])
            outside, whole = worst["outside"] * 1e3, worst["kernels"] * 1e3
            title = f"{name}: kernel time on no group, beside all of it"
            results.append(Result(title, outside, whole, 0.1, "ms", f"worst of {ROUNDS}"))
    return results
