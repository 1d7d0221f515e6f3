"""Recorded people's answers, and what a run learns and pays when it asks some of them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

NO_VOTE = -1


@dataclass(frozen=True, eq=False)
class Votes:
    choices: NDArray[np.int32]  # [rows, most votes] indices into `answers`, or `NO_VOTE`
    answers: NDArray[np.bool_]  # [distinct answers, classes]

    def __getitem__(self, rows: NDArray[np.bool_]) -> Votes:
        return Votes(self.choices[rows], self.answers)

    def poll(
        self, count: int, rng: Generator, *, multilabel: bool
    ) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        """[rows, classes] majorities, and how many votes each row took.

        A row gets `count` of its votes in random order, and more while they are tied. A tie that
        outlasts them goes to the earliest vote.
        """
        keys = rng.random(self.choices.shape) + (self.choices == NO_VOTE)
        order = np.take_along_axis(self.choices, keys.argsort(1), 1)
        tally = np.zeros((len(order), self.answers.shape[1]), np.int32)
        lead = np.zeros(tally.shape)  # under 1/2, and larger the earlier a class was named
        taken, asking = np.zeros(len(order), np.int64), np.ones(len(order), bool)
        for turn, choices in enumerate(order.T):
            asking &= choices != NO_VOTE
            said = self.answers[choices] & asking[:, None]
            tally, taken = tally + said, taken + asking
            lead = np.maximum(lead, said / (3 + turn))
            if turn + 1 >= count and multilabel:
                asking &= (2 * tally == taken[:, None]).any(1)
            elif turn + 1 >= count:
                asking &= (tally == tally.max(1, keepdims=True)).sum(1) > 1
        if multilabel:
            return 2 * tally + self.answers[order[:, 0]] > taken[:, None], taken
        return (tally + lead).argmax(1)[:, None] == np.arange(tally.shape[1]), taken
