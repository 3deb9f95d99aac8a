"""A real JupyterLab on this machine's loopback, with a real kernel and folders of its own."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

from tests.viewer.drivers import eventually


@contextlib.contextmanager
def jupyterlab(folder: Path):
    """Gives the address of `folder/notebooks`, to be formatted with a notebook's name."""
    private = {
        name: str(folder / name.lower())
        for name in (
            "IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR",
            "JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR",
        )
    }  # fmt: skip
    path = os.pathsep.join((os.path.dirname(sys.executable), os.environ["PATH"]))
    token = secrets.token_hex()
    command = [
        sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1",
        "--port=0", "--expose-app-in-browser", f"--ServerApp.root_dir={folder / 'notebooks'}",
        "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    environment = {
        **os.environ, **private, "JUPYTER_TOKEN": token, "PATH": path,
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }  # fmt: skip
    with (
        open(folder / "server.log", "w") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            note = Path(private["JUPYTER_RUNTIME_DIR"], f"jpserver-{server.pid}.json")
            eventually(lambda: "is running at" in Path(log.name).read_text(), "JupyterLab")
            yield f"{json.loads(note.read_text())['url']}lab/tree/{{}}?reset&token={token}"
        finally:
            server.kill()  # Asked to stop, it may wait for ever. Its kernels follow it.
