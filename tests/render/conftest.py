import os
import shutil

import pydot
import pytest

from jpviz._output.graphviz import FONT, Picture


@pytest.fixture
def picture():
    graph = Picture("example", graph_type="digraph")
    graph.set_node_defaults(fontname=f'"{FONT}"', shape="box")
    graph.add_node(pydot.Node("in0", id="in0", label="<<b>größe</b> ×2 → 漢>"))
    graph.add_edge(pydot.Edge("in0", "out0"))
    return graph


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH. It starts empty, which leaves the bundled Graphviz."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("JPVIZ_TIMEOUT", raising=False)
    return folder


@pytest.fixture(params=["bundled", "system"])
def engine(request):
    if request.param == "bundled":
        request.getfixturevalue("programs")
    elif not shutil.which("dot"):
        pytest.skip("no dot on PATH")
    return request.param


@pytest.fixture
def fake(programs):
    """Put a shell script on PATH."""
    if os.name != "posix":
        pytest.skip("needs a POSIX shell")

    def install(script, name="dot"):
        path = programs / name
        path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        path.chmod(0o755)
        return path

    return install
