"""The printed shard ranges, against JAX's own answer."""

import math
import random
import re

import jax
import numpy as np
import pytest
from jax.sharding import AbstractMesh, Mesh, NamedSharding, PartitionSpec

from jpviz.arrays import sharding_info, sharding_vis
from jpviz.arrays._layout import _from_indices, layout_of
from tests.arrays.helpers import cells, lines, printed, rows, sharding

MESHES = [(8,), (4, 2), (2, 4), (2, 2, 2), (1, 8), (3, 2), (5,), (2, 1, 3), (1,)]


def random_case(seed):
    rng = random.Random(seed)
    sizes = rng.choice(MESHES)
    devices = np.array(rng.sample(jax.devices(), math.prod(sizes))).reshape(sizes)
    mesh = Mesh(devices, tuple("xyz"[: len(sizes)]))
    spec = [() for _ in range(rng.randrange(6))]
    for name in rng.sample(mesh.axis_names, len(sizes)):
        if spec and rng.random() < 0.85:
            spec[rng.randrange(len(spec))] += (name,)
    shape = tuple(math.prod(mesh.shape[n] for n in names) * rng.randint(1, 9) for names in spec)
    while spec and not spec[-1] and rng.random() < 0.5:
        spec.pop()
    return shape, NamedSharding(mesh, PartitionSpec(*(names or None for names in spec)))


def true_spans(shape, sharding):
    return {
        device.id: ["{}:{}".format(*part.indices(n)) for part, n in zip(index, shape)]
        for device, index in sharding.devices_indices_map(shape).items()
    }


def drawn_spans(shape, output):
    """Read each device's ranges back from the picture."""
    heading = re.search(r"showing dims \[(.*?)\]", output)
    dims = [int(d) for d in heading[1].split(",")] if heading else list(range(len(shape)))
    spans = {}
    for before, grid in re.findall(r"([^┌]*)┌(.*?)┘", output, re.DOTALL):
        page = {int(dim): span for dim, span in re.findall(r"dim (\d) = (\d+:\d+)", before)}
        shown = [dim for dim in dims if dim not in page]
        bands = [[" ".join(c) for c in zip(*cells("\n" + b))] for b in grid.split("┤")]
        header = bands.pop(0) if shape else [""]
        for band in bands:
            for column, cell in zip(header, band):
                for device in re.findall(r"\d+", cell) if "CPU" in cell else ():
                    edges = [band[0].strip(), column.strip()][2 - len(shown) :]
                    known = page | dict(zip(shown, edges))
                    assert int(device) not in spans
                    spans[int(device)] = [known.get(d, f"0:{n}") for d, n in enumerate(shape)]
    return spans


def test_ranges_equal_devices_indices_map():
    for seed in range(500):
        shape, named = random_case(seed)
        for layout in (layout_of(named, shape), _from_indices(named, shape)):
            spans = {
                shard.id: [layout.span(axis, part) for axis, part in enumerate(shard.tile)]
                for shard in layout.shards
            }
            assert spans == true_spans(shape, named), seed
            assert layout.shard_shape == named.shard_shape(shape), seed


@pytest.mark.once
def test_printed_ranges_equal_devices_indices_map():
    for seed in range(120):
        shape, named = random_case(seed)
        array = jax.ShapeDtypeStruct(shape, np.float32, sharding=named)
        truth = true_spans(shape, named)
        assert drawn_spans(shape, printed(sharding_vis, array, max_width=120)) == truth, seed
        first = min(truth)
        panel = printed(sharding_info, array)
        assert re.findall(r"axis (\d) is sharded: CPU (\d) contains (\S+)", panel) == [
            (str(axis), str(first), span)
            for axis, span in enumerate(truth[first])
            if span != f"0:{shape[axis]}"
        ], seed


def test_uneven_parts_are_padded_at_the_end():
    array = jax.ShapeDtypeStruct((5,), np.float32, sharding=sharding("a"))
    assert rows(sharding_vis, array)[0] == ["0:2", "2:4", "4:5", "5:5"]
    panel = lines(sharding_info, array)
    assert "Total size: 5, uneven: padded to 8" in panel
    assert "per device: (2,), 8 B" in panel
    assert _from_indices(array.sharding, (5,)).parts == (4,)


def test_an_empty_array_keeps_its_parts():
    array = jax.device_put(np.ones((0, 4), np.float32), sharding("a", "b"))
    assert "per device: (0, 2), 0 B" in lines(sharding_info, array)
    assert "CPU 7" in printed(sharding_vis, array)


def test_a_thousand_devices_fit_on_a_screen():
    big = NamedSharding(AbstractMesh((32, 32), ("a", "b")), PartitionSpec("a", "b"))
    array = jax.ShapeDtypeStruct((4096, 4096), np.float32, sharding=big)
    grid = rows(sharding_vis, array)
    assert len(grid) == 6
    assert grid[-1] == ["3968:4096", "device 992", "device 993", "device 994", "…", "device 1023"]
    assert "per device: (128, 128), 64.0 KiB" in lines(sharding_info, array)
