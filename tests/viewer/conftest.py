import contextlib
import itertools
import shutil

import pytest

from tests.viewer import drivers
from tests.viewer.browser import Viewer


@pytest.fixture(scope="package")
def browser():
    pytest.importorskip("playwright")
    with drivers.chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def firefox():
    pytest.importorskip("websockets")
    if not (shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("no Firefox on PATH")
    with drivers.firefox() as session:
        yield session


@pytest.fixture
def chromium_tab(browser, request):
    """With the network off. Any request, or any error in the console, fails the test."""
    settings = {"color_scheme": "null", **getattr(request, "param", {})}
    with browser.new_context(offline=True, reduced_motion="reduce", **settings) as context:
        tab = drivers.ChromiumTab(context.new_page())
        tab.resize(*drivers.LAPTOP)
        local = ("file:", "blob:", "data:")
        context.on("request", lambda r: r.url.startswith(local) or tab.faults.append(r.url))
        yield tab
    assert tab.faults == []


@pytest.fixture
def firefox_tab(firefox):
    firefox.faults.clear()
    with contextlib.closing(drivers.FirefoxTab(firefox)) as tab:
        tab.resize(*drivers.LAPTOP)
        yield tab
    assert tab.faults == []


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    return request.getfixturevalue(f"{request.param}_tab")


@pytest.fixture
def visit(tmp_path):
    """Opens a program's page in a tab."""
    numbers = itertools.count()

    def opened(tab, program, fragment="", **options):
        program.save(path := tmp_path / f"{next(numbers)}.html", **options)
        tab.goto(path.as_uri() + fragment)
        return Viewer(tab).ready()

    return opened
