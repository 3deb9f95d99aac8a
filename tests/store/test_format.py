"""Version 1 of the format is a promise: what it wrote opens for ever, and means the same."""

import json
import math
import subprocess
import sys

import pytest

import jpviz
from jpviz import _ir
from jpviz._ir.store import dumps
from tests.store.samples import VERSION_1, document, loaded

pytestmark = pytest.mark.once

FIELDS = {
    "Graph": "name bodies inputs outputs statics frames sources mesh xla_memory overlays findings "
    "structures",
    "Body": "name origin values inputs consts outputs ops groups size",
    "Type": "dtype shape itemsize weak kind sharding",
    "Value": "type name literal",
    "Op": "primitive operands results params frame phase effects form regions",
    "Region": "body title inputs outputs written",
    "Port": "role slot note",
    "Group": "name kind start stop parent class_name library phase frame",
    "Frame": "file line function caller library callee",
    "Leaf": "keys held",
    "Overlay": "name title summary method unit combine amounts partial per_trip categories notes "
    "reveal quiet tables series unplaced",
    "Note": "text badge mark",
    "Table": "title columns rows",
    "Row": "cells place",
    "Finding": "kind message source remedy place",
}
ARRAYS = ("Value", "Op", "Port", "Group", "Frame")


@pytest.mark.parametrize("record", FIELDS)
def test_fields_are_those_of_version_1_and_are_documented(record):
    """The format follows the model. If this fails, raise the version, and keep reading this one."""
    fields, pinned = list(getattr(_ir, record)._fields), FIELDS[record].split()
    assert fields == pinned if record in ARRAYS else set(fields) == set(pinned)
    manual = (VERSION_1.parents[2] / "docs/files.md").read_text().splitlines()
    (row,) = [line for line in manual if line.startswith(f"| {record} ")]
    assert [name for name in fields if f"`{name}`" not in row] == []


def test_the_fixture_uses_every_field():
    def used(data):
        members = data.values() if isinstance(data, dict) else data
        for name, member in zip(getattr(data, "_fields", ()), members):
            if member not in ((), data._field_defaults.get(name, ())):
                yield type(data).__name__, name
        for member in members:
            yield from used(member) if isinstance(member, tuple | dict) else ()

    fields = {(record, name) for record, names in FIELDS.items() for name in names.split()}
    assert set(used(jpviz.load(VERSION_1)._graph)) == fields


def test_version_1_means_what_it_meant():
    program = jpviz.load(VERSION_1)
    graph = program._graph
    assert [leaf.name for leaf in graph.inputs] == ["level", "w", "spare"]
    types = [graph.root.values[at].type.text for at in graph.root.inputs]
    assert types == ["f32[]", "f32[4@data,4]", "f32[2]"]
    assert (graph.statics, graph.mesh) == ((("steps", "4"),), (("data", 2),))
    assert graph.structures[1] == ("w", "*") and dict(graph.xla_memory)["argument"] == 36
    (scan,) = [op for op in graph.root.ops if op.form == "scan"]
    assert scan.param("length") == 4 and scan.param("reverse") is False
    assert [port.role for port in scan.regions[0].inputs] == ["carry", "each"]
    functions = [group.name for group in graph.root.groups if group.kind == "function"]
    assert functions == ["project", "extras"]
    communication, diff, time, kinds, values = graph.overlays
    assert "XLA adds 2 all-reduces" in communication.summary
    assert diff.notes["in2"].badge == "f32[3] → f32[2]" and diff.quiet
    assert time.unit == "s" and 0 < time.amounts["3"] < 1
    assert kinds.amounts == {"0": 1.0, "1": math.inf, "b0.0": None}
    assert (kinds.combine, kinds.unplaced, kinds.categories) == ("max", 0.5, {"in0": "scalar"})
    assert values.tables[0].rows == (_ir.Row(("left", "f32[]", "= -2.0"), "3.0.2"),)
    assert values.notes[graph.findings[0].place].mark == "alert"
    found = {finding.kind: finding.source for finding in program.findings}
    assert found["nan"] == "fixture_model.py:12" and "unused" in found
    assert graph.sources["fixture_model.py"][12].strip() == "return left, jnp.log(left)"


def test_today_writes_what_version_1_wrote():
    written = json.loads(dumps(jpviz.load(VERSION_1)._graph))
    assert written == {**document(checksum=True), "jpviz": jpviz.__version__}


def test_every_view_and_derived_answer_works_without_jax(tmp_path):
    code = f"""
import sys
sys.modules["jax"] = sys.modules["jaxlib"] = None
import jpviz
from jpviz._cli import main
program = jpviz.load({str(VERSION_1)!r})
for suffix in "html json svg dot mmd txt".split():
    program.save(f"copy.{{suffix}}", color_by="memory")
assert main(["diff", "copy.json", "copy.json"]) == 0 and main(["check", "copy.json"]) == 1
print(program.flops, program.peak_bytes)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    program = jpviz.load(VERSION_1)
    assert done.stdout.splitlines()[-1] == f"{program.flops} {program.peak_bytes}"
    assert program.flops >= 2 * 4 * 4


def test_numbers_keep_their_kind_and_the_file_is_strict_json(tmp_path):
    graph = jpviz.load(VERSION_1)._graph
    params = [(("y", y),) for y in (1, 1.0, True, -math.inf, "inf", (0.1, (None,)), 2**80)]
    ops = [op._replace(params=p) for op, p in zip(graph.root.ops, params) if not op.regions]
    ops = [op if op.regions else ops.pop(0) for op in graph.root.ops[: len(params)]]
    root = graph.root._replace(ops=(*ops, *graph.root.ops[len(ops) :]))
    odd = graph.overlays[0]._replace(amounts={"0": math.nan}, summary="\ud800 größe")
    graph = graph._replace(bodies=(*graph.bodies[:-1], root), overlays=(odd,))
    text = dumps(graph)
    json.loads(text, parse_constant=pytest.fail)
    assert text.isascii()
    assert repr(loaded(tmp_path, text)._graph) == repr(graph)
