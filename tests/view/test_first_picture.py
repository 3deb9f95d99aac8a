"""With no option set, other people's programs are legible, exact, and show their authors' words.

Cases that need a large library are skipped here; `tests/run-real` runs them.
"""

import functools
import re
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import pytest

import jpviz
from tests import legibility
from tests.pictures import Picture, assert_exact, unquoted
from tests.programs import everyday, learning, models, science
from tests.programs.custom_rules import scale

pytestmark = pytest.mark.once
CASES = {**models.CASES, **science.CASES, **learning.CASES, **everyday.CASES}
EXPECTED = {**science.EXPECTED, **learning.EXPECTED, **everyday.EXPECTED}
SVG = "{http://www.w3.org/2000/svg}"


@functools.cache
def traced(name):
    try:
        fn, args = CASES[name]()
    except ModuleNotFoundError as error:
        pytest.skip(f"needs {error.name}")
    return jpviz.trace(fn)(*args)


def centres(graph):
    """The middle of each node's outline, by id."""
    groups = ElementTree.fromstring(graph.create_svg()).iter(f"{SVG}g")
    found = {}
    for group in groups:
        if "node" in group.get("class", "") and (path := group.find(f".//{SVG}path")) is not None:
            numbers = [float(number) for number in re.findall(r"-?[\d.]+", path.get("d"))]
            found[group.get("id")] = [(min(v) + max(v)) / 2 for v in (numbers[::2], numbers[1::2])]
    return found


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", CASES)
def test_it_is_legible_and_exact_and_shows_the_authors_words(name):
    program = traced(name)
    graph = program.draw()
    assert_exact(program._graph, graph)
    svg = graph.create_svg()
    assert legibility.measure_svg(svg).faults() == []
    shown = " ".join(legibility.words(svg))
    assert [word for word in EXPECTED.get(name, ()) if word not in shown] == []


def test_the_measure_finds_the_faults_of_a_tangle():
    graph = traced("kalman_filter").draw(False, max_nodes=None)
    assert "more than 60 nodes" in legibility.measure(graph).faults()


def network(w, b, v, x):
    h = jnp.tanh(x @ w + b)
    scores = jax.nn.relu(h @ v) * 2
    return jnp.mean(scores**2)


ARGS = jnp.ones((8, 128)), jnp.ones(128), jnp.ones((128, 4)), jnp.ones((32, 8))


def test_a_node_is_a_statement_and_opens_to_its_primitives():
    program = jpviz.trace(network)(*ARGS)
    assert Picture(program.draw()).texts("folded") == [
        "h = jnp.tanh(x @ w + b) f32[32,128]",
        "scores = jax.nn.relu(h @ v) * 2 f32[32,4]",
        "jnp.mean(scores**2) f32[]",
    ]
    line = f"test_first_picture.py:{network.__code__.co_firstlineno + 1}"
    for asked in ("h", line):
        picture = assert_exact(program._graph, program.draw(expand=asked))
        primitives = [node.classes[1] for node in picture.nodes.values() if node.kind == "op"]
        assert primitives == ["dot_general", "broadcast_in_dim", "add", "tanh"]


def test_a_handful_of_operations_shows_each_but_not_the_broadcast_that_jax_added():
    program = jpviz.trace(lambda w, b, x: jnp.tanh(x @ w + b))(*ARGS[:2], ARGS[3])
    picture = assert_exact(program._graph, program.draw())
    primitives = [node.classes[1] for node in picture.nodes.values() if node.kind == "op"]
    assert primitives == ["dot_general", "add", "tanh"]


def test_a_library_is_one_frame_round_its_loop_and_the_users_function():
    picture = Picture(traced("pendulum_solve").draw())
    frames = picture.node("acceleration =").clusters
    assert [title.split()[0] for title in frames] == ["diffrax.diffeqsolve", "while", "pendulum"]
    assert len([node for node in picture.nodes.values() if node.classes[-1] == "part"]) == 4


def test_a_loop_has_ports_for_its_carry_and_no_back_edge_in_sight():
    graph = traced("lstm").draw()
    assert Picture(graph).links("carry") == {("next h ↻", "↻ h"), ("next c ↻", "↻ c")}
    assert b"edge carry" not in graph.create_svg()


