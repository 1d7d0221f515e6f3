"""A fitted model that stands alone, and its files: JSON and safetensors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from labelcurve.engine.data.columns import numbered
from labelcurve.engine.data.decoding import reading
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.records import tidy
from labelcurve.engine.decision import Rule
from labelcurve.engine.devices import default_device
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import file_digest
from labelcurve.engine.metrics import Marks
from labelcurve.engine.progress import Progress
from labelcurve.engine.task import Rows
from labelcurve.labelling.components import named_learner
from labelcurve.labelling.corpus import ROWS_SCHEMA
from labelcurve.labelling.embedder import Embedder
from labelcurve.labelling.project import read_versioned, writing
from labelcurve.labelling.settings import PinnedEncoder
from labelcurve.labelling.staged import Stage, Staged

DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
Chances = NDArray[np.float32]


@dataclass(frozen=True)
class Head:
    classes: tuple[str, ...]
    staged: Staged
    rule: Rule

    def chances(self, rows: Rows) -> Chances:
        with torch.no_grad():
            return self.staged.predict(rows).cpu().numpy()

    def answers(self, chances: Chances) -> Marks:
        return self.rule.answers(torch.from_numpy(chances)).numpy()

    def confidence(self, chances: Chances) -> Chances:
        """The answer's probability. With several labels, that of the least likely yes or no."""
        if not self.rule.multilabel:
            return np.asarray(chances.max(1))
        return np.asarray(np.where(self.answers(chances), chances, 1 - chances).min(1))

    def names(self, answers: Marks) -> pa.Array:
        """Each row's classes as a label cell."""
        distinct, which = np.unique(np.packbits(answers, 1), axis=0, return_inverse=True)
        cells = [
            "; ".join(self.classes[i] for i in np.flatnonzero(np.unpackbits(bits))) or NO_ASPECT
            for bits in distinct
        ]
        return pa.array(cells, pa.string()).take(which.ravel())

    def by_class(self, chances: Chances) -> dict[str, NDArray[np.float64]]:
        return {
            f"p_{name}": rounded(own) for name, own in zip(self.classes, chances.T, strict=True)
        }


class HeadDescription(BaseModel):
    classes: tuple[str, ...]
    multilabel: bool
    stages: list[tuple[list[int], list[int]]]
    # Format 1 has neither, and answered by these defaults.
    threshold: float = Field(0.5, gt=0, lt=1)
    at_least_one: bool = False


class Description(BaseModel):
    format: int = 2
    learner: str
    encoder: str
    revision: str
    truncate_dim: int | None = None
    weights_sha256: str
    heads: dict[str, HeadDescription]


@dataclass(frozen=True)
class Model:
    learner: str
    encoder: PinnedEncoder
    aspects: Head
    sentiment: Head | None = None

    def predict(self, texts: Iterable[str], progress: Progress | None = None) -> pa.Table:
        """Columns: text, predicted_labels, confidence, p_<aspect>, perhaps predicted_sentiment."""
        given = numbered([texts] if isinstance(texts, str) else list(texts))
        if not len(given):
            raise InputError("There is no text to label.")
        tidied, nothing = [tidy(text) for text in given["text"].to_pylist()], [None] * len(given)
        table = pa.table([given["row"], tidied, nothing, nothing], schema=ROWS_SCHEMA)
        rows, head = Embedder(self.encoder, progress or Progress()).rows(table), self.aspects
        chances = head.chances(rows)
        columns = {
            "text": given["text"],
            "predicted_labels": head.names(head.answers(chances)),
            "confidence": rounded(head.confidence(chances)),
            **head.by_class(chances),
        }
        if feeling := self.sentiment:
            columns["predicted_sentiment"] = feeling.names(feeling.answers(feeling.chances(rows)))
        return pa.table(columns)

    def save(self, folder: str | Path) -> None:
        folder = Path(folder)
        check_model_folder(folder)
        heads = {"aspects": self.aspects} | (
            {"sentiment": self.sentiment} if self.sentiment else {}
        )
        try:
            tensors = {
                f"{title}/{number}/{name}": tensor.contiguous()
                for title, head in heads.items()
                for number, stage in enumerate(head.staged.stages)
                for name, tensor in stage.learner.parameters().items()
            }
        except NotImplementedError:
            raise InputError(f"The learner {self.learner} cannot be saved.") from None
        with writing(folder / WEIGHTS_FILE) as weights, writing(folder / DESCRIPTION_FILE) as facts:
            save_file(tensors, weights)
            description = Description(
                learner=self.learner,
                encoder=self.encoder.name,
                revision=self.encoder.revision,
                truncate_dim=self.encoder.truncate_dim,
                weights_sha256=file_digest(weights),
                heads={title: _describe(head) for title, head in heads.items()},
            )
            facts.write_text(description.model_dump_json(indent=1), encoding="utf-8")


def load_model(folder: str | Path) -> Model:
    """The model that `predict` saved in `folder`. Loading runs no code from it."""
    description = read_versioned(Path(folder, DESCRIPTION_FILE), Description)
    weights = Path(folder, WEIGHTS_FILE)
    with reading(weights, "a model's weights", SafetensorError, KeyError):
        if file_digest(weights) != description.weights_sha256:
            raise InputError(f"{weights} is damaged, or belongs to another {DESCRIPTION_FILE}.")
        tensors = load_file(weights, str(default_device()))
        heads = {
            title: _restore(description.learner, head, tensors, title)
            for title, head in description.heads.items()
        }
        encoder = PinnedEncoder(name=description.encoder, revision=description.revision)
        encoder.truncate_dim = description.truncate_dim
        return Model(description.learner, encoder, heads["aspects"], heads.get("sentiment"))


def check_model_folder(folder: Path) -> None:
    """Only an earlier model of ours may be replaced."""
    if any((folder / name).exists() for name in (DESCRIPTION_FILE, WEIGHTS_FILE)):
        try:
            read_versioned(folder / DESCRIPTION_FILE, Description)
        except InputError:
            raise InputError(f"{folder} holds another program's model. Choose a new one.") from None


def rounded(chances: Chances) -> NDArray[np.float64]:
    return chances.astype(np.float64).round(3)


def _describe(head: Head) -> HeadDescription:
    stages = [(stage.columns, stage.own) for stage in head.staged.stages]
    return HeadDescription(classes=head.classes, stages=stages, **asdict(head.rule))


def _restore(name: str, head: HeadDescription, tensors: Mapping[str, Tensor], title: str) -> Head:
    stages: Sequence[Stage] = [Stage(named_learner(name), *columns) for columns in head.stages]
    for number, stage in enumerate(stages):
        prefix = f"{title}/{number}/"
        own = {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}
        stage.learner.restore(own, multilabel=head.multilabel)
    rule = Rule(head.multilabel, head.threshold, head.at_least_one)
    return Head(head.classes, Staged(stages, multilabel=head.multilabel), rule)
