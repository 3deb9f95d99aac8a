"""The viewer in Chromium: a deep program beside a shallow one, and beside jaxviz's page."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.drawing import seconds_to_svg, timed
from benchmarks.harness import Result, in_fresh_process
from benchmarks.peers import environment
from tests.viewer.browser import Viewer
from tests.viewer.drivers import ChromiumTab, chromium

ROUNDS = 5
SMALL, LARGE = 12, 120
PATIENCE_MS = 180_000
QUERIES = (
    "dot_general", "f32", "Dense", "Block_77 mul backward", "Block_9/FeedForward_0", "models.py",
    "params['params']['Block_101']['LayerNorm_0']['scale']",
)  # fmt: skip

# The same probe for both tools: from navigation to the frame after the first label is in the page.
_FIRST_PICTURE = """
const afterFrame = (then) => requestAnimationFrame(() => setTimeout(then));
new MutationObserver((_, observer) => {
  if (!document.querySelector("svg text")) return;
  observer.disconnect();
  afterFrame(() => (window.firstPicture = performance.now()));
}).observe(document, { childList: true, subtree: true });
"""
_OPEN = """(title) => new Promise((done) => {
  const named = (node) => node.querySelector("tspan").textContent.includes(title);
  const toggle = [...document.querySelectorAll(".node")].find(named).querySelector(".toggle");
  const start = performance.now();
  const report = () => done(performance.now() - start);
  const finish = () => requestAnimationFrame(() => setTimeout(report));
  new MutationObserver(finish).observe(document.querySelector("#world"), { childList: true });
  toggle.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
})"""


def _write(path: Path, tool: str, model: str, layers: int) -> float:
    """The seconds from the call to the file."""
    program = f"fn, args = models.{model}({layers})"
    if tool == "jpviz":
        code = timed(f"jpviz.trace(fn)(*args).save({str(path)!r})", "import jpviz", program)
        return in_fresh_process(code)["seconds"]
    page = "jaxviz.trace_model(fn, *args, return_html=True)"
    code = timed(
        f"pathlib.Path({str(path)!r}).write_text({page})", "import jaxviz, pathlib", program
    )
    return in_fresh_process(code, environment("jaxviz"))["seconds"]


def _visit(browser, path: Path, groups: tuple[str, ...]) -> list[float]:
    """The seconds to the first picture, with cold caches, and then to open each group."""
    with browser.new_context(offline=True, viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.add_init_script(_FIRST_PICTURE)
        page.goto(path.as_uri(), wait_until="commit")
        times = [page.wait_for_function("() => window.firstPicture", polling=250).json_value()]
        for title in groups:
            page.wait_for_timeout(500)  # As a person would, and until the last motion has ended.
            times.append(page.evaluate(_OPEN, title))
    return [milliseconds / 1000 for milliseconds in times]


def _slowest_search(browser, path: Path) -> float:
    """The seconds from a query to its list of matches: the median of the slowest query."""
    with browser.new_page() as page:
        page.goto(path.as_uri())
        viewer = Viewer(ChromiumTab(page)).ready()

        def seconds(query: str) -> float:
            assert viewer.search(query), query
            return page.evaluate("performance.getEntriesByName('search').at(-1).duration") / 1000

        rounds = [[seconds(query) for query in QUERIES] for _ in range(ROUNDS)]
    return max(map(statistics.median, zip(*rounds)))


def _groups(tool: str, model: str, layers: int) -> tuple[str, ...]:
    if (tool, model) != ("jpviz", "linen_train_step"):
        return ()
    inward = (f"Block ×{layers}", "Block_0", "MultiHeadDotProductAttention_0")
    return (*inward, "optimizer.update", f"∂ Block ×{layers}")


def measure() -> list[Result]:
    step, deep = (("jpviz", "linen_train_step", layers) for layers in (SMALL, LARGE))
    forward = ("jpviz", "linen_transformer", SMALL)
    their_step, their_forward = (("jaxviz", *case[1:]) for case in (step, forward))
    cases = (step, deep, forward, their_step, their_forward)
    with tempfile.TemporaryDirectory() as folder:
        paths = {case: Path(folder, f"{at}.html") for at, case in enumerate(cases)}
        for case in (deep, forward, their_forward):
            _write(paths[case], *case)
        writing = [{c: _write(paths[c], *c) for c in (step, their_step)} for _ in range(ROUNDS)]
        size = paths[step].stat().st_size / 1e6
        with chromium() as browser:
            rounds = [
                {case: _visit(browser, path, _groups(*case)) for case, path in paths.items()}
                for _ in range(ROUNDS)
            ]
            searching = _slowest_search(browser, paths[deep])
    medians = {case: [*map(statistics.median, zip(*(r[case] for r in rounds)))] for case in cases}
    first = {case: times[0] for case, times in medians.items()}
    opening = {case: statistics.median(medians[case][1:]) for case in (step, deep)}
    whole = {c: statistics.median(r[c] for r in writing) + first[c] for c in (step, their_step)}
    slowest = f"the slowest of five takes {max(medians[deep][1:]):.2f} s"
    figures = (
        ("first picture, 120 layers beside 12", first[deep], first[step], 2),
        ("first picture of the train step, beside jaxviz", first[step], first[their_step], 1),
        (
            "first picture of the transformer, beside jaxviz",
            first[forward],
            first[their_forward],
            1,
        ),
        ("call to picture of the train step, beside jaxviz", whole[step], whole[their_step], 1),
        ("opening a group, 120 layers beside 12", opening[deep], opening[step], 2),
        ("opening a group at 12 layers, beside 100 ms", opening[step], 0.1, 1.5),
        ("opening a group at 120 layers, beside 100 ms", opening[deep], 0.1, 1.5, "s", slowest),
        ("the slowest search at 120 layers, beside 100 ms", searching, 0.1, 1),
        ("the page at 12 layers, beside 3 MB", size, 3, 1, "MB"),
    )
    static = "Train step to SVG, beside jaxviz's call to picture"
    return [
        Result(static, seconds_to_svg(), whole[their_step], 1),
        *(Result(f"Viewer: {name}", *rest) for name, *rest in figures),
    ]
