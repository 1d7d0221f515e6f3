"""Finding texts by a word or by meaning, for an aspect that is too rare to come up."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from torch.nn.functional import normalize

from labelcurve.engine.preparation.embedder import Embedder
from labelcurve.labelling.corpus import Corpus, Indices

BLOCK_ROWS = 20_000
MOST_BY_MEANING = 200_000  # texts, since each search reads their vectors


def by_word(corpus: Corpus, query: str) -> Indices:
    """The distinct texts that hold all of its words, in the corpus's random order."""
    texts, found = pa.array(corpus.texts, pa.large_string()), np.ones(len(corpus.texts), bool)
    for word in query.split():
        found &= np.asarray(pc.match_substring(texts, word, ignore_case=True))
    return corpus.distinct[found[corpus.distinct]]


def by_meaning(corpus: Corpus, query: str, embedder: Embedder, embedded: int) -> Indices:
    """The first `embedded` distinct texts, the nearest first."""
    among, wanted = corpus.distinct[: min(embedded, MOST_BY_MEANING)], embedder.phrases([query])
    nearness = [
        normalize(embedder.rows(corpus.table(block), {"vectors"}).vectors) @ wanted[query]
        for block in np.split(among, range(BLOCK_ROWS, len(among), BLOCK_ROWS))
    ]
    return among[np.concatenate([-own.cpu().numpy() for own in nearness]).argsort(kind="stable")]
