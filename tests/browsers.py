"""The viewer's server in this process, and browsers to drive it."""

import base64
import hashlib
import io
import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from websockets.sync.client import connect

from stic.models.registry import FinderFile
from stic.viewer.access import Access
from stic.viewer.server import web_server
from stic.viewer.workspace import Workspace

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
PATIENCE_S = 60
READY = "!document.body.inert && location.hash"


def searching_once(search):
    """Test after test opens the same few volumes."""
    results = {}

    def remembering(volume, model):
        key = hashlib.sha256(volume.data[0].tobytes() + volume.spacing_mm.tobytes()).digest()
        return results.get(key) or results.setdefault(key, search(volume, model))

    return remembering


def workspace_of(source, reader="", blind=False, labels=None):
    return Workspace(source, labels, FinderFile.of(), reader, blind, None, False)


@contextmanager
def served(*arguments, **options):
    """The address of a viewer on `workspace_of` these."""
    workspace = workspace_of(*arguments, **options)
    access = Access.open(workspace.identity, 0)
    address, server = access.address, web_server(workspace, access)
    thread = threading.Thread(target=server.run, args=([access.listener],))
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


@contextmanager
def chromium():
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


class Reader:
    """A person at the viewer's page. A place in a picture is (x, y), in its widths from the centre."""

    def __init__(self, page, address):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.goto(address)
        self.wait()

    def wait(self):
        until(lambda: self.page.evaluate(READY))

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def save(self, answer="Saved"):
        self.press("Control+s")
        self.sees("#message", answer)

    def chips(self):
        names, chips = (self.page.locator(f".panel {part}").all_text_contents() for part in ("h3", ".chip"))
        return dict(zip(names, chips, strict=True))

    def name_view(self, key, name):
        self.press(key)
        self.page.fill("#view-name", name)
        with self.page.expect_response(lambda response: "name?" in response.url):
            self.press("Enter")

    def picture(self, number=0):
        return self.page.locator(".panel .picture").nth(number)

    def cut(self, canvas):
        """What it shows, once it has every phase."""
        until(lambda: self.page.evaluate("import('./screens.js').then((screens) => screens.isSettled())"))
        return json.loads(canvas.get_attribute("data-shown"))[1]

    def pixels(self, canvas):
        values = canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(values))).convert("RGBA"))

    def point_at(self, canvas, place, steps=1):
        box = canvas.bounding_box()
        x, y = (box[corner] + (0.5 + share) * box["width"] for corner, share in zip("xy", place, strict=True))
        self.page.mouse.move(x, y, steps=steps)

    def drag(self, canvas, start, end, key=None):
        self.point_at(canvas, start)
        if key:
            self.page.keyboard.down(key)
        self.page.mouse.down()
        self.point_at(canvas, end, steps=3)
        self.page.mouse.up()
        if key:
            self.page.keyboard.up(key)

    def click(self, canvas, place):
        self.drag(canvas, place, place)


class Firefox:
    """Playwright drives only its own builds of Firefox, so this speaks WebDriver BiDi to the system's."""

    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]

    @classmethod
    @contextmanager
    def started(cls, program, profile):
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as child:
            try:
                address = next(line.split()[-1] for line in child.stderr if "ws://" in line)
                with connect(f"{address}/session", proxy=None) as socket:
                    yield cls(socket)
            finally:
                child.kill()

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(PATIENCE_S))
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, address):
        self._call("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def evaluate(self, expression):
        code, target = f"JSON.stringify(({expression}) ?? null)", {"context": self._tab}
        return json.loads(
            self._call("script.evaluate", expression=code, target=target, awaitPromise=False)["result"]["value"]
        )

    def perform(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._tab, actions=[source])

    def press(self, keys):
        self.perform("key", *({"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")))
