"""Finding what a pool's rows are about, without any class name.

Plain clusters of reviews follow sentiment and the product as much as the aspect. So a row is joined
by the vector of its words, in which words of praise, blame and small talk count little. Its main
directions are then made more equal, so that no single contrast takes most of the clusters.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from labelcurve.engine.learners.guided.sample import Sample, embedded, unit
from labelcurve.engine.learners.seeds.clarity import clarity_scores

EMPTY_TEXT = (
    "good great excellent love best nice amazing perfect bad terrible awful poor worst "
    "disappointed really just time like use got bought little make try"
)
EMPTY_WORDS = EMPTY_TEXT.split()
# A word counts fully if its cosine to all of those is this low, and hardly from this high.
EMPTINESS, LEAST_WEIGHT = (0.4, 0.75), 0.02
DIRECTIONS, RESTARTS = 32, 5
BELONGING = 1.5  # standard deviations along a theme, from which a row has it
WORDS, EXAMPLES = 8, 3
WORD_SHARE = 0.02  # of the clearest word's score, under which a word says nothing of its theme


@dataclass(frozen=True)
class Theme:
    words: Sequence[str]  # the first names it
    members: Tensor  # [sample]. A row may have several themes, or none.
    examples: Sequence[int]


def find_themes(sample: Sample, count: int, seed: int) -> list[Theme]:
    """The largest first. Themes without a word of their own are left out."""
    from sklearn.cluster import KMeans  # slow to import

    vectors, (low, high) = sample.word_vectors, EMPTINESS
    likeness = (vectors @ embedded(sample.task, EMPTY_WORDS).T).amax(1, keepdim=True)
    weights = ((high - likeness) / (high - low)).clamp(LEAST_WEIGHT, 1).square()
    counts = vectors.new_tensor(list(sample.word_counts.values()))
    words = sample.bags.pooled(unit(vectors - counts @ vectors / counts.sum()) * weights, "sum")
    points = torch.cat([unit(sample.centred), unit(words)], 1)
    points = unit(points - points.mean(0))
    variances, axes = (own[..., -DIRECTIONS:] for own in torch.linalg.eigh(points.T @ points))
    points = unit(points @ axes / variances.clamp_min(1e-6) ** 0.25).cpu()

    clusters = KMeans(count, n_init=RESTARTS, random_state=seed)
    clusters.fit(
        points.numpy(), sample_weight=sample.bags.pooled(weights, "max")[:, 0].cpu().numpy() + 0.01
    )
    scores = points @ unit(torch.from_numpy(clusters.cluster_centers_)).T
    # Of a few equal themes, even the purest row is only √(count − 1) deviations from the mean.
    belonging = min(BELONGING, (count - 1) ** 0.5 / 2)
    members = scores - scores.mean(0) > belonging * scores.std()

    spellings, hits = sample.stems
    weight_of = dict(zip(sample.word_counts, weights[:, 0].tolist(), strict=True))
    clarity = clarity_scores(hits, one_hot(scores.argmax(1), count).float().numpy())
    clarity *= np.array([[weight_of[word]] for word in spellings]) * (
        clarity == clarity.max(1, keepdims=True)
    )
    themes = []
    for index in members.sum(0).argsort(descending=True, stable=True).tolist():
        own = clarity[:, index]
        best = [
            i
            for i in np.argsort(-own, kind="stable")[:WORDS]
            if own[i] > WORD_SHARE * max(own.max(), 0)
        ]
        if best and members[:, index].any():
            examples = scores[:, index].topk(min(EXAMPLES, int(members[:, index].sum()))).indices
            themes.append(Theme([spellings[i] for i in best], members[:, index], examples.tolist()))
    return themes
