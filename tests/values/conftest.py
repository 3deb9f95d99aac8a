import jax
import pytest

from jpviz._jax.run import eager


@pytest.fixture(autouse=True)
def quick_compiles():
    """These tests compile hundreds of tiny programs, and time none."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.fixture
def compiled_loops(monkeypatch):
    """Every loop counts as long."""
    monkeypatch.setattr(eager, "MOST_TRIPS", -1)


@pytest.fixture(params=["stepped", "compiled"])
def either_way(request):
    if request.param == "compiled":
        request.getfixturevalue("compiled_loops")
