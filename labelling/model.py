"""A fitted model that stands alone, and its files: JSON and safetensors."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import torch
from pydantic import BaseModel, Field
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.reading_options import ReadingOptions
from labelcurve.engine.decision import Rule
from labelcurve.engine.devices import default_device
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import file_digest
from labelcurve.engine.learner import Learner
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.learners.opinions.clauses import tone_encoder
from labelcurve.engine.learners.opinions.tone import Tone
from labelcurve.engine.preparation.embedder import Embedder
from labelcurve.engine.progress import Progress
from labelcurve.labelling.components import Choice, accept, is_storable, resolve
from labelcurve.labelling.corrections import OPINIONS, SENTIMENT
from labelcurve.labelling.embedder import pinned_model
from labelcurve.labelling.findings.calibration import Curve
from labelcurve.labelling.head import Head
from labelcurve.labelling.project import read_versioned, writing
from labelcurve.labelling.settings import PinnedEncoder
from labelcurve.labelling.staged import Stage, Staged, stages_of
from labelcurve.labelling.texts import beside_texts, read_rows
from labelcurve.labelling.tones import ToneHead, as_a_whole, opinion_cells, opinions_of

DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"


class HeadDescription(BaseModel):
    classes: tuple[str, ...]
    multilabel: bool
    stages: list[tuple[list[int], list[int]]]
    # Format 1 has neither, and answered by these defaults.
    threshold: float = Field(0.5, gt=0, lt=1)
    at_least_one: bool = False
    curves: list[Curve | None] = []
    sureness: Curve | None = None


class ToneDescription(BaseModel):
    encoder: str | None  # None: the aspects' own
    revision: str
    curves: dict[str, list[Curve | None]]


class Description(BaseModel):
    format: int = 4
    learner: Choice | None  # None: it was a Python object
    encoder: str
    revision: str
    truncate_dim: int | None = None
    sentences: bool = False
    weights_sha256: str
    heads: dict[str, HeadDescription]
    tones: ToneDescription | None = None


@dataclass(frozen=True, kw_only=True)
class Model:
    """A fitted model that needs no project. `predict` returns one, and `load_model` reads one.

    >>> rows = [{"text": "Far too dear.", "labels": "price"}, {"text": "Loud.", "labels": "noise"}]
    >>> model = labelcurve.predict(rows).model
    >>> model.predict(["It costs a fortune."])["predicted_labels"].to_pylist()
    ['price']
    """

    learner: Any  # as the user named it
    needs: frozenset[str]
    device: torch.device
    encoder: PinnedEncoder
    sentences: bool  # whether it was fitted to label sentences, not whole reviews
    aspects: Head
    sentiment: Head | None = None  # of whole rows
    tones: ToneHead | None = None  # of each aspect

    def predict(
        self, texts: Source, progress: Progress | None = None, **reading: Unpack[ReadingOptions]
    ) -> pa.Table:
        """A row for each text: text, predicted_labels, confidence, and p_ASPECT.

        `texts` is one string, a list, a table or a `Path`. A model that has learned sentiment adds
        predicted_opinions or predicted_sentiment.
        """
        table, given = read_rows([texts] if isinstance(texts, str) else texts, reading)
        progress, classes = progress or Progress(), self.aspects.classes
        rows = self.embedder(progress).rows(table, self.needs)
        columns, answers = self.aspects.columns(rows)
        if self.tones:
            opinions = opinions_of(self.tones.chances(rows.texts, progress), answers, classes)
            columns[OPINIONS] = opinion_cells(opinions, classes)
        if self.sentiment:
            feelings = np.array(self.sentiment.classes)[self.sentiment.chances(rows).argmax(1)]
            columns[SENTIMENT] = pa.array(
                as_a_whole(feelings, opinions) if self.tones else feelings
            )
        return beside_texts(given, columns)

    def embedder(self, progress: Progress) -> Embedder:
        return Embedder(pinned_model(self.encoder), self.device, progress)

    def save(self, folder: str | Path) -> None:
        """Write model.json and weights.safetensors, for `load_model`."""
        folder = Path(folder)
        check_model_folder(folder)
        both = {"aspects": self.aspects, "sentiment": self.sentiment}
        heads = {title: head for title, head in both.items() if head}
        try:
            tensors = {
                f"{title}/{number}/{name}": tensor.contiguous()
                for title, head in heads.items()
                for number, stage in enumerate(stages_of(head.learner, len(head.classes)))
                for name, tensor in stage.learner.parameters().items()
            }
        except NotImplementedError:
            raise InputError("This learner cannot be saved, as guided and linear can.") from None
        if self.tones:
            tensors |= {
                f"tones/{name}": own.contiguous() for name, own in vars(self.tones.tone).items()
            }
        with writing(folder / WEIGHTS_FILE) as weights, writing(folder / DESCRIPTION_FILE) as facts:
            weights.write_bytes(save(tensors))  # `save_file` would ignore the umask
            description = Description(
                learner=self.learner if is_storable(self.learner) else None,
                encoder=self.encoder.name,
                revision=self.encoder.revision,
                truncate_dim=self.encoder.truncate_dim,
                sentences=self.sentences,
                weights_sha256=file_digest(weights),
                heads={title: _describe(head) for title, head in heads.items()},
                tones=_describe_tones(self.tones) if self.tones else None,
            )
            facts.write_text(description.model_dump_json(indent=1), encoding="utf-8")


def load_model(folder: str | Path, *, learner: Any = None) -> Model:
    """The model that `predict` or `Model.save` wrote to `folder`.

    Loading runs no code that you have not named. If the model's learner is a plug-in that someone
    else named, or was a Python object, give it as `learner`.

    >>> labelcurve.predict(["Far too dear.", "Loud."], aspects="price,noise").model.save("model")
    >>> labelcurve.load_model("model").aspects.classes
    ('price', 'noise')
    """
    description = read_versioned(Path(folder, DESCRIPTION_FILE), Description)
    choice = description.learner if learner is None else accept(LEARNERS, learner)
    if choice is None:
        raise InputError(f"The learner in {folder} was a Python object. Give it as `learner=`.")
    unfitted: Learner = resolve(LEARNERS, choice).instance
    weights, device = Path(folder, WEIGHTS_FILE), default_device(gpu_allowed=unfitted.gpu_share > 0)
    encoder = PinnedEncoder(
        name=description.encoder,
        revision=description.revision,
        truncate_dim=description.truncate_dim,
    )
    if "encoder" in unfitted.needs:
        unfitted.use_encoder(pinned_model(encoder))
    with reading(weights, "this learner's weights", SafetensorError, KeyError, NotImplementedError):
        if file_digest(weights) != description.weights_sha256:
            raise InputError(f"{weights} is damaged, or belongs to another {DESCRIPTION_FILE}.")
        tensors = load_file(weights, str(device))
        heads = {
            title: _restore(unfitted, head, tensors, title)
            for title, head in description.heads.items()
        }
        return Model(
            learner=choice,
            needs=frozenset(unfitted.needs),
            device=device,
            encoder=encoder,
            sentences=description.sentences,
            aspects=heads["aspects"],
            sentiment=heads.get("sentiment"),
            tones=_restore_tones(description.tones, tensors, encoder)
            if description.tones
            else None,
        )


def check_model_folder(folder: Path) -> None:
    """Only an earlier model of ours may be replaced."""
    if any((folder / name).exists() for name in (DESCRIPTION_FILE, WEIGHTS_FILE)):
        try:
            read_versioned(folder / DESCRIPTION_FILE, Description)
        except InputError:
            raise InputError(f"{folder} holds another program's model. Choose a new one.") from None


def _describe(head: Head) -> HeadDescription:
    stages = [(one.columns, one.own) for one in stages_of(head.learner, len(head.classes))]
    calibration: dict[str, Any] = {"curves": head.curves, "sureness": head.sureness}
    return HeadDescription(classes=head.classes, stages=stages, **asdict(head.rule), **calibration)


def _describe_tones(head: ToneHead) -> ToneDescription:
    name = None if head.encoder == head.topics else head.encoder.name
    curves = {tone: list(own) for tone, own in head.curves.items()}
    return ToneDescription(encoder=name, revision=head.encoder.revision, curves=curves)


def _restore_tones(
    head: ToneDescription, tensors: Mapping[str, Tensor], pinned: PinnedEncoder
) -> ToneHead:
    topics = pinned_model(pinned)
    encoder = tone_encoder(head.encoder, head.revision) if head.encoder else topics
    if encoder.revision != head.revision:
        raise InputError(f"The encoder {encoder.name} has changed since the model was saved.")
    tone = Tone(*(tensors[f"tones/{own.name}"].cpu() for own in fields(Tone)))
    return ToneHead(tone, topics, encoder, head.curves)


def _restore(
    unfitted: Learner, head: HeadDescription, tensors: Mapping[str, Tensor], title: str
) -> Head:
    stages = [Stage(copy.deepcopy(unfitted), *columns) for columns in head.stages]
    for number, stage in enumerate(stages):
        prefix = f"{title}/{number}/"
        own = {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}
        stage.learner.restore(own, multilabel=head.multilabel)
    rule = Rule(head.multilabel, head.threshold, head.at_least_one)
    learner = Staged(stages, multilabel=head.multilabel)
    return Head(head.classes, learner, rule, head.curves, head.sureness)
