"""A Graphviz that was started ahead gives the same picture, and leaves nothing behind."""

import os
import subprocess
import sys
import threading
import time

import pytest

from jpviz._output.graphviz import RenderError, warmed_up
from jpviz._output.graphviz.launch import STANDBY

pytestmark = pytest.mark.once


@pytest.fixture
def started(monkeypatch):
    """Every process that starts during the test."""
    STANDBY.end()
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    yield processes
    STANDBY.end()


def test_the_picture_is_the_same_and_starts_no_process(engine, picture, started):
    with warmed_up():
        pass
    before = len(started)
    warm = picture.create_svg()
    assert len(started) == before
    assert warm == picture.create_svg() and len(started) == before + 1


def test_an_error_reads_the_same(engine, picture):
    picture.get_node("in0")[0].set("label", "<<b>unclosed>")
    with pytest.raises(RenderError) as cold:
        picture.create_svg()
    with warmed_up():
        pass
    with pytest.raises(RenderError) as warm:
        picture.create_svg()
    assert str(warm.value) == str(cold.value)


def test_an_unused_process_and_its_thread_end(started):
    threads = set(threading.enumerate())
    for _ in range(20):
        with warmed_up():
            pass
    assert 1 <= len(started) <= 2  # The second looks for fonts.
    for thread in set(threading.enumerate()) - threads:
        thread.join(20)
        assert not thread.is_alive()
    assert all(process.returncode is not None for process in started)


def test_a_failed_trace_ends_it_at_once(started):
    with pytest.raises(KeyError), warmed_up():
        raise KeyError
    assert started and all(process.returncode is not None for process in started)


def test_a_changed_setting_is_not_served_by_the_old_process(fake, picture, started, monkeypatch):
    fake('cat >/dev/null; echo "$SETTING"')
    with warmed_up():
        monkeypatch.setenv("SETTING", "new")
    assert picture.create_svg() == b"new\n"


def test_no_graphviz_is_no_error_until_rendering(programs, started, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with warmed_up():
        assert not started


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_hold_the_input_open(picture, started):
    with warmed_up():
        if not (child := os.fork()):
            time.sleep(30)
            os._exit(0)
    try:
        assert b"out0" in picture.create_svg(timeout=10)
    finally:
        os.kill(child, 9)
        os.waitpid(child, 0)
