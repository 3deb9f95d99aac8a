"""Runs of real models: right results, no false alarm, and a readable answer."""

import jax
import numpy as np
import pytest

import jpviz
from tests.pictures import Picture
from tests.programs import models
from tests.values.helpers import fault, faults, marked, run_and_compare

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    "build",
    [
        lambda: models.linen_transformer(1),
        lambda: models.equinox_mlp_grad(1),
        models.diffrax_solve,
    ],
    ids=["linen_transformer", "equinox_mlp_grad", "diffrax_solve"],
)
def test_a_healthy_model_gives_its_results_and_no_finding(build):
    fn, args = build()
    assert not faults(run_and_compare(fn, *args, rtol=1e-3))


def test_an_nnx_module_is_left_unchanged():
    from flax import nnx

    def state():
        return jax.tree.leaves(nnx.state(model))

    def plain_call(images):
        assert all(old is new for old, new in zip(before, state(), strict=True))
        return model(images)

    model, args = models.nnx_resnet(1)
    before = state()
    assert not faults(run_and_compare(model, *args, oracle=plain_call))
    assert any(old is not new for old, new in zip(before, state()))


def test_the_picture_of_a_large_model_opens_down_to_the_cause():
    fn, (params, ids) = models.linen_transformer(3)
    dense = params["params"]["Block_1"]["FeedForward_0"]["Dense_1"]
    dense["bias"] = np.full_like(dense["bias"], 1e20)
    program = jpviz.run(fn)(params, ids)
    assert "Block_2/LayerNorm_0" in fault(program).message and "out0" in marked(program, "path")
    picture = Picture(program.draw())
    (cause,) = [node for node in picture.nodes.values() if "first Inf:" in node.text]
    assert cause.text.startswith("LayerNorm_0") and cause.clusters[-1].startswith("Block_2")
    assert len(picture.nodes) <= 40
