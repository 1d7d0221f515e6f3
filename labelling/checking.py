"""Cross-validation on the labels, which calibrates a project's model and scores it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelcurve.engine.metrics import Marks, Scores
from labelcurve.labelling import audit
from labelcurve.labelling.audit import MIN_AUDIT_ROWS, MIN_ROWS_TO_ADVISE, AuditScore
from labelcurve.labelling.corpus import Indices
from labelcurve.labelling.findings.calibration import (
    MIN_LABELS,
    Checked,
    Curve,
    Numbers,
    Origin,
    with_levels,
)
from labelcurve.labelling.head import Head, whole_answer
from labelcurve.labelling.training import Training

FOLDS = 4
ENOUGH_ROWS = 5_000  # after so many, further folds add time and no precision
ORIGINS = {"strategy": Origin.CHOSEN, "audit": Origin.CHOSEN}
IN_THE_CORPUS = 0.9  # of a sheet's rows, for it to count as drawn from this corpus
LARGE_SHARE = 0.05  # of the corpus, for the copies of one text


@dataclass(frozen=True)
class Fold:
    texts: Indices  # of the consensus
    chances: Numbers
    answers: Marks


class Checks:
    def __init__(self, training: Training) -> None:
        self.training, self.consensus = training, training.consensus
        self.copies = training.corpus.copies(self.consensus.keys)
        self.origins = self._origins()
        self.usable = np.flatnonzero(self.origins >= 0)
        # By key, so that the folds do not depend on the order of the answers.
        self._ranks = self.consensus.keys.argsort().argsort()

    def folds(self) -> Iterator[tuple[Indices, Indices]]:
        """The texts to learn from, and the usable ones that are held out."""
        fold_of, done = self._ranks % FOLDS, 0
        for fold in range(FOLDS):
            if len(held_out := self.usable[fold_of[self.usable] == fold]) and done < ENOUGH_ROWS:
                yield np.flatnonzero(fold_of != fold), held_out
                done += len(held_out)

    @cached_property
    def aspects(self) -> Checked | None:
        if len(self.usable) < MIN_LABELS:
            return None
        texts, found = self._held_out.texts, self.consensus
        given = (found.targets[texts], found.known[texts], self.origins[texts], self.skipped)
        return Checked(texts, self._held_out.chances, *given)

    @cached_property
    def skipped(self) -> float:
        """The share of the rows handed out that nobody could judge."""
        asked = [a for a in self.training.project.answers if a.batch and not a.sentiment]
        asked = [answer for answer in asked if answer.reason != "search"]
        keys = {answer.key for answer in asked}
        skips = {a.key for a in asked if a.is_skip} - self.consensus.texts.keys()
        return len(skips) / max(len(keys), 1)

    def calibrated(self, head: Head) -> Head:
        if (checked := self.aspects) is None:
            return head
        curves = [checked.curve(column, MIN_LABELS) for column in range(len(head.classes))]
        chances = head.frozen().chances(self.training.sample)
        head = replace(head, curves=with_levels(curves, chances))
        whole, answers = checked.known.all(1), self._held_out.answers
        if whole.sum() < MIN_LABELS:
            return head
        sure = whole_answer(head.calibrated(checked.chances), answers, head.rule.multilabel)
        right = (answers == checked.truth).all(1)
        return replace(
            head, sureness=Curve.fit(sure[whole], right[whole], checked.origins[whole], 0)
        )

    def estimate(self) -> AuditScore:
        found = AuditScore(int((self.consensus.audit & (self.origins >= 0)).sum()))
        if found.audit_rows < MIN_AUDIT_ROWS and len(self.usable) < MIN_ROWS_TO_ADVISE:
            return found
        counts, texts = self._counts(self._held_out), self._held_out.texts
        if (drawn := self.consensus.audit[texts]).sum() >= MIN_AUDIT_ROWS:
            micro_f1 = audit.score(counts[drawn], *self._weights(texts[drawn]))
            found = AuditScore(int(drawn.sum()), micro_f1)
        if len(texts) < MIN_ROWS_TO_ADVISE:
            return found
        gain, next_gain = audit.gains(counts, self._counts(self._cross_validate(every=2)))
        return replace(found, gain=gain, next_gain=next_gain)

    @cached_property
    def _held_out(self) -> Fold:
        return self._cross_validate(every=1)

    def _cross_validate(self, every: int) -> Fold:
        parts = []
        for taught, held_out in self.folds():
            taught = taught[self._ranks[taught] // FOLDS % every == 0]
            head = Head.of(self.training.fit(taught, frozen=True))
            chances = head.chances(self.training.labelled_rows(held_out))
            # An old row can only be compared on the aspects that it was asked about.
            parts.append(
                (held_out, chances, head.answers(chances * self.consensus.known[held_out]))
            )
        return Fold(*map(np.concatenate, zip(*parts, strict=True)))

    def _counts(self, fold: Fold) -> Indices:
        found = self.consensus
        return audit.row_counts(fold.answers, found.targets[fold.texts], found.known[fold.texts])

    def _weights(self, texts: Indices) -> tuple[Scores, Marks, float]:
        """The arguments of `audit.score` for these audit rows."""
        corpus, copies = self.training.corpus, self.copies[texts].clip(1)
        rows, answers = len(corpus.counted), [self.consensus.answers[i] for i in texts]
        certain = (copies > 1) & (copies >= min(LARGE_SHARE, 1 / len(texts)) * rows)
        # Sheets differ in size, so only a text's probability beside its sheet's usual one counts.
        batches = self.training.project.batches
        pairs = [
            (a.usual_probability or batches[str(a.batch)].probability, a.probability)
            for a in answers
        ]
        weights = copies * np.array([(usual or 1) / p if p else 1.0 for usual, p in pairs])
        large = corpus.copies(
            others := np.setdiff1d(corpus.much_repeated, self.consensus.keys[texts])
        )
        unseen = large[(large >= LARGE_SHARE * rows) & ~np.isin(others, self.consensus.keys)].sum()
        rest = max(rows - copies[certain].sum() - unseen, 1) / (weights[~certain].sum() or 1)
        return np.where(certain, copies, weights * rest), certain, unseen / rows

    def _origins(self) -> np.ndarray:
        """[texts]: an `Origin`, or -1 for those that say nothing about the other rows.

        A correction was made, and a row was searched for, because of its label. A review does not
        show how sentences fare.
        """
        project, found, corpus = self.training.project, self.consensus, self.training.corpus
        sheets = [answer.batch or answer.source for answer in found.answers]
        sizes = Counter(sheets)
        present = Counter(
            sheet for sheet, copies in zip(sheets, self.copies, strict=True) if copies
        )
        given = Origin.RANDOM if project.settings.random_labels else Origin.OTHER
        origins = np.full(len(sheets), -1, np.int8)
        for index, (answer, sheet) in enumerate(zip(found.answers, sheets, strict=True)):
            if answer.reason in ("correction", "search"):
                continue
            if present[sheet] >= IN_THE_CORPUS * sizes[sheet]:
                usual = (
                    given if answer.reason == "given" else ORIGINS.get(answer.reason, Origin.OTHER)
                )
                origins[index] = Origin.RANDOM if found.audit[index] else usual
            elif (
                answer.batch
                and bool(project.batches[answer.batch].sentences) == corpus.in_sentences
            ):
                origins[index] = Origin.OTHER
        return origins
