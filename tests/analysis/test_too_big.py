import jax
import pytest

import jpviz
from jpviz._format import size
from tests.analysis.shapes import f32
from tests.programs import training

pytestmark = pytest.mark.once


def too_big(fn, args, gibibytes):
    device = {"memory_bytes": int(gibibytes * 2**30), "bytes_per_second": 1, "flops_per_second": 1}
    program = jpviz.trace(fn, device=device)(*args)
    return program, [finding for finding in program.findings if finding.kind == "too_big"]


def test_a_program_that_fits_has_no_finding():
    assert too_big(*training.mlp(jax.devices(), remat=True), 2)[1] == []


@pytest.mark.parametrize(("device", "is_warned"), [("h100", True), ("h200", False), ("v5p", False)])
def test_the_summary_says_how_well_it_fits(device, is_warned):
    program = jpviz.trace(jax.numpy.sin, device=device)(f32(37, 2**28))
    summary = program._facts.answer.summary
    assert "needs about 74.0 GiB of " in summary and not program.findings
    assert ("75% that JAX takes by default" in summary) == is_warned


@pytest.mark.parametrize(("build", "function"), [(training.mlp, "layer"), (training.gpt, "block")])
def test_activations_call_for_a_checkpoint_round_each_layer(build, function):
    program, (finding,) = too_big(*build(jax.devices()), 3)
    assert f"{size(program.peak_bytes - 3 * 2**30)} more than the 3.0 GiB" in finding.message
    assert "activations" in finding.message
    assert finding.remedy.startswith(f"What would help most: put jax.checkpoint round {function} ")
    checkpointed, (finding,) = too_big(*build(jax.devices(), remat=True), 1)
    assert checkpointed.peak_bytes < 3 * 2**30
    assert "checkpoint" not in finding.remedy


def test_layers_that_are_no_function_are_named_by_their_line():
    def loss(weights, x):
        for w in weights:
            x = jax.nn.gelu(x @ w)
        return x.mean()

    _, (finding,) = too_big(jax.grad(loss), ([f32(1024, 1024)] * 12, f32(65536, 1024)), 2)
    assert f"the work at test_too_big.py:{loss.__code__.co_firstlineno + 2} " in finding.remedy


def test_the_saving_of_a_donation_is_what_donating_gives():
    (plain, (finding,)), (donated, _) = (
        too_big(*training.adam_update(jax.devices(), donate), 0.3) for donate in (False, True)
    )
    saved = size(plain.peak_bytes - donated.peak_bytes)
    assert f"donate params and state (saves {saved})" in finding.remedy


def test_only_replicated_arguments_are_to_be_sharded():
    replicated, sharded = (
        too_big(*training.mlp(jax.devices(), remat=True, layout=layout), 0.1)[1][0].remedy
        for layout in ("data", "full")
    )
    assert "shard opt_state and params" in replicated
    assert "shard" not in sharded


def test_one_huge_array_is_named():
    def attend(q):
        scores = q @ q.T
        return scores @ q

    (finding,) = jpviz.trace(attend, device="h100")(f32(200_000, 64)).findings
    assert "make scores f32[200000,200000] in pieces" in finding.remedy
