"""Headless Chromium, driven through ChromeDriver with real clicks and keys. It can reach only loopback.

with chromium(folder) as browser:
    browser.open(service.url)
    browser.click("nav a", "Runs")                 # A CSS selector, and a part of the element's text.
    browser.wait_for("tbody tr", "compact")
"""

import base64
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from harness.servers import answers, free_port, running
from harness.service import PATIENCE_SECONDS, Found, until

# As the WebDriver specification encodes them.
TAB, ENTER, ESCAPE, BACKSPACE = "\ue004", "\ue007", "\ue00c", "\ue003"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"
_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-breakpad",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-features=AutofillServerCommunication,OptimizationHints,NetworkTimeServiceQuerying,Translate",
    "--metrics-recording-only",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_FIND = """const [selector, text] = arguments;
    return [...document.querySelectorAll(selector)].filter(
        (each) => each.checkVisibility() && `${each.innerText}\\n${each.ariaLabel ?? ""}`.includes(text))"""


class DriverError(Exception):
    pass


class Browser:
    def __init__(self, url: str) -> None:
        self._url = url
        self._http = requests.Session()
        self._http.trust_env = False

    def command(self, path: str, body: Any = None, method: str = "POST") -> Any:
        reply = self._http.request(method, f"{self._url}{path}", json=body, timeout=PATIENCE_SECONDS)
        value = reply.json()["value"]
        if not reply.ok:
            raise DriverError(value["message"])
        return value

    def open(self, url: str) -> None:
        self.command("/url", {"url": url})

    def run(self, script: str, *args: object) -> Any:
        """The body of a function, which may return a promise."""
        return self.command("/execute/sync", {"script": script, "args": args})

    def devtools(self, name: str, **parameters: object) -> Any:
        return self.command("/goog/cdp/execute", {"cmd": name, "params": parameters})

    def emulate(self, scheme: str = "light", width: int = 1360, height: int = 900) -> None:
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.devtools("Emulation.setEmulatedMedia", features=[feature])
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def texts(self, selector: str, text: str = "") -> list[str]:
        """Of the visible elements that match now."""
        return list(self.run(f"{_FIND}.map((each) => each.innerText)", selector, text))

    def wait_until(self, condition: Callable[[], Found | None], what: object = "a condition") -> Found:
        """As `until`, but an error on the page ends the wait."""

        def check() -> Found | None:
            errors = self.errors()
            assert not errors, errors[:5]
            return condition()

        return until(check, lambda: f"{what} in:\n{self.run('return document.body.innerText')}")

    def wait_for(self, selector: str, text: str = "") -> str:
        """Gives the first such element's text."""
        return self.wait_until(lambda: self.texts(selector, text), (selector, text))[0]

    def wait_for_count(self, selector: str, count: int) -> None:
        self.wait_until(lambda: len(self.texts(selector)) == count, (selector, count))

    def _act(self, selector: str, text: str, verb: str, body: object) -> None:
        def attempt() -> bool:
            found = self.run(f"{_FIND}.filter((each) => !each.disabled)", selector, text)
            try:
                if found:
                    self.command(f"/element/{found[0][_ELEMENT]}/{verb}", body)
            except DriverError as error:
                if "stale element" not in str(error):
                    raise
                return False
            return bool(found)

        self.wait_until(attempt, (selector, text))

    def click(self, selector: str, text: str = "") -> None:
        self._act(selector, text, "click", {})

    def type(self, selector: str, keys: str) -> None:
        self._act(selector, "", "value", {"text": keys})

    def press(self, keys: str) -> None:
        """Wherever the focus is."""
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.command("/actions", {"actions": [{"type": "key", "id": "keys", "actions": strokes}]})

    def errors(self) -> list[str]:
        """Exceptions and breaches of the page's policy since the last call, without failed requests."""
        entries = self.command("/se/log", {"type": "browser"})
        return [
            each["message"] for each in entries if each["level"] == "SEVERE" and each["source"] != "network"
        ]

    def screenshot(self) -> bytes:
        return base64.b64decode(self.command("/screenshot", method="GET"))


@contextmanager
def chromium(folder: Path) -> Iterator[Browser]:
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver, "chromium and chromedriver are not in PATH: ./dev test installs them"
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    # With a pipe, the browser ends when its driver does. As root it starts only without its sandbox.
    flags = [*_FLAGS, "--remote-debugging-pipe", f"--user-data-dir={folder}/profile"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    wanted = {
        "goog:chromeOptions": {"binary": program, "args": flags},
        "goog:loggingPrefs": {"browser": "SEVERE"},
    }
    home = {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder), "XDG_CACHE_HOME": str(folder)}
    with running([driver, f"--port={port}"], folder, lambda: answers(f"{url}/status"), home):
        session = Browser(url).command("/session", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
        browser = Browser(f"{url}/session/{session}")
        try:
            browser.emulate()
            yield browser
        finally:
            browser.command("", method="DELETE")
