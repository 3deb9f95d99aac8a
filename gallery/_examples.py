"""The pictures that the manual's own examples make, with no script in the gallery."""

import contextlib
import io
import re
import runpy
import tempfile
from pathlib import Path

from gallery._catalogue import DOCS

# For each picture: its page, the variable that holds its program there, and how to draw it.
EXAMPLES = {
    "error": ("errors", "program", {}),
    "failure": ("errors", "program", {}),
    "out_of_bounds": ("values", "program", {}),
    "blow_up": ("values", "program", {}),
    "diverged": ("diff", "program", {}),
    "tutorial-loss": ("tutorial", "graph", None),
    "tutorial-step": ("tutorial", "step", {"color_by": "flops"}),
}


def graph_of(name):
    """Run the page's code down to where it shows the picture."""
    page, variable, options = EXAMPLES[name]
    above, _ = (DOCS / f"{page}.md").read_text(encoding="utf-8").split(f"images/{name}.png")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", above, re.MULTILINE | re.DOTALL))
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        script = Path(folder, "model.py")
        script.write_text(code, encoding="utf-8")
        made = runpy.run_path(str(script))[variable]
        return made if options is None else made.draw(**options)
