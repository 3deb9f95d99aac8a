"""Installed outside the checkout, with only its declared dependencies and no Graphviz, it draws."""

import subprocess
import sys
from pathlib import Path

import pytest

from jpviz import __version__

pytestmark = pytest.mark.once
ROOT = Path(__file__).parent.parent
MODEL = "import jax.numpy as jnp\ndef wave(x):\n    return jnp.sin(x)\n"


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "-q", *map(str, arguments)], check=True)


def test_from_a_wheel_and_from_a_git_url(tmp_path):
    programs = tmp_path / "env" / "bin"
    uv("venv", "-p", sys.executable, programs.parent)
    uv("build", "--wheel", "-o", tmp_path / "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob(f"jpviz-{__version__}-*.whl")
    (tmp_path / "model.py").write_text(MODEL)

    def jpviz(*arguments):
        only_ours = {"PATH": str(programs), "HOME": str(tmp_path), "JAX_PLATFORMS": "cpu"}
        subprocess.run([programs / "jpviz", *arguments], cwd=tmp_path, env=only_ours, check=True)
        return (tmp_path / arguments[-1]).read_bytes()

    for number, source in enumerate((wheel, f"git+{ROOT.as_uri()}")):
        uv("pip", "install", "-p", programs / "python", "--reinstall-package", "jpviz", source)
        assert list(programs.parent.glob("lib/*/site-packages/jpviz/py.typed"))
        assert jpviz("model.py:wave", "f32[3]", "-o", f"{number}.png").startswith(b"\x89PNG")
        assert b"<script" in jpviz("model.py:wave", "f32[3]", "-o", f"{number}.html")
