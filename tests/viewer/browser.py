"""Using the viewer as a person would, in either browser."""

import base64

from tests.pictures import Picture, assert_exact
from tests.viewer.drivers import eventually

_FIND = """(selector, text) => [...document.querySelectorAll(selector)].filter((element) =>
  element.getClientRects().length && (text === null ||
    (element.querySelector("text > tspan") ?? element).textContent.trim() === text))"""
_TEXTS = f"""(selector) => ({_FIND})(selector, null).map((element) =>
  (element.querySelector("text > tspan") ?? element).textContent.trim())"""
_RECT = f"""(selector, text, part) => {{
  const found = ({_FIND})(selector, text)[0];
  if (!found?.closest("#canvas")) found?.scrollIntoView({{ block: "nearest", inline: "nearest" }});
  return (found?.querySelector(part) ?? found)?.getBoundingClientRect().toJSON();
}}"""
_SETTLED = """async () => {
  for (let calm = 0; calm < 2; calm = document.body?.ariaBusy === "false" ? calm + 1 : 0)
    await new Promise(requestAnimationFrame);
}"""
_ON_SCREEN = """(selector) => {
  const room = document.querySelector("#canvas").getBoundingClientRect();
  return [...document.querySelectorAll(selector)].filter((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return right > room.left && left < room.right && bottom > room.top && top < room.bottom;
  }).length;
}"""
_SEARCH = """async (query) => {
  const box = document.querySelector("#search");
  const searches = () => performance.getEntriesByName("search").length;
  const before = searches();
  box.value = query;
  const wait = setTimeout;
  window.setTimeout = (then) => wait(then); // Skips the pause for more typing.
  box.dispatchEvent(new Event("input"));
  window.setTimeout = wait;
  while (searches() === before) await new Promise((then) => setTimeout(then, 10));
  return document.querySelector("#count").textContent;
}"""


_CATCH_DOWNLOAD = """() => {
  const make = URL.createObjectURL;
  window.file = new Promise((done) => (URL.createObjectURL = (blob) => (done(blob), make(blob))));
  HTMLAnchorElement.prototype.click = () => {};
}"""
_READ_DOWNLOAD = """() => new Promise(async (done) => {
  const reader = Object.assign(new FileReader(), { onload: () => done(reader.result) });
  reader.readAsDataURL(await file);
})"""


class Viewer:
    """A box is named by the first words on it, and anything else by its whole text."""

    def __init__(self, tab):
        self.tab = tab

    def ready(self):
        self.tab.run(_SETTLED)
        return self

    def texts(self, selector="#canvas .node"):
        return self.tab.run(_TEXTS, selector)

    def text(self, selector):
        """Waits until there is some."""
        return eventually(lambda: " ".join(self.texts(selector)), selector)

    def shows(self, selector, text):
        return eventually(lambda: text in " ".join(self.texts(selector)), f"{text} in {selector}")

    def attribute(self, selector, name):
        read = "(s, name) => [...document.querySelectorAll(s)].map((e) => e.getAttribute(name))"
        return self.tab.run(read, selector, name)

    def rect(self, selector, text=None, part=".shape"):
        return eventually(lambda: self.tab.run(_RECT, selector, text, part), f"{selector} {text}")

    def middle(self, selector, text=None, part=".shape"):
        rect = self.rect(selector, text, part)
        return rect["x"] + rect["width"] / 2, rect["y"] + rect["height"] / 2

    def on_screen(self, selector="#canvas .node > .shape"):
        return self.tab.run(_ON_SCREEN, selector)

    def click(self, selector, text=None, part=".shape", count=1):
        self.tab.click(*self.middle(selector, text, part), count)
        return self.ready()

    def select(self, title):
        return self.click("#canvas .node", title)

    def corner(self, title):
        return self.middle("#canvas :is(.node, .outline)", title, ".toggle")

    def toggle(self, title):
        self.tab.click(*self.corner(title))
        return self.ready()

    def press(self, *keys):
        for key in keys:
            self.tab.press(key)
            self.ready()
        return self

    def choose(self, selector, value):
        change = """(selector, value) => {
          const choice = document.querySelector(selector);
          choice.value = value;
          choice.dispatchEvent(new Event("change"));
        }"""
        self.tab.run(change, selector, value)
        return self.ready()

    def search(self, query):
        """How many matches there are."""
        heading = self.tab.run(_SEARCH, query)
        self.ready()
        return 0 if heading == "No match" else int(heading.split()[0].replace(",", ""))

    def go_to(self, query):
        self.search(query)
        return self.click("#matches .row")

    def export(self, format):
        self.tab.run(_CATCH_DOWNLOAD)
        return base64.b64decode(self.click(f"#{format}").tab.run(_READ_DOWNLOAD).partition(",")[2])

    def call(self):
        """What "copy as Python" gives."""
        text = self.click("#copy").tab.run("() => document.querySelector('#call').value")
        self.press("Escape")
        return text

    @property
    def selected(self):
        return " ".join(self.texts("#canvas .selected"))

    def state(self):
        """What is open, selected, coloured and searched for."""
        return self.tab.run("""() => [
          [...document.querySelectorAll("#canvas [data-id]")].map((box) =>
            [box.dataset.id, box.ariaExpanded, box.ariaSelected].join()),
          document.querySelector("#colour").value, document.querySelector("#search").value,
        ]""")


def assert_same_nodes(viewer, program):
    call = viewer.call()
    dot = eval(call, {"program": program})
    drawn = {
        n.id
        for n in Picture(dot).nodes.values()
        if not {"tag", "border", "legend"} & set(n.classes)
    }
    shown = viewer.attribute("#canvas .node[data-id]", "data-id")
    assert drawn == {id_.removeprefix("+") for id_ in shown}, call
    if "focus=" not in call.partition("opened=")[0]:
        assert_exact(program._graph, dot)
