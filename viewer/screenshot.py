"""Retake docs/images/viewer.png: `python -m viewer.screenshot`, from the repository's root."""

import tempfile
from pathlib import Path

import jpviz
from tests.programs.models import linen_train_step
from tests.viewer.browser import Viewer
from tests.viewer.drivers import ChromiumTab, chromium

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "viewer.png"
SCREEN = {"width": 1320, "height": 880}


def main() -> None:
    fn, args = linen_train_step()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        jpviz.trace(fn)(*args).save(path := Path(folder, "model.html"))
        page = browser.new_page(viewport=SCREEN, device_scale_factor=1.5, reduced_motion="reduce")
        page.goto(path.as_uri())
        viewer = Viewer(ChromiumTab(page)).ready()
        viewer.go_to("Block_0/MultiHeadDotProductAttention_0 forward").press("Escape", "Enter")
        viewer.click("#clear").click("#crumbs button", "MultiHeadDotProductAttention_0")
        viewer.go_to("Block_0 softmax forward").click("#clear").shows("#panel", "FLOPs")
        page.mouse.move(0, 0)
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
