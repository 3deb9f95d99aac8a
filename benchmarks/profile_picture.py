"""`python -m benchmarks.profile_picture`: the pictures of docs/profile.md and docs/compiled.md.

Measured time differs from run to run, and fusion between machines, so they are not in the gallery.
"""

import jax
import jax.numpy as jnp

import jpviz
from benchmarks.harness import ROOT


def score(queries, keys):
    return jnp.tanh(queries @ keys.T)


def best_ten(scores):
    ranked = jnp.sort(scores, axis=1)
    return ranked[:, -10:]


def search(queries, keys):
    return jax.nn.softmax(best_ten(score(queries, keys)))


def rank(x, w):
    scores = x @ w
    spread = scores.std()  # noqa: F841
    ordered = jnp.sort(scores, axis=1)
    gaps = ordered[:, 1:] - ordered[:, :-1]
    return jnp.sin(gaps) * 2


def main() -> None:
    queries = jax.random.normal(jax.random.key(0), (64, 1024)) / 32
    keys = jax.random.normal(jax.random.key(1), (2048, 1024))
    program = jpviz.profile(search)(queries, keys)
    print(program)
    program.save(ROOT / "docs/images/profile.png")
    x = jax.ShapeDtypeStruct((256, 256), jnp.float32)
    fused = jpviz.trace(rank, compiled=True)(x, x)
    fused.save(ROOT / "docs/images/fusion.png", color_by="fusion")


if __name__ == "__main__":
    main()
