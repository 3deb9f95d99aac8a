"""Each extension that docs/architecture.md shows works as it is written, with no other edit."""

import shutil
import subprocess
import sys

import pytest

from tests.test_docs import ROOT, blocks

pytestmark = pytest.mark.once
TABLE_START = "_ENTRIES: dict[str, Primitive] = {\n"
TOYNET = """
class Module:
    label = "the_encoder"

    def __call__(self, x):
        return x * x + x
"""
USER = """
import jax, jax.numpy as jnp, jpviz, toynet
from jax.extend.core import Primitive

soft_clip = Primitive("soft_clip")
soft_clip.def_abstract_eval(lambda x: x)
x = jnp.ones(10)

clipped = jpviz.trace(lambda x: soft_clip.bind(x))(x)
assert clipped.flops == 30
assert "soft clip" in clipped.draw(collapse_primitives=False).to_string()

def sort_often(x):
    return jax.lax.fori_loop(0, 7, lambda _, x: jnp.sort(-x), x)

sorting = jpviz.trace(sort_often)(x)
assert [finding.kind for finding in sorting.findings] == ["sorting"]
assert "7 in all" in sorting.draw(color_by="sorts").to_string()

encoded = jpviz.trace(lambda x: toynet.Module()(x) + 1)(x)
assert encoded.table(by="module")[0]["name"] == "the_encoder"
"""


def test_a_primitive_a_finding_an_overlay_and_a_library(tmp_path):
    shutil.copytree(ROOT / "jpviz", tmp_path / "jpviz")
    for block in blocks(ROOT / "docs" / "architecture.md", "py"):
        comment, _, code = block.partition("\n")
        file = tmp_path / comment.removeprefix("# ")
        if file.exists():
            code = file.read_text(encoding="utf-8").replace(TABLE_START, TABLE_START + code)
        file.write_text(code, encoding="utf-8")
    (tmp_path / "toynet.py").write_text(TOYNET)
    (tmp_path / "user.py").write_text(USER)
    subprocess.run([sys.executable, "user.py"], cwd=tmp_path, check=True)
