"""Who holds which row. It is all in memory, so dealing waits for neither the disk nor a model."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from threading import RLock

from numpy.random import Generator

from labelcurve.labelling.choosing import AUDIT_SHARE
from labelcurve.labelling.facts import Reason

LAPSE_SECONDS = 300  # without a word from a tab, which asks every few seconds while it is open
GUESSED_SHARE = 0.5  # of the strategy's rows, so that a row without a guess may be any kind
EARLIER_RUN = ("", "")

Tab = tuple[str, str]  # the person, and the browser's name for one of their lists of rows


@dataclass(frozen=True)
class Question:
    key: str
    reason: Reason
    probability: float | None = None
    usual_probability: float | None = None
    guess: tuple[int, ...] | None = None
    again: bool = False  # someone else has answered it


@dataclass
class Hand:
    rows: dict[str, Question] = field(default_factory=dict)
    seen: float = field(default_factory=time.monotonic)


class Dealer:
    def __init__(self, rng: Generator, audit: float = AUDIT_SHARE, guesses: bool = True) -> None:
        self.audit_share, self._guesses, self._rng = audit, guesses, rng
        self.audit: list[Question] = []  # they stay until they are asked
        self.chosen: list[Question] = []  # each model replaces them
        self.fitted_on = 0  # how many answers the model of `chosen` had
        self.dealt: dict[str, Question] = {}  # also the lapsed, for an answer that comes late
        self._doubles: dict[str, tuple[str, Question]] = {}  # with who answered first
        self._hands: dict[Tab, Hand] = {}
        self._lock = RLock()

    @property
    def tabs(self) -> int:
        with self._lock:
            return sum(bool(hand.rows) for tab, hand in self._hands.items() if tab != EARLIER_RUN)

    def held(self, *, chosen: bool = True) -> dict[str, Question]:
        """Without the `chosen`, those that a new model cannot take back."""
        with self._lock:
            found = {own.key: own for own in (*self.audit, *(self.chosen if chosen else ()))}
            for hand in self._hands.values():
                found |= hand.rows
            return found

    def deal(self, tab: Tab, have: Collection[str], want: int) -> tuple[list[Question], list[str]]:
        """Up to `want` rows that the tab lacks, and those that it has but no longer holds."""
        with self._lock:
            self.lapse()
            hand = self._hands.setdefault(tab, Hand())
            hand.seen, earlier = time.monotonic(), self._hands.get(EARLIER_RUN, Hand()).rows
            hand.rows |= {key: earlier.pop(key) for key in have if key in earlier}
            new = [own for key, own in hand.rows.items() if key not in have][:want]
            while len(new) < want and (question := self._next(tab[0])):
                hand.rows[question.key] = self.dealt[question.key] = question
                new.append(question)
            return new, [key for key in have if key not in hand.rows]

    def hold(self, tab: Tab, questions: Sequence[Question], *, only: bool = False) -> None:
        with self._lock:
            hand = self._hands.setdefault(tab, Hand())
            hand.rows = {own.key: own for own in questions} | ({} if only else hand.rows)
            hand.seen = time.monotonic()
            self.dealt |= {own.key: own for own in questions if own.reason != "search"}

    def restock(
        self, audit: Sequence[Question], chosen: Sequence[Question] | None, fitted_on: int
    ) -> None:
        """Rows that were dealt while these were being picked are left out."""
        with self._lock:
            held = self.held(chosen=False)
            self.audit += [own for own in audit if own.key not in held]
            if chosen is not None:
                self.chosen, self.fitted_on = list(chosen), fitted_on
            held = self.held(chosen=False)
            self.chosen = [own for own in self.chosen if own.key not in held]

    def drop(self, keys: Collection[str], who: str | None = None) -> None:
        """They have been answered by `who`, or have gone elsewhere."""
        with self._lock:
            self.audit = [own for own in self.audit if own.key not in keys]
            self.chosen = [own for own in self.chosen if own.key not in keys]
            for (person, _), hand in self._hands.items():
                hand.rows = {
                    key: own
                    for key, own in hand.rows.items()
                    if key not in keys or (own.again and person != who)
                }

    def ask_again(self, key: str, first: tuple[str, Question] | None) -> None:
        """Whether the row waits for a second person, and who the first was."""
        with self._lock:
            self._doubles.pop(key, None)
            if first:
                self._doubles[key] = first

    def lapse(self, *, earlier_run: bool = False) -> None:
        with self._lock:
            for tab, hand in list(self._hands.items()):
                if time.monotonic() - hand.seen >= LAPSE_SECONDS or (
                    earlier_run and tab == EARLIER_RUN
                ):
                    rows = self._hands.pop(tab).rows.values()
                    # Or people could leave the hard rows out of the audit by walking away.
                    self.audit[:0] = [q for q in rows if q.reason == "audit" and not q.again]

    def _next(self, who: str) -> Question | None:
        stocked = self.audit or self.chosen
        if self._doubles and (not stocked or self._rng.random() < 0.5):
            held = self.held()
            for key, (first, question) in self._doubles.items():
                if first != who and key not in held:
                    return question
        if self.audit and (not self.chosen or self._rng.random() < self.audit_share):
            return self.audit.pop(0)
        if not self.chosen:
            return None
        question, shown = self.chosen.pop(0), self._guesses and self._rng.random() < GUESSED_SHARE
        return question if shown else replace(question, guess=None)
