"""`python -m gallery [name ...]` redraws the manual's pictures and rewrites docs/gallery.md."""

import io
import os
import sys

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
os.environ["JAX_PLATFORMS"] = "cpu"

from PIL import Image, PngImagePlugin

from gallery import _catalogue as catalogue
from gallery import _examples as examples


def redraw(name):
    graph = (examples if name in examples.EXAMPLES else catalogue).graph_of(name)
    text = PngImagePlugin.PngInfo()
    text.add_text(catalogue.DIGEST, catalogue.digest(graph))
    graph.set_dpi(catalogue.DPI)
    image = Image.open(io.BytesIO(graph.create_png())).convert("RGB")
    # A palette makes the file a third of the size.
    image = image.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    image.save(catalogue.picture_of(name), pnginfo=text, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*catalogue.NAMES, *examples.EXAMPLES]:
        redraw(name)
        print(catalogue.picture_of(name))
    catalogue.PAGE.write_text(catalogue.page_text(), encoding="utf-8")
