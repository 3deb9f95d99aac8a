"""The format is a promise: what any version wrote opens for ever, and means the same."""

import json
import math
import subprocess
import sys

import pytest

import jpviz
from jpviz import _ir
from jpviz._ir.store import dumps
from tests.store.samples import FILES, VERSION_1, document, loaded

pytestmark = pytest.mark.once

VERSION_1_ANSWERS = {
    "trace": (5800, ""),
    "run": (1771, "first NaN from log at make_files.py:24"),
    "profile": (5800, "198 µs in kernels, all placed; run 201 µs"),
    "diff": (887, "4 operations added, 4 changed; FLOPs 1.77 k → 887"),
    "compiled": (5800, "each device sends 836 B over data; XLA adds 3 all-reduces"),
}
"""The FLOPs and the answer that jpviz 1.0 gave for each of its files."""


@pytest.mark.parametrize("kind", VERSION_1_ANSWERS)
def test_each_kind_of_version_1_opens_whole(tmp_path, kind):
    path = FILES[f"version1/{kind}"]
    program, saved = jpviz.load(path), document(path=path)["program"]
    flops, answer = VERSION_1_ANSWERS[kind]
    assert program.flops == flops and answer in " ".join(str(program).split())
    program.save(tmp_path / "whole.txt")
    text = "".join((tmp_path / "whole.txt").read_text().split())
    for overlay in saved.get("overlays", ()):
        assert program._facts.answer.amounts == overlay.get("amounts", {})
        assert all(
            "".join(table["title"].split()) in text for table in overlay["tables"] if table["rows"]
        )
    found = [(finding.kind, finding.message) for finding in program.findings]
    assert found == [(finding["kind"], finding["message"]) for finding in saved.get("findings", ())]
    assert loaded(tmp_path, dumps(program._graph)) == program


def test_the_numbers_in_version_1_reach_the_table_and_the_totals():
    profile, compiled = (jpviz.load(FILES[f"version1/{kind}"]) for kind in ("profile", "compiled"))
    assert profile.totals["seconds"] == pytest.approx(198e-6, abs=5e-7)
    assert compiled.totals["communication_bytes"] == 836
    assert compiled.totals["xla_bytes"] == 900 + 848 + 1200
    for program, key in ((profile, "seconds"), (compiled, "communication_bytes")):
        amounts = [row[key] for row in program.table(by="line")]
        assert min(amounts) >= 0 and sum(amounts) == pytest.approx(program.totals[key])
    assert profile.totals["parameters"] is None
    assert compiled._facts.overlay("fusion") is None


VERSION_2_ANSWERS = {
    "trace": None,
    "run": "values",
    "profile": "time",
    "diff": "diff",
    "runs": "diff",
    "error": "error",
    "device": "roofline",
    "compiled": "communication",
}


@pytest.mark.parametrize("kind", VERSION_2_ANSWERS)
def test_each_kind_of_version_2_stores_no_words_and_opens(tmp_path, kind):
    path = FILES[f"version2/{kind}"]
    assert not {"overlays", "findings"} & document(path=path)["program"].keys()
    program = jpviz.load(path)
    answer = program._facts.answer
    assert (answer and answer.name) == VERSION_2_ANSWERS[kind]
    assert program.totals["parameters"] == 3 * 8 * 8 + 8 * 2 and str(program)
    assert loaded(tmp_path, dumps(program._graph)) == program


def test_version_2_means_what_it_meant():
    def totals(kind):
        return jpviz.load(FILES[f"version2/{kind}"]).totals

    kernels = document(path=FILES["version2/profile"])["program"]["profile"]["kernels"]
    assert totals("profile")["seconds"] == pytest.approx(sum(k["seconds"] for k in kernels))
    assert totals("compiled")["communication_bytes"] == 836
    assert totals("trace")["flops"] == totals("device")["flops"] == 5800
    found = jpviz.load(FILES["version2/run"]).findings[0]
    assert (found.kind, found.source) == ("nan", "make_files.py:24")


def test_version_1_means_what_it_meant():
    program = jpviz.load(VERSION_1)
    graph = program._graph
    assert [leaf.name for leaf in graph.inputs] == ["level", "w", "spare"]
    types = [graph.root.values[at].type.text for at in graph.root.inputs]
    assert types == ["f32[]", "f32[4@data,4]", "f32[2]"]
    assert (graph.statics, graph.mesh) == ((("steps", "4"),), (("data", 2),))
    assert graph.structures[1] == ("w", "*") and graph.compiled.memory.argument_bytes == 36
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


def test_a_row_is_read_by_its_layout(tmp_path):
    program = jpviz.load(VERSION_1)
    saved = json.loads(dumps(program._graph))
    del saved["checksum"]
    saved["layouts"]["value"] = ["type", "literal", "name"]
    for body in saved["program"]["bodies"]:
        padded = ([*row, *["", None][len(row) - 1 :]] for row in body["values"])
        body["values"] = [[type_, literal, name] for type_, name, literal in padded]
    assert loaded(tmp_path, saved) == program
    saved["layouts"]["value"][1] = "colour"
    with pytest.raises(ValueError, match=r"layouts\.value does not list the fields"):
        loaded(tmp_path, saved)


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
