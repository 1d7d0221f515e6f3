"""The GPU benchmark, rehearsed on the CPU."""

import json
import os
import subprocess
import sys
import time

import pytest

from labelcurve.benchmarks.speed.gpu.parts import run_part


@pytest.mark.slow
def test_the_tiny_version_fills_every_table(tmp_path):
    arguments = [
        sys.executable,
        "-m",
        "labelcurve.benchmarks.speed.gpu",
        "--tiny",
        "--out",
        tmp_path,
    ]
    printed = subprocess.check_output([*arguments, "mpnet", "small"], encoding="utf-8")
    rows = list(map(json.loads, (tmp_path / "gpu.jsonl").read_text("utf-8").splitlines()))
    sides = [row["side"] for row in rows if row["table"] == "encoding"]
    assert sides == ["in process"] * 2 + ["Ray actor"] * 2
    assert [row["outcome"] for row in rows if row["table"] == "parts"] == ["done"] * 2
    assert "GPU faster by" in printed.rpartition("}")[2]


@pytest.mark.slow
def test_a_part_that_fails_or_hangs_keeps_its_rows_and_stops_no_other(tmp_path):
    log = tmp_path / "log"
    outcomes = [run_part(fails, log, 60), run_part(hangs, log, 5)]
    assert outcomes == ["failed", "out of time"]
    assert log.read_text("utf-8").splitlines() == ['{"table": "first"}', '{"table": "second"}']


def fails(scratch):
    yield {"table": "first"}
    os._exit(1)


def hangs(scratch):
    yield {"table": "second"}
    time.sleep(600)
