"""Saves a program of each kind in the current format: `python tests/store/make_files.py FOLDER`.

The files in `files/` are what past releases wrote. They are never made again: each new format
version adds a folder.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import jpviz


def layer(h, w):
    return jnp.tanh(h @ w), None


def loss(params, x):
    hidden, _ = jax.lax.scan(layer, x, params["layers"])
    return jnp.log(jnp.sum(hidden @ params["head"]))


def step(params, x, rate):
    grads = jax.grad(loss)(params, x)
    return jax.tree.map(lambda w, g: w - rate * g, params, grads)


def guarded(params, x):
    value = loss(params, x)
    return jax.lax.cond(value > 0, jnp.sqrt, jnp.negative, value)


def programs():
    params = {"layers": jnp.full((3, 8, 8), 0.1), "head": jnp.ones((8, 2))}
    x = jnp.ones((4, 8))
    mesh = Mesh(np.array(jax.devices()[:2]), ("data",))
    split = jax.device_put(x, NamedSharding(mesh, PartitionSpec("data")))
    return {
        "trace": jpviz.trace(step)(params, x, 0.1),
        "run": jpviz.run(guarded)(params, -x),
        "profile": jpviz.profile(step, runs=2)(params, x, 0.1),
        "diff": jpviz.diff(jpviz.trace(loss)(params, x), jpviz.trace(guarded)(params, x[:2])),
        "runs": jpviz.diff(jpviz.run(guarded)(params, x), jpviz.run(guarded)(params, -x)),
        "error": jpviz.trace(loss, errors="show")(params, x[:, :5]),
        "device": jpviz.trace(step, device="h100")(params, x, 0.1),
        "compiled": jpviz.trace(jax.jit(step), compiled=True)(params, split, 0.1),
    }


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 2)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    for kind, program in programs().items():
        program.save(folder / f"{kind}.json")
