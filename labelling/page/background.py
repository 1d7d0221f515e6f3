"""The two threads behind the page: one refits, and the other does all that takes longer."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from threading import Event, Thread

import numpy as np

from labelcurve.engine.devices import default_device
from labelcurve.engine.encoding.cache import VectorCache
from labelcurve.engine.encoding.keys import text_keys
from labelcurve.engine.errors import InputError
from labelcurve.engine.preparation.embedder import Embedder
from labelcurve.engine.progress import Progress
from labelcurve.labelling.embedder import pinned_model
from labelcurve.labelling.findings.calibration import MIN_LABELS
from labelcurve.labelling.page.desk import Busy, Desk
from labelcurve.labelling.page.refitting import FIRST_POOL, Refitter
from labelcurve.labelling.page.standing import Standing, shares_in_words

# Texts that are embedded between two looks at what else there is to do. Each step is a cache file.
FIRST_STEP, LARGEST_STEP = 256, 1_024
GROWTH = 3  # a larger pool is worth a new task once it is this many times as large
REST = 10  # times as long as the figures took, before they are worked out again unasked
WATCHED_SECONDS, RETRY_SECONDS = 5, 2


class _EncoderUse(Progress):
    has_begun = False  # so the encoder is loaded

    def embedding(self, encoder: str, done: int, total: int) -> None:
        self.has_begun |= done > 0


class Background:
    def __init__(self, desk: Desk) -> None:
        self.desk, self.corpus, self.refitter = desk, desk.corpus, Refitter(desk)
        pinned = desk.snapshot()[0].encoder
        assert pinned is not None
        self._use = _EncoderUse()
        self.embedder = Embedder(pinned_model(pinned), default_device(gpu_allowed=True), self._use)
        self.embedded = 0  # of the distinct texts, from the first on
        self.standing, self.shares = Standing(), dict[str, str]()
        self.problems: dict[str, str] = {}  # by thread
        self.stopped = Event()
        self._missing: np.ndarray | None = None  # of the distinct texts
        self._asked = {"standing": -np.inf, "shares": -np.inf}
        self._done: dict[str, tuple[object, float]] = {}  # for what, and when it is due again
        self._threads = [
            Thread(target=self._repeat, args=(step,), daemon=True)
            for step in (self._refit, self._tend)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self.stopped.set()
        self.desk.changed.set()
        for thread in self._threads:
            thread.join()

    def watch(self, *figures: str) -> None:
        """Someone is looking at them."""
        self._asked |= dict.fromkeys(figures, time.monotonic())

    @property
    def all_embedded(self) -> bool:
        return self.embedded == len(self.corpus.distinct)

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self.stopped.is_set():
            try:
                step()
                self.problems.pop(step.__name__, None)
            except Busy:
                continue
            except Exception as error:  # answers must still be saved, so the page only says so
                problem = problem_in_words(error)
                if self.problems.get(step.__name__) != problem:
                    trace = not isinstance(error, InputError)
                    logging.getLogger(__name__).error(problem, exc_info=trace)
                self.problems[step.__name__] = problem
                self.stopped.wait(RETRY_SECONDS)

    def _refit(self) -> None:
        self.desk.changed.wait(1)
        self.desk.changed.clear()
        self.refitter.refit()

    def _tend(self) -> None:
        """The most urgent of the slow things."""
        refitter, texts = self.refitter, self.corpus.distinct
        if self._missing is None:
            keys = text_keys([self.corpus.texts[index] for index in texts.tolist()])
            self._missing = np.flatnonzero(VectorCache(self.embedder.model).lacks(keys))
        self.embedded = int(self._missing[0]) if len(self._missing) else len(texts)
        size = min(max(self.embedded, FIRST_POOL), refitter.full_size)
        has_grown = size > refitter.size and size >= min(GROWTH * refitter.size, refitter.full_size)
        if self.desk.aspects.names and (refitter.is_stale or has_grown):
            refitter.rebuild(size)
        self._update_figures()
        if len(self._missing):
            step = min(max(self.embedded // 8, FIRST_STEP), LARGEST_STEP)
            with nullcontext() if self._use.has_begun else refitter.turn:
                self.embedder.rows(self.corpus.table(texts[self._missing[:step]]), {"vectors"})
            self._missing = self._missing[step:]
        else:
            self.stopped.wait(0.1)

    def _update_figures(self) -> None:
        if (training := self.refitter.latest) is None:
            return
        for name, asked in self._asked.items():
            began, (done_for, due) = time.monotonic(), self._done.get(name, (None, 0))
            is_watched = began - asked < WATCHED_SECONDS
            if done_for is training or not (is_watched or (name == "standing" and began > due)):
                continue
            if name == "standing":
                self.standing = Standing.of(training)
            elif self.all_embedded and len(training.consensus.texts) >= MIN_LABELS and began > due:
                self.shares = shares_in_words(training)
            else:
                continue
            took = time.monotonic() - began
            self._done[name] = training, began + took * (REST if name == "standing" else 2)


def problem_in_words(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
