"""From rows to the prior's logits and the features, in bounded memory. Labels play no part."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from labelcurve.engine.learners.guided.context import ReadingOrder
from labelcurve.engine.learners.guided.features import FeatureSpace
from labelcurve.engine.learners.guided.format1 import Format1Prior
from labelcurve.engine.learners.guided.presence import Presence
from labelcurve.engine.learners.guided.prior import AspectScorer, Prior
from labelcurve.engine.learners.guided.vocabulary import Vocabulary
from labelcurve.engine.task import Rows

# A part of up to this many rows is read whole and remembered: 37 MB with a 384-wide encoder.
REMEMBERED_ROWS = 12_000
BLOCK_ROWS = 4_096

Reading = tuple[Tensor, Tensor]  # [rows, classes] logits and [rows, features]


@dataclass(frozen=True)
class Reader:
    prior: Prior | Format1Prior
    space: FeatureSpace
    vocabulary: Vocabulary
    multilabel: bool
    context: bool
    orders: WeakKeyDictionary[Rows, ReadingOrder] = field(default_factory=WeakKeyDictionary)
    _readings: WeakKeyDictionary[Rows, Reading] = field(default_factory=WeakKeyDictionary)

    def read(self, rows: Rows) -> Reading:
        return _joined(self.blocks(rows))

    def blocks(self, rows: Rows) -> Iterator[Reading]:
        whole, ids = rows.taken_from or (rows, None)
        if len(whole) > REMEMBERED_ROWS:
            yield from self._compute(whole, ids)
            return
        if whole not in self._readings:
            self._readings[whole] = _joined(self._compute(whole, None))
        logits, features = self._readings[whole]
        yield (logits, features) if ids is None else (logits[ids], features[ids])

    def tensors(self) -> dict[str, Tensor]:
        parts: list[tuple[str, Any]] = [("prior", self.prior.scorer)]
        parts += [("space", self.space), ("space", self.vocabulary)]
        if isinstance(self.prior, Prior):
            parts.append(("presence", self.prior.presence))
        return {
            f"{title}.{item.name}": getattr(part, item.name)
            for title, part in parts
            for item in fields(part)
        } | {"context": torch.tensor(self.context)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], *, multilabel: bool) -> Reader:
        def part(title: str, kind: Any) -> Any:
            return kind(**{item.name: tensors[f"{title}.{item.name}"] for item in fields(kind)})

        scorer, current = part("prior", AspectScorer), "presence.offsets" in tensors
        prior = Prior(scorer, part("presence", Presence)) if current else Format1Prior(scorer)
        space, vocabulary = part("space", FeatureSpace), part("space", Vocabulary)
        return cls(prior, space, vocabulary, multilabel, bool(tensors["context"]))

    def _compute(self, whole: Rows, ids: Tensor | None) -> Iterator[Reading]:
        if ids is None:
            ids = torch.arange(len(whole), device=whole.vectors.device)
        if not len(ids):
            width = 2 * whole.vectors.shape[1]
            yield (
                whole.vectors.new_empty(0, len(self.prior.scorer.shifts)),
                whole.vectors.new_empty(0, width),
            )
            return
        if whole not in self.orders:
            self.orders[whole] = ReadingOrder(whole, grouped=self.context)
        for block in ids.split(BLOCK_ROWS):
            passage = self.orders[whole].passage(whole, block)
            bags = self.vocabulary.bags(passage.rows)
            logits = self.prior.logits(passage, bags, multilabel=self.multilabel)
            yield logits, self.space.features(passage, bags)


def _joined(blocks: Iterator[Reading]) -> Reading:
    logits, features = zip(*blocks, strict=True)
    return (
        (logits[0], features[0]) if len(logits) == 1 else (torch.cat(logits), torch.cat(features))
    )
