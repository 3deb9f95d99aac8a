"""Programs of the size that users bring."""

import functools

import pytest

import jpviz
from tests.pictures import Picture, assert_exact
from tests.programs import models


@functools.cache
def traced(name):
    fn, args = models.CASES[name]()
    return jpviz.trace(fn)(*args)


def titles(picture):
    return [text.split()[0] for text in picture.texts("folded")]


@pytest.mark.parametrize("name", models.CASES)
def test_every_folding_is_exact_and_within_its_budget(name):
    program = traced(name)
    assert len(assert_exact(program._graph, program.draw()).nodes) <= 60
    for options in (
        {"collapse_primitives": False},
        {"groups": False},
        {"depth": 3},
        {"max_nodes": 12},
        {"color_by": "flops"},
    ):
        picture = assert_exact(program._graph, program.draw(**options))
        assert len(picture.nodes) <= options.get("max_nodes", 150)
    assert program.draw().create_svg().rstrip().endswith(b"</svg>")


def test_the_transformer_reads_like_an_architecture_figure():
    picture = Picture(traced("linen_transformer").draw())
    assert titles(picture) == ["nn.make_causal_mask", "Embed_0", "Block", "LayerNorm_0", "Dense_0"]
    assert picture.node("Block").text.startswith("Block ×12 Block_0 … Block_11")
    assert picture.texts("input") == ["variables 197 arrays · 2.5 MiB", "ids i32[2,32]"]


def test_an_expanded_block_shows_attention_and_feed_forward_with_their_residual_edges():
    program = traced("linen_transformer")
    picture = assert_exact(program._graph, program.draw(expand="Block_3"))
    first, second = (node.id for node in picture.nodes.values() if node.text == "+")
    feeds = lambda target: {edge.source for edge in picture.edges if edge.target == target}  # noqa: E731
    assert feeds(first) == {
        picture.node("Block ×3").id,
        picture.node("MultiHeadDotProductAttention_0").id,
    }
    assert feeds(second) == {first, picture.node("FeedForward_0").id}


def test_the_train_step_shows_forward_loss_backward_and_optimizer():
    program = traced("linen_train_step")
    picture = Picture(program.draw())
    assert picture.clusters == ["loss_fn forward", "Transformer"]
    assert set(titles(picture)) >= {
        "optax.softmax_cross_entropy_with_integer_labels",
        "mean",
        "loss_fn",
        "optimizer.update",
        "optax.apply_updates",
    }
    assert picture.node("Block ×12") and picture.node("loss_fn backward")
    assert "grads 197 arrays · 2.5 MiB" in [edge.text for edge in picture.edges]
    assert Picture(program.draw(focus="loss_fn backward/Transformer")).node(
        "Block ×12 Block_11 … Block_0"
    )
    assert any("×197" in text for text in Picture(program.draw(focus="scale_by_adam")).texts())
    assert "optimizer.update" not in titles(Picture(program.draw(focus="loss")))


def test_modules_are_named_by_their_attributes():
    assert (
        "blocks[2].conv: Conv 3 ops"
        in Picture(traced("nnx_resnet").draw(expand="blocks[2]")).texts()
    )
    assert Picture(traced("equinox_mlp_grad").draw()).node("model.layers[3]: Linear")


def test_the_users_function_can_be_reached_inside_a_solver():
    program = traced("diffrax_solve")
    assert Picture(program.draw()).node("diffrax.diffeqsolve").text.endswith("calls pendulum")
    assert "sin" in Picture(program.draw(focus="pendulum")).texts("op")
    assert "sin" in assert_exact(program._graph, program.draw(expand="pendulum")).texts("op")
