import pytest

from tests.viewer import drivers


@pytest.fixture(scope="package")
def browser():
    pytest.importorskip("playwright")
    with drivers.chromium() as launched:
        yield launched
