"""Refitting after each answer on a task that is kept, and stocking the dealer with rows."""

import copy
from threading import Lock

import numpy as np

from labelcurve.engine.progress import Progress
from labelcurve.engine.randomness import stream
from labelcurve.labelling.choosing import by_strategy, draw_audit
from labelcurve.labelling.consensus import agree
from labelcurve.labelling.corpus import Indices, places
from labelcurve.labelling.facts import Withdrawal
from labelcurve.labelling.head import Head
from labelcurve.labelling.ids import as_key, as_numbers
from labelcurve.labelling.page.dealing import Question
from labelcurve.labelling.page.desk import Desk
from labelcurve.labelling.project import Project
from labelcurve.labelling.training import Training

FIRST_POOL = 256  # texts, so that a model is soon there when none is in the cache
# `guided` remembers its reading of a pool up to a little over this size, which keeps refits short.
LARGEST_POOL = 10_000
# Rows in stock: enough to outlast a command that has the project for a while.
AUDIT_STOCK, CHOSEN_STOCK, STOCK_A_TAB = 16, 4, 4


class KeptTraining(Training):
    """Its task, with all that learners have worked out about the pool, outlives the answers."""

    lacks_texts = False  # some were labelled since the task was made, and are not in its pool

    def with_answers(self, project: Project) -> KeptTraining | None:
        """None if they need another task. Answers for texts outside the pool are left out."""
        was = self.project
        if (project.aspects, len(project.guesses)) != (was.aspects, len(was.guesses)):
            return None
        answers = project.answers
        outside = places(as_numbers(answer.key for answer in answers), self.keys) < 0
        left_out = [answers[index] for index in np.flatnonzero(outside)]
        project.add(Withdrawal(answers=[answer.id for answer in left_out]))
        found, before = agree(project), self.consensus
        if (found.classes, found.multilabel) != (before.classes, before.multilabel):
            return None
        other = copy.copy(self)
        vars(other).pop("for_choosing", None)
        other.project, other.consensus = project, found
        other.lacks_texts = any(a.id >= len(was.history) and not a.is_skip for a in left_out)
        other.sentiments = dict(found.sentiments)
        other._pool_ids = places(found.keys, self.keys)
        return other


class Refitter:
    """`refit` is quick and `rebuild` is slow, so each has a thread of its own."""

    def __init__(self, desk: Desk) -> None:
        self.desk, self.corpus = desk, desk.corpus
        self.kept: KeptTraining | None = None
        self.latest: KeptTraining | None = None  # with the answers of the last refit
        self.size = 0  # the candidates that `kept` was made for
        self.is_stale = True  # `kept` no longer fits the project
        self.is_exhausted = False  # no text is free
        # While transformers loads an encoder, it changes torch's default dtype for every thread.
        # So whatever may load one takes turns with the fits.
        self.turn = Lock()
        self._fitted: tuple[int, KeptTraining | None] = (-1, None)
        self._held = 0  # at the last refit; once it is exhausted, only a lapse frees a text
        self._rng = stream(desk.settings.seed, "oracle", desk.answered)
        self._rounds = desk.answered

    @property
    def full_size(self) -> int:
        return min(self.desk.settings.candidates, LARGEST_POOL, len(self.corpus.distinct))

    def rebuild(self, size: int) -> None:
        project, _ = self.desk.snapshot()
        # The page's shares are of aspects, which spares it the second encoder.
        project.settings = project.settings.model_copy(
            update={"candidates": size, "opinions": False}
        )
        with self.turn:
            training = KeptTraining(project, self.corpus, {}, Progress(), k=1)
            Head.of(training.for_choosing)  # the first fit on a task is the slow one
        self.kept, self.size, self.is_stale = training, size, False
        self.desk.changed.set()

    def refit(self) -> None:
        desk, dealer, kept = self.desk, self.desk.dealer, self.kept
        with desk.locked():  # to see what other commands have saved
            dealer.lapse(earlier_run=self.is_exhausted)
            is_new = self._fitted != (desk.version, kept)
        extra = STOCK_A_TAB * max(dealer.tabs, 1)
        lacking = AUDIT_STOCK + extra - len(dealer.audit)
        is_stocked, held = dealer.chosen if self.latest else lacking <= 0, len(dealer.held())
        if not is_new and (is_stocked or (self.is_exhausted and held >= self._held)):
            return
        (project, version), answered, taken = desk.snapshot(), desk.answered, desk.taken()
        self._fitted, self._held = (version, kept), held
        keys = kept.keys if kept else self.corpus.pool(FIRST_POOL + 2 * len(taken), {})[1]
        unavailable = as_numbers(taken | dealer.held(chosen=False).keys())
        in_corpus = self.corpus.copies(keys) > 0
        free = np.flatnonzero(in_corpus & ~np.isin(keys, unavailable))
        is_whole = int(in_corpus.sum()) >= len(self.corpus.distinct)
        self.is_exhausted = is_whole and not len(free)
        training = None
        try:
            # They need no model, so they are there even if it is not, or if it fails.
            if len(free) and (count := min(lacking, -(-len(free) // 2))) > 0:
                drawn, chances, usual = draw_audit(self.corpus, keys, free, count, self._rng)
                self._stock([Question(k, "audit", p, usual) for k, p in chances.items()], None, 0)
                free = np.setdiff1d(free, drawn)
            if kept:
                training = kept.with_answers(project)
                is_used_up = not is_whole and len(free) < len(keys) / 4
                if kept is self.kept and (not training or training.lacks_texts or is_used_up):
                    self.is_stale = True
                chosen = self._choose(training, free, CHOSEN_STOCK + extra) if training else []
                if chosen is None:
                    self._fitted = -1, None
                self._stock([], chosen, answered)
        finally:
            self.latest = training

    def _choose(self, training: Training, free: Indices, k: int) -> list[Question] | None:
        """None if it is not its turn: audit rows must not wait for that."""
        if not self.turn.acquire(timeout=0.1):
            return None
        try:
            return self._by_model(training, free, k) if len(free) else []
        finally:
            self.turn.release()

    def _by_model(self, training: Training, free: Indices, k: int) -> list[Question]:
        self._rounds += 1
        ids = by_strategy(training, free, min(k, len(free)), self._rounds, Progress())
        guesses: list[tuple[int, ...] | None] = [None] * len(ids)
        if training.unfitted.has_prior or len(training.consensus.texts):
            head, aspects = Head.of(training.for_choosing), training.project.aspects.current_ids
            answers = head.answers(head.chances(training.pool_rows(ids)))[:, : len(aspects)]
            guesses = [tuple(aspects[i] for i in np.flatnonzero(own)) for own in answers]
        pairs = zip(training.keys[ids], guesses, strict=True)
        return [Question(as_key(key), "strategy", guess=guess) for key, guess in pairs]

    def _stock(self, audit: list[Question], chosen: list[Question] | None, fitted_on: int) -> None:
        desk = self.desk
        with desk.locked():  # a sheet may have taken some of them meanwhile
            audit = [own for own in audit if not desk.is_taken(own.key)]
            chosen = chosen and [own for own in chosen if not desk.is_taken(own.key)]
            desk.dealer.restock(audit, chosen, fitted_on)
