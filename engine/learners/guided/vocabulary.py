"""The pool's commonest words, and which of them a row holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.data.words import split_words
from labelcurve.engine.task import Rows


@dataclass(frozen=True)
class Bags:
    """Row i holds the words `ids[starts[i] : starts[i + 1]]`."""

    ids: Tensor
    starts: Tensor

    def pooled(self, by_word: Tensor, mode: str) -> Tensor:
        """[rows, columns]: the "sum" or "max" of [words, columns] over each row, or else 0."""
        return embedding_bag(self.ids, by_word, self.starts, mode=mode, include_last_offset=True)


@dataclass(frozen=True)
class Vocabulary:
    spellings: Tensor  # UTF-8, a word a line, so that it is saved as any tensor is

    @classmethod
    def of(cls, words: Iterable[str]) -> Vocabulary:
        return cls(torch.tensor(np.frombuffer("\n".join(words).encode(), np.uint8)))

    @cached_property
    def _ids(self) -> dict[str, int]:
        words = self.spellings.cpu().numpy().tobytes().decode().split()
        return {word: number for number, word in enumerate(words)}

    def bags(self, rows: Rows) -> Bags:
        words = split_words(rows.table["text"])
        known = np.array([self._ids.get(word, -1) for word in words.vocabulary], np.int64)
        words, device = words.only(known[words.ids] >= 0), rows.vectors.device
        return Bags(*(torch.as_tensor(v, device=device) for v in (known[words.ids], words.starts)))
