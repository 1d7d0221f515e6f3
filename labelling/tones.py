"""A project's model of each aspect's sentiment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.opinions import SENTIMENTS, opinion, plain_sentiments
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.learners.guided.wording import subject_of
from labelcurve.engine.learners.opinions.clauses import (
    ClauseReader,
    tone_encoder,
    usual_tone_encoder,
)
from labelcurve.engine.learners.opinions.tone import NEGATIVE, POSITIVE, TONES, Tone, TonePrior
from labelcurve.engine.metrics import Marks
from labelcurve.engine.progress import Progress
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.corpus import Indices, places
from labelcurve.labelling.findings.calibration import Checked, Curve, Numbers, with_levels
from labelcurve.labelling.head import Chances, Head, label_cells

COUNTED = {"negative": NEGATIVE, "positive": POSITIVE}  # the tones that get shares
MIN_OPINIONS = 30  # in all, of which an aspect may have none
# A sheet in which fewer of the aspects have a sentiment may only mark those that stood out.
COMPLETE_SHARE = 0.8
# For each of `SENTIMENTS`, and last for none: [TONES].
MEANS = np.array([[tone in plain_sentiments(name) for tone in TONES] for name in (*SENTIMENTS, "")])


@dataclass(frozen=True)
class ToneHead:
    tone: Tone
    topics: EncoderModel
    encoder: EncoderModel
    curves: Mapping[str, Sequence[Curve | None]]  # by `COUNTED` tone and aspect

    def chances(self, texts: Sequence[str], progress: Progress) -> Chances:
        """[texts, aspects, TONES]"""
        return self.tone.chances(ClauseReader(self.topics, self.encoder, progress), texts).numpy()


def opinions_of(chances: Chances, answers: Marks, classes: Sequence[str]) -> NDArray[np.int8]:
    """[rows, aspects] indices into `SENTIMENTS`, or -1 where a row lacks the aspect."""
    has_sentiment = answers & (np.array(classes) != NO_ASPECT)
    return np.where(has_sentiment, chances.argmax(2), -1).astype(np.int8)


def as_a_whole(feelings: NDArray[np.str_], opinions: NDArray[np.int8]) -> NDArray[np.str_]:
    """[rows]: the sentiments of whole rows, made to agree with those of their aspects."""
    praise, blame, neutral = np.transpose(MEANS[opinions].any(1))
    cases = [praise & blame, praise, blame, neutral]
    return np.select(cases, ["mixed", "positive", "negative", "neutral"], feelings)


def opinion_cells(opinions: NDArray[np.int8], classes: Sequence[str]) -> pa.Array:
    return label_cells(opinions + 1, lambda i, code: opinion(classes[i], SENTIMENTS[code - 1]))


class ToneTraining:
    def __init__(self, checks: Checks, aspects: Head, progress: Progress) -> None:
        self.checks, self.progress, self._aspects = checks, progress, aspects.frozen()
        training, found = checks.training, checks.consensus
        topics, name = training.embedder.model, training.settings.sentiment_encoder
        encoder = tone_encoder(name) if name else usual_tone_encoder(training.task.language, topics)
        self.reader, some = ClauseReader(topics, encoder, progress), training.sample
        if (ratings := training.ratings) is not None:
            keys = training.keys[some.table["row"].to_numpy()]
            ratings = np.append(ratings, np.float32("nan"))[places(keys, training.corpus.keys)]
        self._prior = TonePrior.of(
            self.reader,
            some.texts,
            torch.from_numpy(self._aspects.chances(some)),
            subject_of(training.task),
            None if ratings is None else torch.from_numpy(ratings),
        )
        self._texts, self._said = list(found.texts.values()), MEANS[found.opinions]

    def fit(self, texts: Indices) -> Tone:
        """`texts` index the consensus."""
        if not len(texts := texts[self._said[texts].any((1, 2))]):
            return self._prior.tone
        clauses = self.reader.clauses([self._texts[index] for index in texts])
        return self._prior.corrected(clauses, torch.from_numpy(self._said[texts]))

    def head(self) -> ToneHead:
        tone, curves = self.fit(self.checks.training.everything), {}
        for name, checked in self.checked.items():
            own = [checked.curve(column, 0) for column in range(len(self._aspects.classes))]
            chances = tone.chances(self.reader, self.checks.training.sample.texts).numpy()
            curves[name] = with_levels(own, chances[..., COUNTED[name]])
        return ToneHead(tone, self.reader.topic_encoder, self.reader.tone_encoder, curves)

    @cached_property
    def checked(self) -> dict[str, Checked]:
        """By `COUNTED` tone, if there are enough sentiments."""
        if self._held_out is None or (aspects := self.checks.aspects) is None:
            return {}
        said, known = self._said[aspects.texts], self._trusted[aspects.texts]
        return {
            name: replace(aspects, chances=self._held_out[..., i], truth=said[..., i], known=known)
            for name, i in COUNTED.items()
        }

    def right_answers(self) -> Marks:
        """For each sentiment that was checked: whether a model that had not seen it gave it."""
        if self._held_out is None or (aspects := self.checks.aspects) is None:
            return np.zeros(0, bool)
        right = np.take_along_axis(
            self._said[aspects.texts], self._held_out.argmax(2)[..., None], 2
        )
        return np.asarray(right[self._trusted[aspects.texts], 0])

    @cached_property
    def _held_out(self) -> Numbers | None:
        if self.checks.aspects is None or self._trusted[self.checks.usable].sum() < MIN_OPINIONS:
            return None
        return np.concatenate(
            [
                self.fit(taught).chances(self.reader, [self._texts[i] for i in held_out]).numpy()
                for taught, held_out in self.checks.folds()
            ]
        )

    @cached_property
    def _trusted(self) -> Marks:
        """[texts, aspects]: the sentiments from sheets in which nearly every aspect has one."""
        found, said = self.checks.consensus, self._said.any(2)
        sheets, wanted, given = [a.source for a in found.answers], Counter[int](), Counter[int]()
        labels = found.targets[:, np.array(found.classes) != NO_ASPECT].sum(1)
        for sheet, own, felt in zip(sheets, labels.tolist(), said.sum(1).tolist(), strict=True):
            wanted[sheet] += own
            given[sheet] += felt
        partial = {sheet for sheet in given if 0 < given[sheet] < COMPLETE_SHARE * wanted[sheet]}
        for sheet in sorted(partial):
            self.progress.note(
                f"{self.checks.training.project.source_name(sheet)}: only {given[sheet]:,} of "
                f"{wanted[sheet]:,} aspects have a sentiment, so they cannot show how common "
                "complaints are. Give every aspect one, also where it is positive or neutral."
            )
        return np.asarray(said & ~np.isin(sheets, list(partial))[:, None])
