"""`guided`, joined by an encoder that is briefly trained on the labels and on guided's answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.learner import Learner
from labelcurve.engine.learners.guided.learner import Guided
from labelcurve.engine.learners.guided.prior import probabilities
from labelcurve.engine.learners.guided.sample import SAMPLE_ROWS
from labelcurve.engine.learners.neural.ragged import Ragged
from labelcurve.engine.learners.neural.training import seeded, train
from labelcurve.engine.learners.neural.tunable import (
    TunedEncoder,
    load_pretrained,
    pretrained_for,
    share_for_training,
)
from labelcurve.engine.task import Labels, Rows, Task, spaced

BATCH_SIZE = 32
MAX_EPOCHS = 10  # over the labelled rows, or over a small pool
LABELLED_SHARE = 0.4  # of the rows that are drawn for training
SUREST_SHARE = 0.7  # of each class's unlabelled rows
ROWS_FOR_HEAD, HEAD_C, HEAD_LEARNING_RATE = 1_500, 10.0, 1e-2
WEIGHT_DECAY = 0.01
ENCODER_SHARE = 0.5  # of the final probabilities


@dataclass(kw_only=True)
class Adapted(Guided):
    """guided, with the encoder fine-tuned on the labels and its own answers. It takes a minute."""

    version = 100 * Guided.version + 1
    needs = Guided.needs | {"encoder"}
    gpu_share, gpu_from_rows = 1.0, 0

    steps: PositiveInt = 200
    learning_rate: PositiveFloat = 6e-5
    from_labels: NonNegativeInt = 0  # with fewer it is plain `guided`, which saves a sweep's time

    def __post_init__(self) -> None:
        super().__post_init__()
        self._frozen = Guided(**{own.name: getattr(self, own.name) for own in fields(Guided)})
        self._network: _Network | None = None
        self._put_off: Callable[[], _Network] | None = None

    def gpu_share_on(self, task: Task) -> float:
        return share_for_training(task)

    def for_choosing(self) -> Learner:
        return self._frozen

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        self._frozen.fit(task, labels, rng)
        self._multilabel, self._network = task.multilabel, None
        adapts = len(labels) >= self.from_labels
        self._put_off = partial(self._adapt, task, labels, rng) if adapts else None

    def finish(self) -> None:
        if self._put_off:
            self._network, self._put_off = self._put_off(), None

    @torch.no_grad()
    def predict(self, rows: Rows) -> Tensor:
        self.finish()
        found = self._frozen.predict(rows)
        if self._network is None or not len(rows):
            return found
        logits = self._network.head(self._network.features_of(rows))
        return found.lerp(probabilities(logits, multilabel=self._multilabel), ENCODER_SHARE)

    def features(self, rows: Rows) -> Tensor:
        return self._frozen.features(rows)

    def doubts_teacher(self, rows: Rows) -> Tensor | None:
        return self._frozen.doubts_teacher(rows)

    def parameters(self) -> Mapping[str, Tensor]:
        self.finish()
        tuned = self._network.trained() if self._network else {}
        return {**self._frozen.parameters(), **{f"tuned.{key}": tuned[key] for key in tuned}}

    def use_encoder(self, encoder: EncoderModel) -> None:
        self._encoder = encoder

    def restore(self, parameters: Mapping[str, Tensor], *, multilabel: bool) -> None:
        self._frozen.restore(parameters, multilabel=multilabel)
        self._multilabel = multilabel
        if (words := parameters.get("tuned.words")) is not None:
            pretrained = load_pretrained(self._encoder, words.device)
            with torch.random.fork_rng([]):
                self._network = _Network(pretrained, words, len(parameters["bias"]))
            for key, tensor in self._network.to(words.device).eval().trained().items():
                tensor.copy_(parameters[f"tuned.{key}"])

    def _adapt(self, task: Task, labels: Labels, rng: Generator) -> _Network:
        with torch.no_grad():
            ids, targets = _lessons(task, labels, self._frozen, self.steps * BATCH_SIZE, rng)
        rows, pretrained = task.pool.take(ids), pretrained_for(task)
        with seeded(rng, task.device), torch.enable_grad():
            network = _Network(
                pretrained,
                pretrained.words_in(rows),
                len(task.classes),
                head_learning_rate=HEAD_LEARNING_RATE,
            ).to(task.device)
            # A head that starts out right keeps the first steps from spoiling the encoder.
            features = network.eval().features_of(task.pool.take(ids[:ROWS_FOR_HEAD]))
            network.fit_head(features, targets[:ROWS_FOR_HEAD], HEAD_C, multilabel=task.multilabel)
            train(
                network.train(),
                network.read(rows),
                targets,
                rng,
                multilabel=task.multilabel,
                epochs=1,
                batches=-(-len(ids) // BATCH_SIZE),
                learning_rate=self.learning_rate,
                weight_decay=WEIGHT_DECAY,
            )
        return network.eval()


class _Network(TunedEncoder):
    def features(self, batch: Ragged) -> Tensor:
        return normalize(super().features(batch))

    def trained(self) -> dict[str, Tensor]:
        """All but the word table, which is the encoder's own."""
        weights = {key: own.detach() for key, own in self.named_parameters() if own.requires_grad}
        return weights | {"words": self.words.words}


def _lessons(
    task: Task, labels: Labels, teacher: Learner, count: int, rng: Generator
) -> tuple[Tensor, Tensor]:
    """Up to `count` pool rows in random order, with repeats, and what to learn of each."""
    some = spaced(len(task.pool), SAMPLE_ROWS).to(task.device)
    some = some[~torch.isin(some, labels.ids)]
    answers = teacher.predict(task.pool.take(some))
    if not task.multilabel:
        kept = _surest(answers)
        some, answers = some[kept], normalize(answers[kept].square(), p=1)
    share = LABELLED_SHARE if len(some) else 1
    from_labels = min(round(count * share), MAX_EPOCHS * len(labels))
    from_pool = min(count - from_labels, MAX_EPOCHS * len(some))
    drawn = np.concatenate(
        [
            np.resize(rng.permutation(len(labels)), from_labels),
            np.resize(rng.permutation(len(some)), from_pool) + len(labels),
        ]
    )
    order = torch.from_numpy(rng.permutation(drawn)).to(task.device)
    return torch.cat([labels.ids, some])[order], torch.cat([labels.targets, answers])[order]


def _surest(answers: Tensor) -> Tensor:
    """Class by class, so that the classes keep their shares."""
    confidence, winners = answers.max(1)
    kept = torch.zeros_like(winners, dtype=torch.bool)
    for own in (winners == winner for winner in winners.unique()):
        kept |= own & (confidence >= confidence[own].quantile(1 - SUREST_SHARE))
    return kept