def test_each_module_lies_level_with_its_derivative():
    graph = traced("linen_train_step").draw()
    picture, at = Picture(graph), centres(graph)
    rows = []
    for name in ("Embed_0", "Block ×12", "LayerNorm_0", "Dense_0"):
        forward, backward = picture.node(name).id, picture.node(f"∂ {name}").id
        (arrow,) = [a for a in picture.arrows if (a.source, a.target) == (forward, backward)]
        assert re.fullmatch(r"[\d.]+ \w*B kept", arrow.text)
        assert at[forward][0] < at[backward][0] and abs(at[forward][1] - at[backward][1]) < 10
        rows.append(at[forward][1])
    assert rows == sorted(rows)
    assert at[picture.node("updates, opt_state").id][0] > at[picture.node("∂ Embed_0").id][0]


def test_what_is_kept_is_what_jax_saves_for_the_backward_pass():
    def loss(w, x):
        hidden = jnp.sin(x @ w) + x @ w - 1
        return jnp.sum(jnp.cos(hidden) + hidden)

    w, x = jnp.ones((16, 8)), jnp.ones((4, 16))
    saved = [leaf for leaf in jax.tree.leaves(jax.vjp(lambda w: loss(w, x), w)[1]) if leaf is not x]
    arrows = Picture(jpviz.draw(jax.grad(loss))(w, x)).arrows
    kept = [int(arrow.text.split()[0]) for arrow in arrows if arrow.text.endswith(" B kept")]
    assert sum(kept) == sum(leaf.nbytes for leaf in saved) > 0


def test_a_u_net_is_a_u_with_its_skips_as_edges():
    graph = traced("unet").draw()
    picture, at = Picture(graph), centres(graph)
    assert not [node for node in picture.nodes.values() if node.source]
    skips = [arrow for arrow in picture.arrows if "level" in arrow.classes]
    assert [picture.nodes[a.source].text.split()[0] for a in skips][::-1] == [
        f"down{level}" for level in range(4)
    ]
    assert all(abs(at[arrow.source][1] - at[arrow.target][1]) < 10 for arrow in skips)
    assert max(at, key=lambda id_: at[id_][1]) == picture.node("bottleneck").id


def test_an_overlay_opens_to_the_hot_statement():
    def rarely(x):
        return jnp.sin(x) + jnp.cos(x) * jnp.exp(x) - jnp.tanh(x)

    def project(x):
        scaled = x * 2 + 1
        gram = scaled @ scaled.T
        return gram.sum()

    def f(x):
        return project(rarely(x)) + 1

    picture = Picture(jpviz.draw(f, color_by="flops")(jnp.ones((256, 256))))
    assert re.search(r"\b9\d%", picture.node("gram = scaled @ scaled.T").text)


def test_the_heading_names_transformations_and_parameters():
    heading = unquoted(traced("per_example_gradients").draw().get("label"))
    assert "vmap of grad of loss" in heading
    assert "666k parameters" in traced("linen_train_step").draw().get("label")


@pytest.mark.parametrize("theme", ["light", "dark", "print"])
def test_colours_are_attributes_and_print_is_grey(theme):
    graph = traced("linen_train_step").draw(theme=theme, color_by="flops")
    labels = re.findall(r"label=<(.*?)>[,;\]]", graph.to_string())
    assert len(labels) > 10 and not [label for label in labels if "color" in label.lower()]
    colours = re.findall(r"#([0-9a-f]{2})([0-9a-f]{2})([0-9a-f]{2})\b", graph.to_string())
    assert all(red == green == blue for red, green, blue in colours) == (theme == "print")
    assert (unquoted(graph.get("bgcolor")) == "#ffffff") == (theme != "dark")


def test_direction_and_title():
    graph = traced("linen_train_step").draw(direction="right", title="Figure <1>")
    picture, at = Picture(graph), centres(graph)
    assert at[picture.node("Embed_0").id][0] < at[picture.node("Dense_0").id][0]
    assert "Figure <1>" in legibility.words(graph.create_svg())
    assert legibility.measure(graph).struck == 0
    assert traced("lstm").draw(title="").get("label") is None
    for option in ("theme", "direction"):
        with pytest.raises(ValueError, match=f"{option} must be one of"):
            jpviz.draw(network, **{option: "blue"})


