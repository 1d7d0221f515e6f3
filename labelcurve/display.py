"""Live progress: bars and a ranking in a terminal, plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from labelcurve.engine.progress import Progress, Ranking
from labelcurve.terminal import errors, plain

SECONDS_BETWEEN_LINES = 10.0
SECONDS_BETWEEN_FRAMES = 0.25
ARMS_SHOWN = 8


@dataclass
class Stage:
    title: str
    unit: str
    done_before: int
    done: int = 0
    total: int = 0
    started: float = field(default_factory=time.monotonic)
    rate: float = 0.0

    def advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        self.rate = (done - self.done_before) / max(time.monotonic() - self.started, 1e-3)

    def status(self) -> str:
        parts = [f"{self.done:,}/{self.total:,} {self.unit}"]
        if self.rate:
            parts.append(f"{self.rate:,.1f}/s")
            if self.done < self.total:
                parts.append(
                    f"{timedelta(seconds=round((self.total - self.done) / self.rate))} left"
                )
        return ", ".join(parts)


class Display(Progress):
    def __init__(self, console: Console, live: Live | None, ranked_by: str) -> None:
        self.console, self.live, self.ranked_by = console, live, ranked_by
        self.stages: dict[str, Stage] = {}
        self.ranking: Ranking = list
        self.shown_at = 0.0
        self.notes: set[str] = set()

    def note(self, message: str) -> None:
        self.notes.add(message)
        self.console.print(plain(message), soft_wrap=True)

    def embedding(self, encoder: str, done: int, total: int) -> None:
        self._update(f"Embedding with {encoder}", "texts", done, total)

    def annotating(self, model: str, done: int, total: int) -> None:
        self._update(f"Asking {model}", "texts", done, total)

    def runs(self, done: int, total: int, ranking: Ranking) -> None:
        self.ranking = ranking
        self._update("Simulating", "runs", done, total)

    def _update(self, title: str, unit: str, done: int, total: int) -> None:
        stage = self.stages.get(title)
        if stage is None or done < stage.done:  # a later job of the same kind has its own rate
            stage = self.stages[title] = Stage(title, unit, done)
        milestone = not stage.total or stage.done < done == total
        stage.advance(done, total)
        pause = SECONDS_BETWEEN_FRAMES if self.live else SECONDS_BETWEEN_LINES
        if not milestone and time.monotonic() - self.shown_at < pause:
            return
        self.shown_at = time.monotonic()
        if self.live:
            self.live.update(self._frame(), refresh=True)
        else:
            leaders = ", ".join(f"{arm} {f1:.3f}" for arm, f1 in self.ranking()[:3])
            self.note(
                f"{title}: {stage.status()}"
                + (f"; leading in {self.ranked_by}: {leaders}" if leaders else "")
            )

    def _frame(self) -> RenderableType:
        bars = Table.grid(padding=(0, 2))
        for stage in self.stages.values():
            bar = ProgressBar(stage.total, stage.done, width=24)
            bars.add_row(plain(stage.title), bar, stage.status())
        ranking = Table("", "so far", self.ranked_by, box=None)
        for place, (arm, f1) in enumerate(self.ranking()[:ARMS_SHOWN], 1):
            ranking.add_row(str(place), plain(arm), f"{f1:.3f}")
        return Group(bars, ranking) if ranking.rows else bars


@contextmanager
def showing_progress(ranked_by: str = "final micro-F1") -> Iterator[Display]:
    if not errors.is_terminal or errors.is_dumb_terminal:
        yield Display(errors, None, ranked_by)
        return
    with Live(console=errors, auto_refresh=False, transient=True) as live:
        yield Display(errors, live, ranked_by)
