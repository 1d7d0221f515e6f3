"""Texts cut where their sentiment may turn, and the vectors of those clauses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.data.segments import cut
from labelcurve.engine.encoding.cache import VectorCache
from labelcurve.engine.encoding.job import fill_cache
from labelcurve.engine.encoding.keys import text_keys
from labelcurve.engine.encoding.model import EncoderModel, fastest_precision, locate
from labelcurve.engine.encoding.recipe import read_recipe
from labelcurve.engine.progress import Progress

# Encoders that were trained for similarity hardly tell praise from blame.
ENGLISH_TONE_ENCODER = "google/flan-t5-small"
QUESTION = "Is this review negative? "
CONTRASTS = (
    "but|although|though|however|yet|while|whereas|except|despite|"
    "mais|cependant|aber|jedoch|pero|aunque|però|porém|maar"
)
TURN = re.compile(rf";\s+|,?\s+(?=(?:{CONTRASTS})\b)", re.IGNORECASE)
MAY_TURN = rf"[.!?;…。！？]\s*\pL|\n|<br|\s(?:{CONTRASTS})"


def tone_encoder(name: str, revision: str | None = None) -> EncoderModel:
    """The encoder that reads sentiment. One that was trained on instructions is given one."""
    folder, revision = locate(name, revision)
    prompt = QUESTION if Path(name).name.startswith("flan-t5") else None
    return EncoderModel(
        name=name,
        revision=revision,
        folder=folder,
        recipe=read_recipe(name, folder, prompt=prompt),
        precision="bfloat16" if fastest_precision() == "bfloat16" else "float32",  # T5 overflows
    )


def usual_tone_encoder(language: str, topics: EncoderModel) -> EncoderModel:
    return tone_encoder(ENGLISH_TONE_ENCODER) if language == "english" else topics


@dataclass(frozen=True)
class Clauses:
    texts: int
    owners: Tensor  # [clauses]: the text of each
    tones: Tensor  # [clauses, dimensions]
    # The last clauses are those that share a text. Only they need to be matched with aspects.
    topics: Tensor  # [such clauses, dimensions]


class ClauseReader:
    """It embeds what the cache lacks, in this process. All its vectors have length 1."""

    def __init__(self, topics: EncoderModel, tones: EncoderModel, progress: Progress) -> None:
        self.topic_encoder, self.tone_encoder, self._progress = topics, tones, progress
        self._caches = {model: VectorCache(model) for model in (topics, tones)}

    def clauses(self, texts: Sequence[str]) -> Clauses:
        column = pa.array(texts, pa.large_string())
        may_turn = pc.indices_nonzero(pc.match_substring_regex(column, MAY_TURN, ignore_case=True))
        cuts = {i: own for i in may_turn.to_pylist() if len(own := clauses_of(texts[i])) > 1}
        whole = np.delete(np.arange(len(texts)), list(cuts)).tolist()
        shared = [clause for own in cuts.values() for clause in own]
        owners = torch.tensor(whole + [i for i, own in cuts.items() for _ in own], dtype=torch.long)
        tones = self.tones([*(texts[i] for i in whole), *shared])
        return Clauses(len(texts), owners, tones, self.topics(shared))

    def tones(self, texts: Sequence[str]) -> Tensor:
        # A cased model cuts shouted words into pieces that mean nothing to it.
        return self._vectors(self.tone_encoder, [t.lower() if t.isupper() else t for t in texts])

    def topics(self, texts: Sequence[str]) -> Tensor:
        return self._vectors(self.topic_encoder, texts)

    def _vectors(self, model: EncoderModel, texts: Sequence[str]) -> Tensor:
        if not texts:
            return torch.empty(0, 0)
        keys, cache = text_keys(texts), self._caches[model]
        if cache.lacks(keys).any():
            fill_cache(model, texts, progress=self._progress)
        vectors = torch.from_numpy(cache.vectors(keys).vectors)
        return normalize(vectors, out=vectors)


def clauses_of(text: str) -> list[str]:
    return [own for sentence in cut(text, "sentences") for own in TURN.split(sentence) if own]
