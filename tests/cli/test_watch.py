"""`jpviz watch` runs a script as Python does."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.once

TRAIN = """\
import os, sys
assert "jax" not in sys.modules
os.environ["JAX_ENABLE_X64"] = "1"
import jax, numpy as np
step = jax.jit(lambda x: x * 2)
for size in (1, 2):
    print(step(np.ones(size)).dtype)
os.chdir("..")
raise KeyboardInterrupt
"""
ENDINGS = ["", "sys.exit(3)", "sys.exit('stopped')", "1 / 0", "def (", "raise KeyboardInterrupt"]


def python(*words):
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("ending", ENDINGS)
def test_output_and_exit_status_are_the_scripts(ending, folder):
    start = "import sys; print(sys.argv, sys.path[0], __name__, __file__)"
    (folder / "script.py").write_text(f"{start}\n{ending}\n")
    words = ["script.py", "-o", "--help", "a b"]
    status, out, err = python(*words)
    report = "\nNothing was traced or compiled.\n"
    assert python("-m", "jpviz", "watch", *words) == (status, out, err + report)


def test_the_script_sets_jax_up_and_its_log_survives_ctrl_c(folder):
    (folder / "train.py").write_text(TRAIN)
    status, out, err = python("-m", "jpviz", "watch", "-o", "log.txt", "-m", "train")
    assert status and out == "float64\nfloat64\n"
    for text in (err, (folder / "log.txt").read_text()):
        assert "train.py:7: recompile: lambda was compiled again" in text


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "name a script"),
        ("missing.py", "there is no file missing.py"),
        ("-o log.png model.py", "end its name with .html or .txt"),
        ("-o no/log.html model.py", "its folder does not exist"),
    ],
)
def test_a_mistake_stops_it_before_the_script_runs(command, words, said):
    status, out, err = command(f"watch {words}")
    assert (status, out) == (2, "") and said in err
