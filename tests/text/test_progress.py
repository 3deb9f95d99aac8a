"""Progress shows only for long work, only to a person, and leaves nothing behind."""

import io
import time

import pytest

from jpviz import _progress
from jpviz._progress import progress

pytestmark = pytest.mark.once
ERASE_LINE = "\x1b[2K"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_long_work_shows_one_line_that_is_wiped_even_after_an_error(monkeypatch):
    monkeypatch.setattr("sys.stderr", stream := Terminal())
    monkeypatch.setattr(_progress, "_PATIENCE", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    with pytest.raises(KeyError), progress("running"), progress("loop\x1b", 4) as advance:
        advance(3)
        deadline = time.monotonic() + 30
        while "75%" not in stream.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        raise KeyError
    assert r"jpviz: running > loop\x1b 75%" in stream.getvalue()
    assert stream.getvalue().endswith(ERASE_LINE) and not _progress._tasks


@pytest.mark.parametrize(("kind", "patience"), [(Terminal, 600), (io.StringIO, 0)])
def test_short_work_and_logs_get_none(monkeypatch, kind, patience):
    monkeypatch.setattr("sys.stderr", stream := kind())
    monkeypatch.setattr(_progress, "_PATIENCE", patience)
    with progress("tracing"):
        time.sleep(0.05)
    assert stream.getvalue() == ""
