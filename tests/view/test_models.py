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
        assert len(picture.nodes.keys() - {"legend"}) <= options.get("max_nodes", 150)
    assert program.draw().create_svg().rstrip().endswith(b"</svg>")


def test_the_transformer_reads_like_an_architecture_figure():
    picture = Picture(traced("linen_transformer").draw())
    top = [node.text.split()[0] for node in picture.nodes.values() if len(node.clusters) == 1]
    assert top == ["mask", "Embed_0", "LayerNorm_0", "Dense_0"]
    assert picture.node("Block ×11").text.startswith("Block ×11 Block_1 … Block_11")
    assert picture.node("Block ×11").clusters[-1].startswith("Block ×12")
    assert picture.texts("input") == ["variables 197 arrays · 666k parameters", "ids i32[2,32]"]


def test_an_expanded_block_shows_attention_and_feed_forward_with_their_residual_edges():
    program = traced("linen_transformer")
    picture = assert_exact(program._graph, program.draw(expand="Block_3"))
    block = {
        n.text.split(" f32")[0]: n.id
        for n in picture.nodes.values()
        if "Block_3" in "".join(n.clusters)
    }
    first, second = (id_ for text, id_ in block.items() if "x + " in text)
    feeds = lambda target: {edge.source for edge in picture.edges if edge.target == target}  # noqa: E731
    attention, forward = (
        next(id_ for text, id_ in block.items() if text.startswith(name))
        for name in ("MultiHeadDotProductAttention_0", "FeedForward_0")
    )
    assert attention in feeds(first) and len(feeds(first)) == 2
    assert feeds(second) == {first, forward}


def test_the_train_step_shows_forward_loss_backward_and_optimizer():
    program = traced("linen_train_step")
    picture = Picture(program.draw())
    assert picture.node("Block ×12").clusters == ("loss_fn forward", "Transformer")
    assert picture.node("∂ Block ×12").clusters == ("loss_fn backward", "Transformer")
    assert picture.node("optax.softmax_cross_entropy") and picture.node("optax.apply_updates")
    assert [text.split()[1] for text in picture.texts("output")] == ["params", "opt_state", "f32[]"]
    assert Picture(program.draw(focus="loss_fn backward/Transformer")).node("∂ Block ×12")
    assert any("×197" in text for text in Picture(program.draw(focus="scale_by_adam")).texts())
    assert "optimizer.update" not in " ".join(Picture(program.draw(focus="loss")).texts())


def test_modules_are_named_by_their_attributes():
    picture = Picture(traced("nnx_resnet").draw(expand="blocks[2]"))
    layers = [
        node.text for node in picture.nodes.values() if "blocks[2] " in "".join(node.clusters)
    ]
    assert "conv Conv 2,320 parameters · f32[2,16,16,16]" in layers
    assert Picture(traced("equinox_mlp_grad").draw()).node("layers[4] Linear")


def test_the_users_function_can_be_reached_inside_a_solver():
    program = traced("diffrax_solve")
    assert "calls pendulum" in " ".join(Picture(program.draw(False, depth=0)).texts())
    for options in ({"focus": "pendulum"}, {"expand": "pendulum"}):
        assert Picture(program.draw(**options)).node("-gravity * jnp.sin(angle)")
    assert_exact(program._graph, program.draw(expand="pendulum"))
