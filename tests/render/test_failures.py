"""Every failure names its cause, spares Python, and leaves files as they were."""

import os
import signal
import sys
import threading
import time

import pytest

from jpviz._output.graphviz import RenderError, RenderTimeout, render

pytestmark = pytest.mark.once
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems have fonts")


def test_a_system_dot_is_preferred(fake, picture):
    fake("echo from the system")
    assert picture.create_plain() == b"from the system\n"


@pytest.mark.parametrize(
    "complaint",
    [
        'Format: "png" not recognized. No formats found.',
        "dot: error while loading shared libraries: libgvc.so.6",
        'There is no layout engine support for "dot"',
    ],
)
def test_a_broken_system_dot_gives_way(fake, picture, complaint):
    fake(f"echo '{complaint}' >&2; exit 1")
    assert picture.create_png().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("ulimit -c 0; echo half; kill -SEGV $$", r"crashed \(Segmentation fault"),
        ("echo half; echo 'Error: trouble in init_rank' >&2", "trouble in init_rank"),
        ("exit 3", "exit status 3"),
        ("exit 0", "no picture"),
        ("echo half; echo 'graph is too large for cairo-renderer bitmaps' >&2", "too large"),
        ("exec sleep 30", "timeout=SECONDS or set JPVIZ_TIMEOUT"),
    ],
)
def test_a_failure_leaves_the_file(fake, picture, tmp_path, script, message):
    fake(script)
    path = tmp_path / "a.svg"
    path.write_text("before")
    with pytest.raises(RenderError, match=message):
        picture.write_svg(path, timeout=0.2 if "sleep" in script else None)
    assert path.read_text() == "before"
    assert sorted(os.listdir(tmp_path)) == ["a.svg", "bin"]


def test_the_time_limit_can_be_lifted(fake, picture, monkeypatch):
    fake("sleep 0.2; echo done")
    monkeypatch.setenv("JPVIZ_TIMEOUT", "0.05")
    with pytest.raises(RenderTimeout, match=r"in 0\.05 s"):
        picture.create_plain()
    assert picture.create_plain(timeout=0) == b"done\n"
    picture.timeout = float("inf")
    assert picture.create_plain() == b"done\n"
    monkeypatch.setenv("JPVIZ_TIMEOUT", "0")
    assert render("graph {}", "plain") == b"done\n"
    monkeypatch.setenv("JPVIZ_TIMEOUT", "soon")
    with pytest.raises(ValueError, match=r"JPVIZ_TIMEOUT must be .* 'soon'"):
        render("graph {}", "plain")


def test_a_real_layout_is_stopped(engine):
    edges = " ".join(f"{a}->{b}" for a in range(120) for b in range(a))
    with pytest.raises(RenderTimeout):
        render(f"digraph {{ {edges} }}", "svg", timeout=0.2)


def test_ctrl_c_stops_the_layout(fake, picture, tmp_path):
    started = tmp_path / "pid"
    fake(f"echo $$ > '{started}.new'; mv '{started}.new' '{started}'; exec sleep 30")

    def press_ctrl_c():
        for _ in range(2000):
            time.sleep(0.01)
            if started.exists():
                time.sleep(0.1)
                return signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=press_ctrl_c).start()
            picture.create_svg()
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [("digraph { a -> }", "syntax error"), ("digraph { a [label=<<b>x>] }", "label of node a")],
)
def test_bad_dot_is_an_error(engine, text, message):
    with pytest.raises(RenderError, match=message):
        render(text, "png")


def test_bad_arguments(engine, picture, tmp_path):
    with pytest.raises(ValueError, match=r"unknown format 'pgn'.* png, "):
        picture.create(format="pgn")
    with pytest.raises(ValueError, match="format must be"):
        picture.create(format=None)
    with pytest.raises(FileNotFoundError, match="no program 'dto'"):
        picture.create_svg(prog="dto")
    with pytest.raises(ValueError, match="prog must be"):
        picture.create_svg(prog=[])
    with pytest.raises(ValueError, match="timeout must be"):
        picture.create_svg(timeout=-1)
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        picture.write_svg(tmp_path / "missing" / "a.svg")
    with pytest.raises(OSError, match="cannot write"):
        picture.write_svg(tmp_path)


def test_an_option_that_only_a_system_dot_has(programs, picture):
    with pytest.raises(RenderError, match="'-y' needs a system Graphviz"):
        picture.create_svg(prog=["dot", "-y"])


def test_missing_libraries_get_their_cure(fake, picture, tmp_path, monkeypatch):
    fake("", name="dnf")
    package = tmp_path / "site" / "pygraphviz"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "_graphviz.py").write_text("raise ImportError('libgobject-2.0.so.0: not found')")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.delitem(sys.modules, "pygraphviz", raising=False)
    with pytest.raises(RenderError, match=r"libgobject.*run: (sudo )?dnf install -y graphviz"):
        picture.create_svg()
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(RenderError, match="pip install pygraphviz"):
        picture.create_svg()


@linux_only
def test_no_fonts(engine, picture, tmp_path, monkeypatch):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    for create in (picture.create_png, picture.create_pdf):
        with pytest.raises(RenderError, match=r"no fonts.*run: .*install"):
            create()
    with pytest.warns(UserWarning, match="no fonts"):
        assert b"out0" in picture.create_svg()
