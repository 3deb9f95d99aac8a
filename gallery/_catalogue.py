"""The gallery's scripts, their pictures and its page.

A script has a docstring (a title, then a sentence or two) and leaves its picture in `graph`.
"""

import ast
import hashlib
import runpy
from pathlib import Path

from PIL import Image

FOLDER = Path(__file__).resolve().parent
DOCS = FOLDER.parent / "docs"
PAGE = DOCS / "gallery.md"
DPI = 144
DIGEST = "dot-sha256"
"""A PNG carries the digest of its DOT, since its pixels vary with Graphviz and the fonts."""

SECTIONS = {
    "Models and solvers": ("train_step", "unet", "diffrax_solve", "sampler", "nnx_resnet"),
    "Small programs": ("network", "scan", "branches", "primitives"),
    "Questions": ("flops", "memory", "findings", "first_nan", "diff"),
    "Parallel programs": ("shard_map", "data_parallel", "tensor_parallel"),
}
ON_OTHER_PAGES = ("roofline", "nan_in_gradient", "recompile", "sharding", "fully_sharded")
NAMES = [name for names in (*SECTIONS.values(), ON_OTHER_PAGES) for name in names]


def picture_of(name):
    return DOCS / "images" / f"{name}.png"


def graph_of(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))["graph"]


def digest(graph):
    return hashlib.sha256(graph.to_string().encode()).hexdigest()


def page_text():
    blocks = ["# Gallery", "Each title links to its script. `python -m gallery` makes this page."]
    for section, names in SECTIONS.items():
        blocks.append(f"## {section}")
        for name in names:
            script = (FOLDER / f"{name}.py").read_text(encoding="utf-8")
            title, _, text = ast.get_docstring(ast.parse(script)).partition("\n\n")
            with Image.open(picture_of(name)) as image:
                width = image.width * 96 // DPI
            blocks += [
                f"### [{title}](../gallery/{name}.py)",
                text,
                f'<img src="images/{name}.png" width="{width}" alt="{title}">',
            ]
    return "\n\n".join(blocks) + "\n"