def test_rendering_leaves_the_graph_as_it_was():
    graph = traced("diffrax_solve").draw()
    before = graph.to_string()
    assert graph.create_svg() == graph.create_svg() and graph.to_string() == before


@pytest.mark.parametrize("options", [{"expand": "Tsit5.step"}, {"focus": "Tsit5.step"}])
def test_asking_for_the_inside_of_a_library_gives_a_readable_picture(options):
    graph = traced("pendulum_solve").draw(**options)
    assert max(len(node.clusters) for node in Picture(graph).nodes.values()) <= 6
    assert legibility.measure(graph).smallest_text >= 8


def test_the_stretches_of_a_long_keras_model_say_where_they_are(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    keras = pytest.importorskip("keras")
    x = start = keras.Input((8,))
    for stage in range(40):
        x = keras.layers.Dense(8 + stage, name=f"stage{stage}_dense")(x)
        x = keras.layers.LayerNormalization(name=f"stage{stage}_norm")(x)
        if stage % 3 == 0 or stage % 7 == 0:
            x = keras.layers.ReLU(name=f"stage{stage}_relu")(x)
    folded = Picture(jpviz.draw(keras.Model(start, x))(jnp.ones((2, 8)))).texts("folded")
    assert folded and all("stage" in label for label in folded)


def flat_list_of_layers(name, has_third):
    nn = pytest.importorskip("flax.linen")

    class Flat(nn.Module):
        @nn.compact
        def __call__(self, x):
            for at in range(20):
                x = nn.Dense(8 + at, name=name(at, "dense"))(x)
                x = nn.LayerNorm(name=name(at, "norm"))(x)
                x = nn.PReLU(name=name(at, "relu"))(x) if has_third(at) else x
            return x

    x = jnp.ones((2, 8))
    variables = jax.eval_shape(Flat().init, jax.random.key(0), x)
    return Picture(jpviz.draw(Flat().apply)(variables, x)).texts("folded")


def test_a_short_stage_is_a_section_like_its_neighbours():
    folded = flat_list_of_layers("stage{}_{}".format, lambda at: at % 3 == 0 or at % 7 == 0)
    assert all("stage" in label for label in folded)
    assert any("… stage19, steps differ" in label for label in folded)


def test_a_repeat_of_several_layers_names_its_first_and_last():
    folded = flat_list_of_layers("{1}{0}".format, lambda at: False)
    assert any("dense1 … norm19" in label for label in folded)


def test_one_array_at_two_leaves_is_pointed_out():
    table = jnp.ones((4, 4))
    weights = {"table": table, "readout": table, **{f"w{n}": table + n for n in range(8)}}
    program = jpviz.trace(lambda weights: sum(jax.tree.leaves(weights)))(weights)
    assert "10 arrays, 1 shared" in str(program)


def test_an_overlay_leaves_the_derivative_of_a_single_operation_closed():
    def loss_fn(weight, x):
        hidden = jnp.tanh(x) * jnp.cos(x) + jnp.exp(-(x**2))
        predicted = hidden @ weight
        return jnp.sum(predicted**2)

    square = jnp.ones((64, 64))
    drawn = jpviz.draw(jax.grad(loss_fn, (0, 1)), color_by="flops")(square, square)
    assert sum(text.startswith("∂ predicted") for text in Picture(drawn).texts("folded")) == 1


def test_a_backward_rule_shows_by_its_own_name():
    picture = Picture(jpviz.draw(jax.grad(lambda x: jnp.exp(scale(x)).sum()))(jnp.ones(4)))
    assert any(text.startswith("soften") for text in picture.texts("folded"))


def test_a_branch_keeps_its_frame_beside_one_that_does_nothing():
    def clip(x, limit):
        norm = jnp.linalg.norm(x)
        return jax.lax.cond(norm > limit, lambda x: x * limit / norm, lambda x: x, x)

    text = jpviz.draw(clip)(jnp.ones(8), jnp.float32(1)).to_string()
    assert "unchanged" in text and text.count("subgraph cluster_") == 2
