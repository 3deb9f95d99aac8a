"""The command gives what the library gives."""

import csv
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jpviz
from tests.store.samples import VERSION_1

ROOT = Path(__file__).parents[2]
PREDICT = "model.py:predict --args example"


def test_it_prints_the_outline_and_nothing_else(command):
    assert command(f"{PREDICT} -o a.json -o a.svg") == (0, "", "")
    assert "<svg" in Path("a.svg").read_text()
    assert command(PREDICT) == command("a.json") == (0, f"{jpviz.load('a.json')}\n", "")


@pytest.mark.once
@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--color-by flops", {"color_by": "flops"}),
        ("--depth 0", {"depth": 0}),
        ("--expand project --expand 'optax*'", {"expand": ["project", "optax*"]}),
        ("--focus extras", {"focus": "extras"}),
        ("--max-nodes 5", {"max_nodes": 5}),
        (
            "--no-collapse-primitives --max-nodes none",
            {"collapse_primitives": False, "max_nodes": None},
        ),
        ("--no-show-avals", {"show_avals": False}),
        ("--theme dark --direction right", {"theme": "dark", "direction": "right"}),
        ("--title 'A model'", {"title": "A model"}),
        ("--no-groups", {"groups": False}),
        ("--no-findings", {"findings": False}),
    ],
)
def test_the_options_are_those_of_draw(command, words, options):
    assert command(f"{VERSION_1} {words} -o a.dot").status == 0
    program = jpviz.load(VERSION_1)
    assert Path("a.dot").read_text() == program.draw(**options).to_string()
    assert Path("a.dot").read_text() != program.draw().to_string()


@pytest.mark.once
def test_help_has_every_option_of_draw(command):
    status, text, _ = command("--help")
    assert (status, text) == command("")[:2] == command("help")[:2] and status == 0
    _, *names = inspect.signature(jpviz.draw).parameters
    for name in set(names) - {"opened"}:  # Only the viewer writes that one.
        assert re.search(f"--(no-)?{name.replace('_', '-')}", text)
    assert command("--version").out == f"jpviz {jpviz.__version__}\n"


@pytest.mark.once
def test_source_can_be_left_out(command):
    command(f"{PREDICT} -o with.json")
    command(f"{PREDICT} -o without.json --no-source")
    assert "jnp.tanh(x @" in Path("with.json").read_text()
    assert "jnp.tanh(x @" not in Path("without.json").read_text()


@pytest.mark.once
def test_show_opens_the_page(command, monkeypatch):
    shown = []
    monkeypatch.setattr(jpviz.Program, "show", lambda self, **options: shown.append(options))
    assert command(f"{PREDICT} --show --depth 2") == (0, "", "")
    assert [options["depth"] for options in shown] == [2]


def test_run_fills_shapes_and_finds_the_nan(command):
    status, out, err = command("model.py:logs 'f32[3]' 2 --run -o a.json")
    assert status == 0 and re.fullmatch(r"Values: first NaN.* log at model.py:24\n", out)
    assert "filled with random floats" in err
    assert command("model.py:logs 3.0 --run").err == ""


def test_profile_and_compiled(command):
    assert "\nTime: " in command(f"{PREDICT} --profile --runs 2").out
    assert "XLA reserves" in command(f"{PREDICT} --compiled --color-by memory").out


def test_check_fails_on_findings(command):
    assert command(f"check {PREDICT}") == (0, "predict: no findings\n", "")
    wasteful = "check model.py:wasteful 'f32[2]' 'f32[2]'"
    status, out, _ = command(wasteful)
    assert status == 1 and "model.py:27: unused: " in out
    assert command(f"{wasteful} --ignore upcast,unused")[:2] == (
        0,
        "wasteful: no findings (1 ignored)\n",
    )
    assert command("check model.py:logs -1.0").status == 0
    assert command("check model.py:logs -1.0 --run").status == 1


def test_check_shows_a_failure_and_exits_as_it_did(command):
    status, out, err = command("check model.py:predict 'init()' 'f32[2,5]' --ignore upcast")
    assert (status, err) == (2, "jpviz: predict failed at model.py:17\n")
    assert "model.py:17: error: " in out and "f32[2,5]" in out
    assert command("check model.py:predict 'init()' 'f32[2,5]' --errors raise")[:2] == (2, "")
    assert command("model.py:predict 'init()' 'f32[2,5]' --errors show -o a.svg").status == 0


