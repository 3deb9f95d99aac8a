"""Mermaid itself, in Chromium, parses and draws what we write. Needs `npm ci` in this folder.

Version 13 has a parser of its own, and sites lag behind it, so version 11 is checked too.
"""

import random
import shutil
from pathlib import Path

import pytest

import jpviz
from jpviz._output.mermaid import to_mermaid
from jpviz._view.diagram import Arrow, Box, Diagram, line
from jpviz._view.options import checked
from jpviz._view.pictures import diagram_of
from tests.programs import constructs
from tests.store.samples import VERSION_1

pytestmark = pytest.mark.once

PARSE_11 = """async text => {
  await mermaid.parse(text);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
  const inside = db.getSubGraphs().flatMap(group => group.nodes.map(node => [node, group.id]));
  const edges = db.getEdges().filter(e => e.stroke !== "invisible").map(e => [e.start, e.end]);
  return [[...db.getVertices().keys()], Object.fromEntries(inside), edges];
}"""
DRAW = """async text => {
  document.body.innerHTML = (await mermaid.render("picture", text)).svg;
  const all = (query, within = document) => [...within.querySelectorAll(query)];
  const labels = all("foreignObject, text");
  return {
    labels: labels.map(label => label.textContent),
    tags: labels.flatMap(label => all("*", label).map(e => e.localName)),
    parts: all("[data-ast]:not(.edge-thickness-invisible)").map(e => e.dataset.ast),
  };
}"""
AWKWARD = [
    "</script><img src=x onerror=alert(1)>", 'say "hi"', "a]) --> b", "__call__", "*a* **b**",
    "`code`", "# title", "1. one", "- item", "+", "---", "[a](b)", "![a](b)", "#35;", "&amp;",
    "$$x^2$$", "fa:fa-car", "%%{init: {}}%%", "%% note", "direction LR", "style a:#fff;", "end",
    "a\\nb", "params['w']", "x @ w", "a | b", "~~gone~~", "größe 尺寸", "a@{shape: icon}",
    "http://example.invalid", "snake_case_name", "accTitle: x", "100%",
]  # fmt: skip


@pytest.fixture(scope="module")
def pages():
    playwright = pytest.importorskip("playwright.sync_api")
    packages = Path(__file__).with_name("node_modules")
    assert packages.exists(), "run: npm ci --ignore-scripts --prefix tests/mermaid"
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        pages = {11: browser.new_page(offline=True), 13: browser.new_page(offline=True)}
        for version, package in ((11, "mermaid-11"), (13, "mermaid")):
            pages[version].add_script_tag(path=packages / package / "dist/mermaid.min.js")
        yield pages
        browser.close()


@pytest.fixture(params=[11, 13])
def page(pages, request):
    return pages[request.param]


def diagrams():
    for name in ("cond_in_while_in_scan", "prints_and_callback", "awkward_names"):
        function, args = constructs.CASES[name]()
        facts = jpviz.trace(function)(*args)._facts
        yield diagram_of(facts, checked(collapse_primitives=False, max_nodes=None))
    function, args = constructs.grad_of_scan()
    yield diagram_of(jpviz.trace(function)(*args)._facts, checked())
    for options in ({}, {"focus": "project", "color_by": "bytes"}, {"max_nodes": 3}):
        yield diagram_of(jpviz.load(VERSION_1)._facts, checked(**options))


def test_mermaid_reads_the_nodes_groups_and_edges_of_the_picture(pages):
    for diagram in diagrams():
        nodes, parents, edges = pages[11].evaluate(PARSE_11, to_mermaid(diagram))
        outlines = {box.id for box in diagram.frames if box.lines}
        assert set(nodes) - outlines == {"heading", *(box.id for box in diagram.nodes)}
        around = {box.id: box.parent for box in (*diagram.nodes, *diagram.frames)}
        for id_ in around:  # Mermaid has no use for the frames that only hold columns.
            while around[id_] and around[id_] not in outlines:
                around[id_] = around[around[id_]]
        drawn = outlines | {box.id for box in diagram.nodes}
        assert parents == {id_: around[id_] for id_ in drawn if around[id_]}
        arrows = (arrow for arrow in diagram.arrows if arrow.stroke.dash != "invis")
        assert edges == [[a.leaves or a.source, a.enters or a.target] for a in arrows]
        assert sorted(pages[13].evaluate(DRAW, to_mermaid(diagram))["parts"]) == sorted([
            *(f"n:{node}" for node in set(nodes) - outlines),
            *(f"s:{group}" for group in outlines),
            *(f"e:{source}>{target}" for source, target in edges),
        ])  # fmt: skip


def test_the_check_can_fail(page):
    with pytest.raises(Exception, match="line 2"):
        page.evaluate(DRAW, 'flowchart TB\n  a["one"] --> b(two"]')


def test_users_words_stay_text_on_nodes_groups_and_edges(page):
    draw = random.Random(0)
    noise = ["".join(draw.choices("ab1_*[]()<>#;:&%-.`'\"\\|=", k=8)) for _ in range(8)]
    words = AWKWARD + noise
    lines = list(enumerate(line((word, "plain")) for word in words))
    outlines = [Box(f"g{at}", "function", "group", (text,)) for at, text in lines]
    nodes = [Box(f"op{at}", "op a", "op", (text,), parent=f"g{at}") for at, text in lines]
    arrows = [Arrow(f"op{at}", f"op{at}", "data", "data", text) for at, text in lines]
    diagram = Diagram((), (), tuple(outlines), tuple(nodes), tuple(arrows))
    drawn = page.evaluate(DRAW, to_mermaid(diagram))
    labels = [label.replace(" ", "") for label in drawn["labels"]]  # Wrapping drops spaces.
    assert [word for word in words if labels.count(word.replace(" ", "")) != 3] == []
    assert set(drawn["tags"]) <= {"div", "span", "p", "tspan"}


def test_an_answer_shows_and_draws(page, tmp_path):
    jpviz.load(VERSION_1).save(tmp_path / "answer.mmd")
    labels = page.evaluate(DRAW, (tmp_path / "answer.mmd").read_text())["labels"]
    assert any("Values: first NaN" in label for label in labels)
    assert any("log" in label and "first NaN" in label for label in labels)


def test_too_many_edges_for_mermaid_gives_a_warning(pages):
    def with_edges(count):
        nodes = (Box("a", "op a", "op", ()), Box("b", "op b", "op", ()))
        return to_mermaid(Diagram((), (), (), nodes, (Arrow("a", "b", "data", "data"),) * count))

    assert len(pages[11].evaluate(PARSE_11, with_edges(499))[2]) == 499
    with pytest.warns(UserWarning, match="at most 500 edges"):
        text = with_edges(500)
    with pytest.raises(Exception, match="Edge limit"):
        pages[11].evaluate(PARSE_11, text)
