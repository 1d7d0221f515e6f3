"""Making the prior from class names, seed words and the unlabelled pool.

Names give each class a rough direction. Words give a better one: the seed words, or else the
clearest words under the rough answers. Ridge regression of their hits on the pool's vectors carries
what they know over to rows that hold none of them, as a student learns from a bag-of-words teacher.
"""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from labelcurve.engine.learners.guided import wording
from labelcurve.engine.learners.guided.presence import Presence
from labelcurve.engine.learners.guided.prior import AspectScorer, Prior, small_talk_signs
from labelcurve.engine.learners.guided.sample import Sample, embedded, unit
from labelcurve.engine.learners.seeds.clarity import clarity_scores
from labelcurve.engine.learners.seeds.matching import SeedTable, count_hits

CONTRAST = 0.75  # the share of the mean prototype that is taken from each
VAGUENESS = 0.4  # the spread of the general class's score
# The bar falls as the pool gets more specific, in cosines, than is usual for product reviews.
USUAL_BAR, BAR_SLOPE, USUAL_SPECIFICITY, BAR_RANGE = 2.1, 13.0, 0.14, (0.5, 2.5)
SHARE_SHARPNESS = 20.0
SHARE_WEIGHT = {False: 0.15, True: 0.6}  # by whether the task is multi-label
POLARITY_SHARE_WEIGHT = 3.0  # two opposites share one axis, whose middle centring has moved
MEANINGLESS = 2.0  # taken from a second catch-all class, whose name says nothing of its rows
SHARPNESS = 3.0  # of the rough answers
NO_ASPECT_SLACK = 0.6  # below the bar, since it lacks the general class's gain from small talk
MINED_WORDS = 30
RIDGE = 0.005
WORDS_WEIGHT = 2.0  # beside the name's 1
ROWS_FOR_HALF_WEIGHT = 100  # of mined words, which in a small pool are those of a row or two
ANSWERS_WEIGHT = 0.5  # beside the mined words' 1
SMALLEST_SPREAD = 1e-4


