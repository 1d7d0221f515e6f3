"""The rows before and after a row in its review."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.task import Rows

STEPS = (-3, -2, -1, 1, 2, 3)
FADING = 0.6  # for each further step
LATER = 0.5  # a topic is named first and then carried on, so later rows say less
SENTENCE_END = r"[.!?。！？]\s*$"


@dataclass(frozen=True)
class Passage:
    """Some rows, with what surrounds them."""

    rows: Rows
    nearby: Tensor  # [distinct neighbours, dimensions] vectors
    neighbours: Tensor  # [rows, steps] indices into `nearby`
    closeness: Tensor  # [rows, steps]; 0 where the review has no such row
    same_sentence: Tensor  # [rows, steps]
    reviews: Tensor  # [rows] a hash that is the same for a review wherever it is read

    def around(
        self, measure: Callable[[Tensor], Tensor], within: float, beyond: float
    ) -> tuple[Tensor, Tensor]:
        """The weighted sum of `measure` over the neighbours, and the weights' sum of squares.

        A neighbour counts `within` in the row's own sentence, and `beyond` outside it.
        """
        weights = self.closeness * torch.where(self.same_sentence, within, beyond)
        values = measure(self.nearby)
        total = embedding_bag(self.neighbours, values, per_sample_weights=weights, mode="sum")
        return total, weights.square().sum(1, keepdim=True)


class ReadingOrder:
    """Rows sorted by review and position. A row without a review is a review of its own."""

    def __init__(self, rows: Rows, *, grouped: bool = True) -> None:
        table, count = rows.table, len(rows)
        encoded = table["group"].combine_chunks().dictionary_encode().indices
        groups = encoded.fill_null(-1).to_numpy() if grouped else np.full(count, -1)
        groups = np.where(groups < 0, count + np.arange(count), groups)
        positions = table["position"].fill_null(0).to_numpy()
        self._row_at = np.lexsort((positions, groups))
        self._place_of = np.argsort(self._row_at)
        in_order = groups[self._row_at]
        self._review_start = in_order.searchsorted(in_order)
        ends = pc.match_substring_regex(table["text"], SENTENCE_END)
        closing = ends.to_numpy()[self._row_at]
        self._sentence = closing.cumsum() - closing

    def passage(self, whole: Rows, ids: Tensor) -> Passage:
        """`whole` is what this order was made from."""
        own, steps = self._place_of[ids.cpu().numpy()][:, None], np.array(STEPS)
        places = (own + steps).clip(0, len(whole) - 1)
        present = (places == own + steps) & (self._review_start[places] == self._review_start[own])
        # Absent neighbours all point at one row, so that rows without reviews cost nothing more.
        distinct, neighbours = np.unique(self._row_at[places] * present, return_inverse=True)
        closeness = present * FADING ** (abs(steps) - 1) * np.where(steps > 0, LATER, 1)
        # Files often number their reviews from 1, so an id alone does not tell reviews apart.
        openings = whole.table.select(["group", "text"]).take(
            self._row_at[self._review_start[own[:, 0]]]
        )
        names = zip(openings["group"].to_pylist(), openings["text"].to_pylist(), strict=True)
        reviews = [zlib.crc32(f"{group} {text}".encode()) for group, text in names]

        def tensor(values: object) -> Tensor:
            return torch.as_tensor(values, device=whole.vectors.device)

        return Passage(
            whole.take(ids),
            whole.vectors[tensor(distinct)],
            tensor(neighbours.reshape(places.shape)),
            tensor(closeness.astype(np.float32)),
            tensor(self._sentence[places] == self._sentence[own]),
            tensor(reviews),
        )
