"""The labelling page: how soon the next text shows, and how well its loop chooses rows."""

import csv
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelcurve.benchmarks.speed.labelling import ASPECTS, FILLER, VECTORS, make_export
from labelcurve.benchmarks.speed.page_driver import Client, Server, chromium
from labelcurve.benchmarks.speed.page_replay import replay

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

# From the key's own time stamp until the frame with another text has been drawn.
PROBE = """() => {
  window.shown = [];
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  new MutationObserver(() => {
    const [since, fittedOn] = [pressed, Number(text.dataset.fittedOn)];
    const note = () => shown.push([performance.now() - since, fittedOn]);
    requestAnimationFrame(() => setTimeout(note));
  }).observe(text, { childList: true });
}"""
HAS_TEXT = "() => editor.checkVisibility() && text.textContent"
NAMES = [f"person{number}" for number in range(10)]


def _gold(text: str) -> int:
    return ASPECTS.index(text.partition(":")[0])


def _label_by_calls(client: Client, seconds: int, delay: float, given: list[float]) -> list[float]:
    """One answer a second. Returns how long each took to be saved and replaced, in ms."""
    began, took = time.perf_counter() + delay, []
    client.top_up()
    for second in range(seconds):
        time.sleep(max(began + second - time.perf_counter(), 0))
        given.append(start := time.perf_counter())
        client.answer([_gold(client.queue[0]["text"])])
        client.top_up()
        took.append(1000 * (time.perf_counter() - start))
    return took


def _label_together(page: Page, others: Sequence[Client], seconds: int, given: list[float]) -> Any:
    """One person in Chromium, and the others by the same calls. `given` counts all answers."""
    waits, ages, began = [], [], time.perf_counter()
    with ThreadPoolExecutor(len(NAMES)) as threads:
        running = [
            threads.submit(_label_by_calls, client, seconds, (1 + index) / len(NAMES), given)
            for index, client in enumerate(others)
        ]
        for second in range(seconds):
            time.sleep(max(began + second - time.perf_counter(), 0))
            page.keyboard.press(str(1 + _gold(page.wait_for_function(HAS_TEXT).json_value())))
            given.append(time.perf_counter())
            answers = len(given)
            time.sleep(0.5)  # asking at once would keep the browser from drawing
            wait, fitted_on = page.wait_for_function("() => shown.pop()").json_value()
            waits.append(wait)
            ages.append(answers - fitted_on)
        calls = [own for one in running for own in one.result()]
    return {
        "what": "the next text",
        "people": 1 + len(others),
        "answers before": len(given) - seconds * (1 + len(others)),
        "median ms": float(np.median(waits)),
        "p95 ms": float(np.percentile(waits, 95)),
        "model's age, median": float(np.median(ages)),
        "model's age, most": max(ages),
        "save and fetch, p95 ms": float(np.percentile(calls, 95)) if calls else None,
        "vectors": VECTORS,
    }


def _options(file: Path) -> list[object]:
    return [file, "--aspects", ",".join(ASPECTS), "--single-label", "--port", 0, "--overlap", 0]


def time_key_presses(browser: Browser, folder: Path, rows: int, seconds: int) -> list[Any]:
    make_export(file := folder / "cached.csv", folder / "cache", rows)
    with Server(*_options(file), "--people", ",".join(NAMES), cache=folder / "cache") as server:
        others, given = [Client(server.links[name]) for name in NAMES[1:]], list[float]()
        while not others[0].state.get("fitted_on"):  # the first model is not waited for in use
            _label_by_calls(others[0], 1, 1, given)
        (page := browser.new_page()).goto(server.links[NAMES[0]])
        page.wait_for_function(HAS_TEXT)
        page.evaluate(PROBE)
        found = [_label_together(page, others, seconds, given)]
        _label_together(page, [], 3, given)  # the rows that were fetched among the ten
        found.append(_label_together(page, [], seconds, given))
        page.close()
    return [own | {"rows": rows} for own in found]


def time_first_text(browser: Browser, folder: Path, rows: int) -> dict[str, Any]:
    """From starting the command, with an empty cache."""
    words = np.random.default_rng(1).choice(FILLER.split(), (rows, 20)).tolist()
    with (file := folder / "uncached.csv").open("w", newline="") as out:
        texts = ([f"{ASPECTS[n % len(ASPECTS)]}: {' '.join(own)}."] for n, own in enumerate(words))
        csv.writer(out).writerows([["text"], *texts])
    page, began = browser.new_page(), time.perf_counter()
    with Server(*_options(file), "--people", "one,two", cache=folder / "empty") as server:
        page.goto(server.links["one"])
        page.wait_for_function(HAS_TEXT, timeout=0)
        first, client = time.perf_counter() - began, Client(server.links["two"])
        while not client.state.get("fitted_on"):
            _label_by_calls(client, 1, 0.5, [])
        model = time.perf_counter() - began
        page.close()
    return {"what": "uncached", "rows": rows, "first text, s": first, "first model, s": model}


def measure(rows: int = 100_000, seconds: int = 30, seeds: int = 1) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        found = time_key_presses(browser, Path(scratch), rows, seconds)
        found.append(time_first_text(browser, Path(scratch), rows))
    return [*found, *(replay(name, seeds) for name in ("mams", "semeval2016/en") if seeds)]