@pytest.mark.once
def test_keep_device_and_tolerance_reach_the_library(command):
    assert "x: float32[]\n0.0" in command("model.py:logs 1.0 --keep x").out
    assert "params['w']: float32[" in command(f"{PREDICT} --keep params").out
    assert "h100" in command(f"{PREDICT} --device h100").out.lower()
    two_runs = "diff model.py:logs 2.0 vs 2.1 --run"
    assert "diverged" in command(two_runs).out
    assert "diverged" not in command(f"{two_runs} --tolerance 0.5").out


@pytest.mark.once
@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--keep x --profile", "--keep"),
        ("--trace logs --run", "--trace goes with --profile"),
        ("--trace logs", "logs"),
        ("--run --device h100", "--device does not go with --run"),
        ("--device h1000", "h100"),
    ],
)
def test_options_that_do_not_fit_are_refused(command, words, said):
    status, _, err = command(f"{PREDICT} {words}")
    assert status == 2 and said in err


@pytest.mark.once
def test_diff_of_two_checkouts_whose_modules_have_the_same_names(command, folder):
    for version, function in (("old", "sin"), ("new", "cos")):
        (folder / version).mkdir()
        (folder / version / "net.py").write_text("from parts import f")
        (folder / version / "parts.py").write_text(
            f"import jax\ndef f(x): return jax.lax.{function}(x)"
        )
        command(f"{version}/net.py:f 'f32[2]' -o {version}.json")
    status, out, _ = command("diff old/net.py:f new/net.py:f 'f32[2]'")
    assert status == 0 and "sin → cos" in out
    assert command("diff old.json new.json").out == out


@pytest.mark.once
@pytest.mark.parametrize("after", ["", "model.py:logs"])
def test_diff_says_why_it_recompiles(command, after):
    out = command(f"diff model.py:logs 'f32[32]' vs {after} 'f32[33]' -o a.txt").out
    assert "JAX would recompile because x changed shape, f32[32] → f32[33]" in out


@pytest.mark.once
def test_a_function_against_itself_does_not_recompile(command):
    out = command("diff model.py:logs 'f32[3]' vs 'f32[3]' -o a.txt").out
    assert "JAX would not recompile" in out


@pytest.mark.once
def test_table_prints_or_writes_the_programs_table(command):
    command(f"{PREDICT} -o a.json")
    rows = jpviz.load("a.json").table(by="primitive")
    assert command(f"table {PREDICT} --by primitive") == (0, f"{rows}\n", "")
    assert command("table a.json --by primitive -o a.csv") == (0, "", "")
    with open("a.csv", newline="") as file:
        written = [(row["name"], int(row["flops"])) for row in csv.DictReader(file)]
    assert written == [(row["name"], row["flops"]) for row in rows] != []
    assert command("table a.json -o -").out.startswith("name,")
    assert "end its name with .csv" in command("table a.json -o a.png").err


@pytest.mark.once
def test_timing_is_reached(command):
    status, out, _ = command(f"timing probe -f {ROOT / 'tests/timing/data/jpviz-1.0.csv'}")
    assert status == 0 and "float32" in out


@pytest.mark.once
def test_every_command_prints_in_an_ascii_locale():
    times, saved = str(ROOT / "tests/timing/data/jpviz-1.0.csv"), str(VERSION_1)
    commands = [
        ["timing", "probe", "-f", times],
        ["timing", "plot", "--table", "-f", times],
        ["timing", "plot", "--help"],
        ["diff", saved, saved],
        [saved, "--color-by", "memory"],
    ]
    script = f"from jpviz._cli import main; assert not any(map(main, {commands!r}))"
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    out = subprocess.check_output([sys.executable, "-c", script], env=os.environ | locale, cwd=ROOT)
    assert r"r\xe9sum\xe9" in out.decode("ascii")


@pytest.mark.once
def test_as_a_process_it_needs_no_jax_for_a_file_and_survives_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-X", "importtime", "-m", "jpviz", VERSION_1]
    done = subprocess.run(line, cwd=ROOT, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 141 and "Error" not in done.stderr
    assert "jpviz._ir.store" in done.stderr and not re.search(
        r"\| +jax$", done.stderr, re.MULTILINE
    )
