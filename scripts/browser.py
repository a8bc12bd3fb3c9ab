"""Drives headless Chromium through its DevTools pipe, for the HTML report's tests and benchmark."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"]
PATIENCE_SECONDS = 120
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36,
             "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8
Point = tuple[float, float]


class Page:
    """One tab. A console message, an exception, a dialog or a request for anything but the page
    itself raises an AssertionError."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.commands, self.replies = process.stdin, process.stdout
        self.unread, self.last_id, self.url, self.is_loaded = b"", 0, "", False
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], PATIENCE_SECONDS)[0], "Chromium is silent"
            more = os.read(self.replies.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        assert event not in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled",
                             "Log.entryAdded", "Page.javascriptDialogOpening"), message
        if event == "Network.requestWillBeSent":
            assert message["params"]["request"]["url"] == self.url, message
        self.is_loaded |= event == "Page.loadEventFired"
        return message

    def call(self, method: str, **parameters: object) -> Any:
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        self.commands.flush()
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path: str | Path, width: int = 1400, height: int = 900,
             scheme: str = "light") -> None:
        """Returns once the page has been drawn."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.url, self.is_loaded = Path(path).resolve().as_uri(), False
        self.call("Page.navigate", url=self.url)
        while not self.is_loaded:
            self.receive()
        self.value("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def value(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        return list(self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                               ".map((element) => element.textContent)"))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def locate(self, selector: str, across: float = 0.5, down: float = 0.5) -> Point:
        """A point of an element, by shares of its size, once it has been brought into sight."""
        element = f"document.querySelector({json.dumps(selector)})"
        self.value(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.value(f"{element}.getBoundingClientRect().toJSON()")
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def drag(self, start: Point, end: Point) -> None:
        for kind, (x, y), buttons in (("mouseMoved", start, 0), ("mousePressed", start, 1),
                                      ("mouseMoved", end, 1), ("mouseReleased", end, 0)):
            is_hover = kind == "mouseMoved" and not buttons
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, buttons=buttons,
                      button="none" if is_hover else "left", clickCount=1)

    def click(self, selector: str, across: float = 0.5, down: float = 0.5) -> None:
        point = self.locate(selector, across, down)
        self.drag(point, point)

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          modifiers=modifiers, windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def screenshot(self, path: str | Path) -> None:
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextmanager
def browser() -> Iterator[Page]:
    """Starts $CHROMIUM, or else the chromium on the PATH."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "there is no chromium on the PATH; install it, or set CHROMIUM"
    flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)  # its sandbox refuses root
    with tempfile.TemporaryDirectory(prefix="heapsieve-", ignore_cleanup_errors=True) as home:
        # Chromium reads commands from descriptor 3 and replies on 4.
        with subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
                               program, *flags, f"--user-data-dir={home}"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Page(process)
            except BaseException:
                process.terminate()
                raise
        # Leaving that block closed the pipe, at which Chromium shuts down in good order.
