"""`labelcurve label` in a process of its own, and ways to use it. The tests use these too."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.request import ProxyHandler, Request, build_opener

if TYPE_CHECKING:
    from playwright.sync_api import Browser

OFF_THE_NETWORK = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server"
)


class Server:
    """It is killed on leaving."""

    def __init__(self, *arguments: object, cache: Path | None = None) -> None:
        command = [sys.executable, "-m", "labelcurve", "label", *map(str, arguments)]
        environment = os.environ | ({"LABELCURVE_CACHE": str(cache)} if cache else {})
        self.process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        self.links: dict[str, str] = {}
        for line in self.process.stdout or ():
            if found := re.fullmatch(r"(.+): (http\S+)\n", line):
                self.links[found[1]] = found[2]
            elif self.links:
                return
        raise RuntimeError(f"{command} ended with status {self.process.wait()}.")

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()


class Client:
    """It makes the calls that a browser's tab makes."""

    def __init__(self, link: str) -> None:
        self.address, self.token = link.split("#")
        self.tab, self.queue = uuid.uuid4().hex, list[dict[str, Any]]()
        self.state: dict[str, Any] = {}
        self._opener = build_opener(ProxyHandler({}))

    def call(self, path: str, **body: object) -> Any:
        content = json.dumps({"tab": self.tab, **body}).encode() if body else None
        headers = {"Authorization": f"Bearer {self.token}"}
        request = Request(f"{self.address}api/{path}", content, headers)
        with self._opener.open(request, timeout=60) as response:
            found = json.load(response)
        self.state = found.get("state", self.state)
        return found

    def top_up(self, ready: int = 3) -> None:
        """Until there is at least one row."""
        while True:
            have = [row["key"] for row in self.queue]
            self.queue += self.call("rows", have=have, want=ready - len(have))["rows"]
            if self.queue:
                return
            time.sleep(0.05)

    def answer(self, labels: list[int]) -> str:
        """The key of the row, once that is saved."""
        key, asked = self.queue.pop(0)["key"], [own["id"] for own in self.state["aspects"]]
        reply = {"id": uuid.uuid4().hex, "key": key, "labels": labels, "asked": asked}
        if refused := self.call("answers", replies=[reply])["refused"]:
            raise RuntimeError(refused)
        return str(key)


@contextmanager
def chromium() -> Iterator[Browser]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path, flags = shutil.which("chromium"), OFF_THE_NETWORK.split()
        yield (browser := playwright.chromium.launch(executable_path=path, args=flags))
        browser.close()
