"""The page as Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from simulated_results import Corpus, Method, simulate

from labelcurve.benchmarks.report.write import write_report

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,900 --dump-dom"
)
PROBE = """
<script>
const chart = document.querySelector("svg"), frame = chart.getBoundingClientRect();
const names = [...chart.querySelectorAll("[data-arm] text")];
const boxes = names.map((name) => name.getBoundingClientRect());
const bands = () =>
  [...chart.querySelectorAll(".band")].filter((band) => getComputedStyle(band).display != "none");
const found = {
  names: names.length,
  overlapping: boxes.slice(1).filter((box, above) => box.top < boxes[above].bottom - 1).length,
  cut_off: boxes.filter((box) => box.right > frame.right || box.top < frame.top).length,
  verdict_on_first_screen: verdict.getBoundingClientRect().bottom < innerHeight,
  scrolls_sideways: document.documentElement.scrollWidth > innerWidth,
  requests: performance.getEntriesByType("resource").length,
  bands_at_first: bands().length,
};
const worst = names.find((name) => name.textContent == "worst");
worst.dispatchEvent(new MouseEvent("click", { bubbles: true }));
found.bands_after_click = bands().map((band) => band.parentNode.querySelector("title").textContent);
document.title = JSON.stringify(found);
</script>
"""


@pytest.mark.slow
@pytest.mark.parametrize("strategies", [6, 20])
def test_page_is_readable_and_interactive(strategies: int, tmp_path: Path) -> None:
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    methods = [Method("random"), Method("worst", -0.5)]
    methods += [Method(f"a_long_strategy_name(k={n})", 0.3) for n in range(strategies - 2)]
    write_report(simulate(methods, [Corpus("a"), Corpus("b")]), tmp_path)
    page = tmp_path / "report.html"
    page.write_text(page.read_text("utf-8") + PROBE, "utf-8")

    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    profile = f"--user-data-dir={tmp_path / 'profile'}"
    command = [chromium, *FLAGS.split(), *as_root, profile, page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(html.unescape(re.findall("<title>(.*?)</title>", dom)[0])) == {
        "names": strategies,
        "overlapping": 0,
        "cut_off": 0,
        "verdict_on_first_screen": True,
        "scrolls_sideways": False,
        "requests": 0,
        "bands_at_first": 2,
        "bands_after_click": ["worst"],
    }
