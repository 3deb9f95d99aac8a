"""Chromium and Firefox behind one small interface, with real clicks and keys.

Playwright drives Chromium. It cannot drive a stock Firefox, so that one gets WebDriver BiDi.
"""

import contextlib
import itertools
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

PATIENCE = 30
"""Seconds."""
LAPTOP = (1366, 768)


def eventually(read, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := read()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)
    return found


@contextlib.contextmanager
def chromium():
    """The one on PATH, else Playwright's own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


class ChromiumTab:
    """`target` is the Playwright page, or the frame in it, in which scripts run."""

    def __init__(self, page, target=None):
        self.page, self._target = page, target or page
        self.faults = []
        page.on("console", lambda m: m.type in ("error", "warning") and self.faults.append(m.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))

    def goto(self, url):
        self.page.goto("about:blank")
        self.page.goto(url)

    def reload(self):
        self.page.reload()

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def run(self, function, *arguments):
        return self._target.evaluate(f"(given) => ({function})(...given)", list(arguments))

    def click(self, x, y, count=1):
        self.page.mouse.click(x, y, click_count=count)

    def press(self, key):
        self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.type(text)

    def frame(self, number):
        return ChromiumTab(self.page, self.page.main_frame.child_frames[number])


_KEYS = {
    "Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008",
    "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011", "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015",
}  # fmt: skip


class Session:
    """A WebDriver BiDi connection."""

    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self.faults = []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            if message.get("params", {}).get("level") in ("error", "warn"):
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextlib.contextmanager
def firefox():
    from websockets.sync.client import connect

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        Path(profile, "user.js").write_text('user_pref("ui.prefersReducedMotion", 1);')
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, **quiet) as process:
            try:
                note = Path(profile, "WebDriverBiDiServer.json")
                address = json.loads(eventually(lambda: note.exists() and note.read_text(), note))
                url = f"ws://{address['ws_host']}:{address['ws_port']}/session"
                with connect(url, max_size=None, proxy=None) as socket:
                    yield Session(socket)
            finally:
                process.terminate()


class FirefoxTab:
    def __init__(self, session, context=None, target=None):
        self._session, self.faults = session, session.faults
        self._context = context or session.send("browsingContext.create", type="tab")["context"]
        self._target = target or self._context

    def _send(self, method, **params):
        return self._session.send(method, context=self._context, **params)

    def close(self):
        self._send("browsingContext.close")

    def goto(self, url):
        for each in ("about:blank", url):
            self._send("browsingContext.navigate", url=each, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", wait="complete")

    def resize(self, width, height):
        self._send("browsingContext.setViewport", viewport={"width": width, "height": height})

    def run(self, function, *arguments):
        call = f"(async () => JSON.stringify(await ({function})(...{json.dumps(arguments)})))()"
        answer = self._session.send(
            "script.evaluate", expression=call, target={"context": self._target}, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"].get("value", "null"))

    def _perform(self, kind, actions):
        self._send("input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def click(self, x, y, count=1):
        press = [{"type": f"pointer{way}", "button": 0} for way in ("Down", "Up")]
        self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *press * count])
        self._send("input.releaseActions")  # Or the next click here would count as a second.

    def press(self, key):
        keys = [_KEYS.get(part, part) for part in ([key] if len(key) == 1 else key.split("+"))]
        downs = [{"type": "keyDown", "value": each} for each in keys]
        self._perform("key", downs + [{"type": "keyUp", "value": each} for each in keys[::-1]])

    def type(self, text):
        strokes = [{"type": f"key{way}", "value": key} for key in text for way in ("Down", "Up")]
        self._perform("key", strokes)

    def frame(self, number):
        (tree,) = self._session.send("browsingContext.getTree", root=self._context)["contexts"]
        return FirefoxTab(self._session, self._context, tree["children"][number]["context"])
