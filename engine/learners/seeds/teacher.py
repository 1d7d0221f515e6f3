"""The bag-of-words teacher of Karamanolakis, Hsu and Gravano (2019)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.data.words import Texts
from labelcurve.engine.learner import Learner
from labelcurve.engine.learners.seeds.matching import SeedTable, count_hits
from labelcurve.engine.task import Labels, Rows, Task

Voting = Literal["released", "equation", "weighted"]

# In votes of an average seed: what an aspect must exceed in weighted or multi-label voting.
THRESHOLD = 0.5


@dataclass(kw_only=True)
class Teacher(Learner):
    """Seed words vote for their aspects; with no vote, the answer is the general class."""

    needs = frozenset({"seed_words"})
    has_prior = True
    warm_start = False

    voting: Voting = "released"

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        self._task = task

    def predict(self, rows: Rows) -> Tensor:
        return teach(self._task, rows.table["text"], self.voting)[0]


def seed_table(task: Task) -> SeedTable:
    return task.shared(
        "seed table", lambda: SeedTable.of(task.seed_words, task.classes, task.language)
    )


def teach(task: Task, texts: Texts, voting: Voting) -> tuple[Tensor, Tensor]:
    """[texts, classes] probabilities, and whether each row is an answer rather than a shrug."""
    general = task.classes.index(task.general) if task.general else None
    seeds = seed_table(task)
    ballots = _ballots(seeds, voting, general)
    votes = torch.from_numpy(count_hits(texts, seeds.terms, task.language) @ ballots)
    votes = votes.to(task.device)
    silent = ~votes.any(1)
    if general is not None:
        if voting == "equation":
            votes[:, general] += 1
        elif voting == "weighted" and not task.multilabel:
            votes[:, general] += THRESHOLD
        else:
            votes[silent, general] = 1
    if task.multilabel:
        votes = votes.clamp_min(0)
        return votes / (votes + THRESHOLD), torch.ones_like(silent)
    answered = ~silent | (general is not None)
    if voting == "equation":
        return votes.softmax(1), answered
    votes[~answered] = 1
    return votes / votes.sum(1, keepdim=True), answered


def _ballots(seeds: SeedTable, voting: Voting, general: int | None) -> np.ndarray:
    """[terms, classes]: what one occurrence of a term adds to each class."""
    listed = seeds.weights > 0
    if voting == "weighted":
        return np.asarray(seeds.weights / seeds.weights[listed].mean(), np.float32)
    if voting == "released":  # a word listed twice votes for its last aspect only
        listed &= listed[:, ::-1].cumsum(1)[:, ::-1] == 1
    ballots = listed.astype(np.float32)
    if voting == "equation" and general is not None:
        ballots[:, general] = -1
    return ballots
