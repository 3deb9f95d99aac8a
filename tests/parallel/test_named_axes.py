"""pmap, shard_map and vmap in the picture, alone and mixed."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax.sharding import PartitionSpec as P

import jpviz
import jpviz.arrays
from tests.parallel.helpers import MESH, array, mapped, unplaced, words
from tests.programs.constructs import CASES


def assert_shows(function, args, *parts):
    text = words(jpviz.draw(function, collapse_primitives=False)(*args))
    for part in parts:
        assert part in text
    return text


def test_shard_map_has_its_mesh_specs_and_both_shapes():
    parts = ("mesh(data=2, model=4)", "P('data', 'model')", "P('model', None)", "psum over model")
    assert_shows(*CASES["shard_map_matmul"](), "shard_map", "f32[8,16]", "f32[4,4]", *parts)


def test_pmap_is_called_pmap_on_every_version():
    parts = ("pmap mesh(devices=8)", "P('devices')", "f32[8,3]", "f32[3]", "psum over devices")
    assert "shard_map" not in assert_shows(*CASES["pmap_mean"](), *parts)


def test_an_unnamed_pmap_shows_no_internal_name():
    text = assert_shows(jax.pmap(lambda x: x * 2), [unplaced(2, 3)], "mesh(pmap=2)")
    assert not re.search("_internal|<axis|_fun", text)


def test_a_collective_is_not_collapsed_out_of_sight():
    function, args = CASES["pmap_mean"]()
    assert "psum over devices" in words(jpviz.draw(function)(*args))


def test_vmap_in_shard_map_in_jit():
    share = jax.vmap(lambda x: x / lax.psum(x, ("rows", "model")), axis_name="rows")
    function = jax.jit(mapped(share, ["data", "model"], ["data", "model"]))
    assert_shows(function, [unplaced(8, 16)], "shard_map", "vmap rows=4", "psum over model")


def test_a_partly_manual_mesh():
    function = jax.jit(mapped(lambda x: lax.psum(x, "data"), ["data"], axis_names={"data"}))
    assert_shows(function, [unplaced(8, 16)], "mesh(data=2, model=4 (auto))", "f32[4,16]")


def test_einsum_over_a_mapped_axis_and_its_gradient():
    def local(x, w):
        return lax.psum(jnp.einsum("bi,io->bo", x, w), "model")

    specs = (P("data", "model"), P("model"))
    product = jax.shard_map(local, mesh=MESH, in_specs=specs, out_specs=P("data"))
    function = jax.grad(lambda w, x: jnp.sin(product(x, w)).sum())
    args = [unplaced(16, 4), unplaced(8, 16)]
    assert_shows(function, args, "psum over model", "psum over data", "backward")


def test_effects_inside_are_drawn_and_do_not_fire(capsys):
    def local(x):
        jax.debug.print("shard {}", x)
        jpviz.arrays.sharding_info(x, "x")
        return lax.psum(x, "data")

    picture = jpviz.draw(jax.jit(mapped(local, ["data"])))(array((8, 16), "data"))
    assert "shard {}" in words(picture)
    assert capsys.readouterr().out == ""


def test_inspecting_an_array_is_drawn_and_does_not_fire(capsys):
    @jax.jit
    def step(x):
        jpviz.arrays.sharding_info(x * 2, "doubled")
        return x.sum()

    picture = jpviz.draw(step, False)(array((8, 16), "data"))
    assert "inspect_arrays" in picture.to_string()
    assert capsys.readouterr().out == ""


def xmap_table():
    page = (Path(__file__).parents[2] / "docs/xmap.md").read_text(encoding="utf-8")
    _, *lines = re.findall(r"^\| (.*) \|$", page, re.MULTILINE)
    assert lines
    cells = (line.split(" | ") for line in lines)
    return [(today.strip("`"), re.findall("`(.*?)`", shown)) for _, today, shown in cells]


@pytest.mark.parametrize(("today", "shown"), xmap_table())
def test_each_row_of_the_xmap_table(today, shown):
    names = {
        "f": lambda x: x / lax.psum(x, "i"),
        "g": lambda x: x / lax.psum(x, ("i", "j")),
        "mesh": MESH,
        "NamedSharding": jax.sharding.NamedSharding,
    }
    assert_shows(eval(today, globals() | names), [unplaced(8, 16)], *shown)