class Distillation:
    def __init__(self, sample: Sample, catch_alls: Sequence[str]) -> None:
        """The first of `catch_alls` is the general class."""
        self.sample, self.task = sample, sample.task
        classes = self.task.classes
        general = catch_alls[0] if catch_alls and len(classes) > 1 else None
        self.specific = ~self._flags({general})
        self._seeded = self._flags({name for name, own in self.task.seed_words.items() if own})
        explained = {general, *self.task.descriptions, *self.task.seed_words}
        self._meaningless = self._flags({*catch_alls} - explained)
        self.small_talk = embedded(self.task, wording.small_talk(self.task))

    @cached_property
    def from_names(self) -> AspectScorer:
        """Without the seed words."""
        return self._aimed(self._prototypes + self._mined)

    @cached_property
    def scorer(self) -> AspectScorer:
        task, seeded = self.task, self._seeded[:, None]
        if not seeded.any():
            return self.from_names
        seeds, meaning = self._seeds, self._seed_meanings
        hits = count_hits(self.sample.passage.rows.table["text"], seeds.terms, task.language) > 0
        meaning = unit(meaning - self._common(torch.where(seeded, meaning, unit(self._named))))
        learned = WORDS_WEIGHT * self._regress(self._tensor(hits @ seeds.weights)) + meaning
        if not seeded[self.specific].all():
            learned = torch.where(seeded, learned, self._mined)
        return self._aimed(self._prototypes + learned)

    @cached_property
    def prior(self) -> Prior:
        # A name without the sentences around it, since it is compared with single words.
        names = self._meanings([own[:1] for own in wording.class_sentences(self.task)])
        if self._seeded.any():
            names = torch.where(self._seeded[:, None], names.lerp(self._seed_meanings, 0.5), names)
        polar = self._flags(wording.polarities(self.task))
        presence = Presence.of(self.sample, names, self._named, seeded=self._seeded, polar=polar)
        return Prior(self.scorer, presence)

    def rough_answers(self, scorer: AspectScorer) -> Tensor:
        """[sample, classes]: how each row is shared out, which is what tells their words apart."""
        scores = scorer.scores(self.sample.passage)
        if self.task.multilabel and self.specific.all():  # a share for "no aspect"
            scores = torch.cat([scores, scorer.bar.expand(len(scores), 1) - NO_ASPECT_SLACK], 1)
        return (SHARPNESS * scores).softmax(1)[:, : len(self.specific)]

    @cached_property
    def _named(self) -> Tensor:
        """[classes, dimensions]: what each name and description means in a sentence."""
        return self._meanings(wording.class_sentences(self.task))

    @cached_property
    def _seeds(self) -> SeedTable:
        return SeedTable.of(self.task.seed_words, self.task.classes, self.task.language)

    @cached_property
    def _seed_meanings(self) -> Tensor:
        return unit(self._tensor(self._seeds.weights).T @ embedded(self.task, self._seeds.terms))

    def _meanings(self, phrases_by_class: Sequence[Sequence[str]]) -> Tensor:
        task = self.task
        named = torch.stack([embedded(task, own).mean(0) for own in phrases_by_class])
        for name, description in task.descriptions.items():
            named[task.classes.index(name)].lerp_(embedded(task, [description])[0], 0.5)
        return named

    def _common(self, by_class: Tensor) -> Tensor:
        """What the specific classes share. A lone one can only be set against small talk."""
        own = by_class[self.specific]
        return (own if len(own) > 1 else self.small_talk).mean(0)

    @cached_property
    def _prototypes(self) -> Tensor:
        prototypes = unit(self._named - CONTRAST * self._common(self._named))
        subject = embedded(self.task, [wording.subject_of(self.task)])
        return unit(prototypes - prototypes @ subject.T @ subject)

    @cached_property
    def _mined(self) -> Tensor:
        """[classes, dimensions]: what the pool adds to the names."""
        answers = self.rough_answers(self._aimed(self._prototypes))
        _, hits = self.sample.stems
        clarity = clarity_scores(hits, answers.cpu().numpy()).clip(0)
        if len(clarity) > MINED_WORDS:
            clarity *= clarity >= np.partition(clarity, -MINED_WORDS, axis=0)[-MINED_WORDS]
        from_words = self._regress(self._tensor(hits @ clarity))
        weight = WORDS_WEIGHT * len(answers) / (len(answers) + ROWS_FOR_HALF_WEIGHT)
        return weight * unit(from_words + ANSWERS_WEIGHT * self._regress(answers))

    @cached_property
    def _covariance_factor(self) -> Tensor:
        centred = self.sample.centred
        covariance = centred.T @ centred
        covariance.diagonal().add_(RIDGE * len(centred))
        factor: Tensor = torch.linalg.cholesky(covariance)
        return factor

    def _regress(self, targets: Tensor) -> Tensor:
        """[classes, dimensions] unit directions along which [sample, classes] targets rise."""
        products = self.sample.centred.T @ (targets - targets.mean(0))
        return unit(torch.cholesky_solve(products, self._covariance_factor).T)

    def _aimed(self, directions: Tensor) -> AspectScorer:
        directions = unit(directions)
        scores = self.sample.centred @ directions[self.specific].T
        return replace(self._unaimed, directions=directions / _spread(scores.flatten()))

    @cached_property
    def _unaimed(self) -> AspectScorer:
        """All that does not depend on the directions."""
        vectors, named = self.sample.vectors, self._named[self.specific]
        names = unit(named)
        signs = small_talk_signs(vectors, self.sample.mean, self.small_talk, names)
        sign_weights = 1 / _spread(signs)

        distinct = unit(named - self._common(self._named))
        on_topic = (vectors @ distinct.T - distinct @ self.small_talk.mean(0)).amax(1)
        specificity = (on_topic - signs[:, 1]).mean()

        # Centring treats all classes as equally common. This gives back what it took.
        shares = (SHARE_SHARPNESS * vectors @ names.T).softmax(1).mean(0)
        polar = wording.polarities(self.task)
        weight = POLARITY_SHARE_WEIGHT if polar else SHARE_WEIGHT[self.task.multilabel]
        shifts = -MEANINGLESS * self._meaningless
        shifts[self.specific] += weight * (shares * len(shares)).log()
        return AspectScorer(
            mean=self.sample.mean,
            directions=self._prototypes,
            shifts=shifts,
            is_general=~self.specific,
            bar=(USUAL_BAR - BAR_SLOPE * (specificity - USUAL_SPECIFICITY)).clamp(*BAR_RANGE),
            names=names,
            small_talk=self.small_talk,
            sign_mean=signs.mean(0),
            sign_weights=VAGUENESS * sign_weights / _spread(signs @ sign_weights),
        )

    def _flags(self, names: Container[str | None]) -> Tensor:
        return torch.tensor([c in names for c in self.task.classes], device=self.task.device)

    def _tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.task.device)


def _spread(values: Tensor) -> Tensor:
    """Standard deviations down the rows; 1 where all are alike, as in a pool of one text."""
    spread = values.std(0, correction=0)
    return torch.where(spread > SMALLEST_SPREAD, spread, 1.0)
