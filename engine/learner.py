"""The base class of learners."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self

import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.task import Labels, Rows, Task

# Scoring a row for up to this many classes takes no longer than reading its vector.
CLASSES_A_READ = 20
# A round on frozen vectors then takes a core about 0.1 s. Under that, a node's many cores outdo the
# few trials that share its GPU, each of which waits for hundreds of small steps a round.
ROWS_FOR_A_GPU = 400_000


class Learner(ABC):
    """A model that is fitted again after each batch. Settings are the constructor's arguments.

    Every run gets its own copy, which may keep what it learned as attributes. A subclass defines
    `fit` and `predict`; the other members are optional.

    Example:
        >>> class Shares(labelcurve.Learner):
        ...     def fit(self, task, labels, rng):
        ...         self.shares = labels.targets.mean(0)
        ...     def predict(self, rows):
        ...         return self.shares.expand(len(rows), -1)
        >>> loop = labelcurve.ActiveLearner(["dear", "loud"], ["price", "noise"], learner=Shares())
        >>> loop.tell([0, 1], ["price", "noise"])
        >>> loop.predict("cheap")["p_price"].to_pylist()
        [0.5]
    """

    # Part of the key of stored results: raise it when a change alters them.
    version: ClassVar[int] = 1
    # What to prepare: "vectors", "tokens" (token vectors), "encoder" (the model's files),
    # "unlabelled" (the data set's extra text), "seed_words" (refuse a data set without them)
    # or "optional_seed_words".
    needs: ClassVar[frozenset[str]] = frozenset({"vectors"})
    # Whether `fit` builds on the previous round's fit. If not, a run resumes without refitting.
    warm_start: ClassVar[bool] = True
    # Whether it can answer before the first label, which gives its curve a point at 0 labels.
    has_prior: ClassVar[bool] = False
    # Whether it learns from `task.weak`, which its runs then pay for.
    reads_teacher: ClassVar[bool] = False
    # The share of a GPU that a trial asks for where there are GPUs. With 0, tensors are on the CPU.
    gpu_share: ClassVar[float] = 0.0
    # A smaller pool stays on the CPU. With many classes, a row counts as several.
    gpu_from_rows: ClassVar[int] = 0

    @abstractmethod
    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        """Learn from all labels so far. There may be none, and any class may be missing.

        Args:
            task: The classes and the pool, whose rows `labels.ids` index.
            labels: The answers so far, with `targets` of shape [labelled, classes].
            rng: The source of all randomness.
        """

    @abstractmethod
    def predict(self, rows: Rows) -> Tensor:
        """[rows, classes] probabilities. Each row sums to 1 unless the task is multi-label."""

    def features(self, rows: Rows) -> Tensor:
        """[rows, dimensions]: the input of the model's last layer."""
        return rows.vectors

    def sample(self, rows: Rows, count: int, rng: Generator) -> Tensor:
        """[count, rows, classes] probabilities from models drawn from the posterior. Optional."""
        raise NotImplementedError

    def doubts_teacher(self, rows: Rows) -> Tensor | None:
        """For rows of the pool, [rows]: the chance that `task.weak` is wrong there. Optional."""
        return None

    def phrases(self, task: Task) -> Sequence[str]:
        """Texts to embed into `task.phrases`. Called before encoding, on a task without vectors."""
        return ()

    def check(self, task: Task) -> None:  # noqa: B027
        """Raise `InputError` if the task does not suit. Called before encoding, without vectors."""

    def gpu_share_on(self, task: Task) -> float:
        """Called before encoding, on a task without vectors."""
        rows = len(task.pool) * max(1, len(task.classes) / CLASSES_A_READ)
        return self.gpu_share * (rows >= self.gpu_from_rows)

    def parameters(self) -> Mapping[str, Tensor]:
        """All that a fitted learner needs to predict, for saving it. Optional."""
        raise NotImplementedError

    def restore(self, parameters: Mapping[str, Tensor], *, multilabel: bool) -> None:
        """Become able to predict from what `parameters` returned, without the pool."""
        raise NotImplementedError

    def use_encoder(self, encoder: EncoderModel) -> None:  # noqa: B027
        """Called before `restore`, on a learner that needs "encoder"."""

    # These two let a learner put off costly work, which choosing rows then does not wait for.

    def for_choosing(self) -> Learner:
        """What strategies get in its place."""
        return self

    def finish(self) -> None:  # noqa: B027
        """Do what `fit` has put off. `predict` must do so too."""

    # The rest lets a learner handle several seeds in one tensor operation.

    def lanes(self, task: Task) -> int:
        """How many seeds to stack. No lane's result may depend on the values in another."""
        return 1

    def stacks_seeds(self) -> bool:
        return type(self).lanes is not Learner.lanes

    def is_trusted(self) -> bool:
        """Whether its probabilities need no check, which takes two passes and a wait for a GPU."""
        return False

    def can_sample(self) -> bool:
        return type(self).sample is not Learner.sample

    @classmethod
    def fit_together(
        cls, lanes: Sequence[Self], task: Task, labels: Sequence[Labels], rngs: Sequence[Generator]
    ) -> None:
        for learner, own_labels, rng in zip(lanes, labels, rngs, strict=True):
            learner.fit(task, own_labels, rng)

    @classmethod
    def predict_together(cls, lanes: Sequence[Self], rows: Rows) -> Tensor:
        """[lanes, rows, classes]"""
        return torch.stack([torch.as_tensor(learner.predict(rows)) for learner in lanes])

    @classmethod
    def estimate_together(cls, lanes: Sequence[Self], rows: Rows) -> Iterator[Tensor]:
        """The same in blocks of rows, with even errors in the logits, for making shortlists.

        It yields nothing unless that is much quicker.
        """
        return iter(())


def checked_probabilities(lanes: Sequence[Learner], classes: int, rows: Rows) -> Tensor:
    """[lanes, rows, classes], or an error if the learner's answer is no such thing."""
    probabilities = lanes[0].predict_together(lanes, rows).to(rows.vectors)
    expected = (len(rows), classes)
    if probabilities.shape[1:] != expected:
        raise ValueError(
            f"predict() must return shape {expected}, not {tuple(probabilities.shape[1:])}"
        )
    if lanes[0].is_trusted():
        return probabilities
    if not (probabilities.amin() >= 0) & (probabilities.amax() <= 1.001):
        raise ValueError("predict() must return probabilities from 0 to 1, with no NaN")
    return probabilities
