"""Redraw the manual's pictures, or those named, and rewrite docs/gallery.md."""

import argparse
import io
import os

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


def main():
    every = [*catalogue.NAMES, *examples.EXAMPLES]
    parser = argparse.ArgumentParser("python -m gallery", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=f"any of {', '.join(every)}")
    names = parser.parse_args().names
    if unknown := [name for name in names if name not in every]:
        parser.error(f"there is no picture named {unknown[0]}; --help lists them")
    for name in names or every:
        redraw(name)
        print(catalogue.picture_of(name))
    catalogue.PAGE.write_text(catalogue.page_text(), encoding="utf-8")


if __name__ == "__main__":
    main()
