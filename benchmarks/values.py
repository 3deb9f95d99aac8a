"""A run takes at most three times a first jitted call: of a train step, and of each solver.

Three of the scientific programs need BlackJAX, NumPyro and exponax, and are left out without them.
"""

import importlib.util
import sys

from benchmarks.harness import Result, medians
from tests.programs import science

_TARGET = 3.0
_TRAIN_STEP = """
import json, time
import jax, jpviz
from tests.programs.models import linen_train_step

step, args = linen_train_step()
jax.block_until_ready(args)
start = time.perf_counter()
{call}
print(json.dumps(time.perf_counter() - start))
"""
_SCIENCE = """
import json, time
import equinox as eqx
import jax, jpviz
from tests.programs.science import CASES

def run(f, *args):
    return jpviz.run(f)(*args).findings

def jit(f, *args):
    is_module = any(isinstance(arg, eqx.Module) for arg in args)
    return jax.block_until_ready((eqx.filter_jit if is_module else jax.jit)(f)(*args))

f, args = CASES["{case}"]()
jax.block_until_ready(args)
for call in (run, jit):  # Importing jpviz and starting XLA take longer than the smallest cases.
    call(lambda x: -x, 1)
start = time.perf_counter()
{call}(f, *args)
print(json.dumps(time.perf_counter() - start))
"""
_LIBRARIES = {
    "hamiltonian_chain": "blackjax",
    "regression_density": "numpyro",
    "spectral_rollout": "exponax",
}


def _result(subject: str, codes: dict[str, str]) -> Result:
    seconds = medians(codes, rounds=3)
    name = f"run of {subject}, against a first jitted call"
    return Result(name, seconds["run"], seconds["jit"], target=_TARGET)


def measure() -> list[Result]:
    calls = {"run": "jpviz.run(step)(*args)", "jit": "jax.block_until_ready(step(*args))"}
    results = [_result("the train step", {n: _TRAIN_STEP.format(call=c) for n, c in calls.items()})]
    for case in science.CASES:
        if case in _LIBRARIES and importlib.util.find_spec(_LIBRARIES[case]) is None:
            print(f"{case} is left out: it needs {_LIBRARIES[case]}", file=sys.stderr)
            continue
        results.append(_result(case, {n: _SCIENCE.format(case=case, call=n) for n in calls}))
    return results
