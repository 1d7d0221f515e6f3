"""small-text's strategies, with our settings and a model that is already fitted."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import small_text
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from small_text.integrations.pytorch.query_strategies import BADGE
from small_text.query_strategies.subsampling import AnchorSubsampling

from labelcurve.benchmarks.speed.peers.model import Array, Model
from labelcurve.benchmarks.speed.peers.run import Chooser, Query, Run


class Fitted:
    """What its strategies ask of a neural model: answers, vectors and sampled answers."""

    def __init__(self, model: Model, posterior: Sequence[Model]) -> None:
        self.model, self.posterior, self.num_classes = model, posterior, model.classes
        self.multi_label = model.problem.multilabel

    def embed(self, rows: Any, return_proba: bool = False, **_: Any) -> Any:
        vectors = rows.x
        return (vectors, self.model.probabilities(vectors)) if return_proba else vectors

    def predict_proba(self, rows: Any, dropout_sampling: int = 0) -> Array:
        vectors = rows.x
        if not dropout_sampling:
            return self.model.probabilities(vectors)
        return np.stack([member.probabilities(vectors) for member in self.posterior], 1)


def _query(run: Run, strategy: Any, posterior: Sequence[Model] = ()) -> Query:
    problem = run.problem
    answers = problem.targets[run.known]
    if "rows" not in run.kept:
        np.random.seed(run.seed)  # it draws from NumPy's global state
        hidden, names = np.zeros(len(problem.pool), int), np.arange(run.model.classes)
        run.kept["rows"] = small_text.SklearnDataset(problem.pool, hidden, target_labels=names)
    return partial(
        run.kept.setdefault("strategy", strategy).query,
        Fitted(run.model, posterior),
        run.kept["rows"],
        run.unlabelled,
        run.known,
        csr_matrix(answers.astype(int)) if problem.multilabel else answers.argmax(1),
        n=run.k,
    )


def _discriminative(run: Run) -> Query:
    model = LogisticRegression(alpha=run.problem.variance / run.settings["c"])
    factory, steps = small_text.SklearnClassifierFactory(model, 2), run.settings["steps"]
    return _query(run, small_text.DiscriminativeActiveLearning(factory, steps, pbar=None))


def _among_candidates(kind: Any) -> Chooser:
    return lambda run: _query(run, kind(small_text.BreakingTies(), run.settings["candidates"]))


CHOOSERS: dict[str, Chooser] = {
    "random": lambda run: _query(run, small_text.RandomSampling()),
    "least-confidence": lambda run: _query(run, small_text.LeastConfidence()),
    "margin": lambda run: _query(run, small_text.BreakingTies()),
    "entropy": lambda run: _query(run, small_text.PredictionEntropy()),
    "bald": lambda run: _query(
        run, small_text.BALD(run.settings["samples"]), run.ensemble(run.settings["samples"])
    ),
    "coreset": lambda run: _query(run, small_text.GreedyCoreset()),
    "kmeans": lambda run: _query(run, small_text.EmbeddingKMeans()),
    "badge": lambda run: _query(run, BADGE(run.model.classes)),
    "contrastive": lambda run: _query(run, small_text.ContrastiveActiveLearning(pbar=None)),
    "discriminative": _discriminative,
    "cvirs": lambda run: _query(run, small_text.CategoryVectorInconsistencyAndRanking(pbar=None)),
    "subsample": _among_candidates(small_text.SubsamplingQueryStrategy),
}
if find_spec("hnswlib"):  # optional for small-text, and built from source
    CHOOSERS["anchoral"] = _among_candidates(AnchorSubsampling)
MULTILABEL = {"random", "least-confidence", "coreset", "kmeans", "discriminative", "cvirs"}
