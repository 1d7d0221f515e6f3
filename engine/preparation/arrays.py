"""A data set with its vectors: first as arrays that travel, then as tensors on a device."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.votes import Votes
from labelcurve.engine.encoding.cache import EmbeddedTokens
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.metrics import Marks
from labelcurve.engine.task import Rows, Task, TokenVectors

TASK_FIELDS = (
    "classes",
    "multilabel",
    "subject",
    "general",
    "descriptions",
    "seed_words",
    "language",
    "background",
)


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The task, and the answers that only the loop may see."""

    task: Task
    test: Rows
    pool_targets: Tensor
    test_targets: Marks
    votes: Votes | None = None


@dataclass(frozen=True)
class Part:
    table: pa.Table
    vectors: NDArray[np.float32]
    tokens: EmbeddedTokens | None = None

    @classmethod
    def of(
        cls,
        table: pa.Table,
        vectors: NDArray[np.float32] | None = None,
        tokens: EmbeddedTokens | None = None,
    ) -> Part:
        none = np.empty((len(table), 0), np.float32)
        texts = table.select([name for name in table.column_names if name != "labels"])
        return cls(texts, none if vectors is None else vectors, tokens)

    def on(self, device: torch.device, *, private: bool = False) -> Rows:
        cpu, tokens = torch.device("cpu"), None
        if self.tokens:
            ragged = (self.tokens.values, self.tokens.starts, self.tokens.lengths)
            tokens = TokenVectors(*(_tensor(array, cpu, private) for array in ragged))
        return Rows(self.table, _tensor(self.vectors, device, private), tokens)


@dataclass(frozen=True, kw_only=True)
class TaskArrays:
    """Plain arrays, which Ray shares between a node's workers without copying."""

    facts: Mapping[str, Any]
    parts: Mapping[str, Part]  # "pool", "test" and perhaps "unlabelled"
    pool_targets: Marks
    test_targets: Marks
    weak: NDArray[np.float32] | None = None
    votes: Votes | None = None
    encoder: EncoderModel | None = None
    phrases: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset, parts: Mapping[str, Part], **more: Any) -> TaskArrays:
        return cls(
            facts={name: getattr(dataset, name) for name in TASK_FIELDS},
            parts=parts,
            pool_targets=dataset.targets(dataset.pool),
            test_targets=dataset.targets(dataset.test),
            weak=dataset.weak,
            votes=dataset.votes,
            **more,
        )

    def on(self, device: torch.device, *, private: bool = False) -> Evaluation:
        """`private` copies the arrays, so that code that writes to them cannot harm other runs."""
        rows = {name: part.on(device, private=private) for name, part in self.parts.items()}
        task = Task(
            **self.facts,
            pool=rows["pool"],
            unlabelled=rows.get("unlabelled"),
            weak=None if self.weak is None else _tensor(self.weak, device, private),
            encoder=self.encoder,
            phrases={
                text: _tensor(vector, device, private) for text, vector in self.phrases.items()
            },
        )
        return Evaluation(
            task=task,
            test=rows["test"],
            pool_targets=_tensor(self.pool_targets, device, private),
            test_targets=np.asfortranarray(self.test_targets),  # class by class, as it is read
            votes=self.votes,
        )


def _tensor(array: NDArray[Any], device: torch.device, private: bool) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # shared arrays are read-only
        return torch.from_numpy(array).to(device, copy=private)


def bare_task(dataset: Dataset, encoder: EncoderModel | None) -> Task:
    """The task before anything is embedded, for `check` and `phrases`."""

    def rows(table: pa.Table) -> Rows:
        return Rows(table.drop_columns("labels"), torch.empty(len(table), 0))

    return Task(
        **{name: getattr(dataset, name) for name in TASK_FIELDS},
        pool=rows(dataset.pool),
        unlabelled=None if dataset.unlabelled is None else rows(dataset.unlabelled),
        weak=None if dataset.weak is None else _tensor(dataset.weak, torch.device("cpu"), False),
        encoder=encoder,
    )
