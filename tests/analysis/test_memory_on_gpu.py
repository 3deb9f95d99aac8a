"""The estimate beside what XLA reserves on an H100, as `benchmarks.memory_table` recorded it."""

import functools
import itertools
import json
from pathlib import Path

import jax
import pytest

import jpviz
from tests.programs.training import VERSIONS

pytestmark = pytest.mark.once

XLA = json.loads(Path(__file__).with_name("h100_bytes.json").read_text())
LIBRARIES = {"haiku": "haiku", "hf": "transformers", "ppo": "gymnax"}


@functools.cache
def estimate(name):
    pytest.importorskip(LIBRARIES.get(name.partition("_")[0], "jax"))
    fn, args = VERSIONS[name](jax.devices())
    totals = jpviz.trace(fn)(*args).totals
    return totals.get("peak_bytes_per_device", totals["peak_bytes"])


@pytest.mark.parametrize("name", VERSIONS)
def test_the_estimate_is_within_a_quarter_of_xlas_figure(name):
    assert estimate(name) == pytest.approx(XLA[name], rel=0.25)


@pytest.mark.parametrize(
    "program",
    sorted({name.split(",")[0] for name in XLA if "," in name}),
)
def test_versions_are_ranked_as_xla_ranks_them(program):
    versions = sorted((name for name in XLA if name.split(",")[0] == program), key=XLA.get)
    assert all(estimate(a) < estimate(b) for a, b in itertools.pairwise(versions))


def test_a_tpu_makes_no_dense_copy_for_a_ragged_product():
    fn, args = VERSIONS["ragged_product"](jax.devices())
    operands_and_result = 4 * (4096 * 256 + 16 * 256 * 1024 + 16 + 4096 * 1024)
    assert jpviz.trace(fn, device="v5e")(*args).peak_bytes == operands_and_result
    assert jpviz.trace(fn, device="h100")(*args).peak_bytes == estimate("ragged_product")
