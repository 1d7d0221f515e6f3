"""The lines that report progress outside a terminal."""

import io
import time

from rich.console import Console

from labelcurve.display import Display


def test_each_job_of_an_encoder_has_its_own_rate(monkeypatch):
    printed = io.StringIO()
    display = Display(Console(file=printed), None, "F1")
    display.embedding("small", 0, 10)
    display.embedding("small", 10, 10)
    display.stages["Embedding with small"].started -= 1_000  # other work came in between
    display.embedding("small", 0, 50)
    now = time.monotonic() + 100
    monkeypatch.setattr(time, "monotonic", lambda: now)
    display.embedding("small", 50, 50)
    assert printed.getvalue().splitlines()[-1] == "Embedding with small: 50/50 texts, 0.5/s"
