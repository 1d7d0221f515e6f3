"""How many of the published aspects `discover` finds without their names.

A proposal matches an aspect if having the one and having the other correlate by 0.3 or more over
the rows. Each proposal can match one aspect. The class of rows without an aspect is none.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from labelcurve.benchmarks.replays.gold import Gold
from labelcurve.engine.encoding.cache import VectorCache
from labelcurve.engine.encoding.job import fill_cache
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.metrics import Marks
from labelcurve.engine.sweeps.schema import EncoderSpec
from labelcurve.labelling.discovery import USUAL_COUNT, discover
from labelcurve.labelling.ids import text_key

MATCH, LEAST_SHARE = 0.3, 0.03


def matches(gold: Gold, seed: int) -> dict[str, list[float]]:
    first = np.unique(list(map(text_key, gold.corpus["text"].to_pylist())), return_index=True)[1]
    texts, truth = gold.corpus["text"].take(first).to_pylist(), gold.marks(gold.corpus)[first]
    truth = truth[
        :, (truth.mean(0) >= LEAST_SHARE) & (np.array(gold.aspects) != gold.dataset.general)
    ]
    found = discover(texts, sentences=False, seed=seed)["rows"].to_pylist()
    ours = np.column_stack([np.isin(np.arange(len(texts)), rows) for rows in found])
    model = EncoderSpec(name=DEFAULT_ENCODER).resolve()
    vectors = VectorCache(model).vectors(fill_cache(model, texts)).vectors
    clusters = KMeans(USUAL_COUNT, n_init=5, random_state=seed).fit_predict(
        normalize(vectors - vectors.mean(0))
    )
    plain = clusters[:, None] == np.arange(USUAL_COUNT)
    return {"discover": [_matched(ours, truth)], "k-means": [_matched(plain, truth)]}


def _matched(members: Marks, truth: Marks) -> float:
    fits = np.corrcoef(truth.T, members.T)[: truth.shape[1], truth.shape[1] :] >= MATCH
    return float(fits[linear_sum_assignment(fits, maximize=True)].sum() / truth.shape[1])
