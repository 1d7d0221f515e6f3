"""Clarity scores (Cronen-Townsend et al., 2002), as Angelidis and Lapata (2018) use them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from labelcurve.engine.data.words import ENGLISH, Texts, Words, content_words, stem

NUMBER_ENDING = re.compile("(ies|es|(?<!s)s|y|e)$")


def clarity_scores(counts: csr_array, labels: ArrayLike) -> NDArray[np.float64]:
    """[terms, classes] from [rows, terms] counts and [rows, classes] labels, which may be soft.

    With t the L1-normalised tf-idf of all rows and tₐ that of a class's, it is tₐ · log₂(tₐ / t).
    """
    rows_with_term = (counts > 0).sum(0)
    idf = np.log((1 + counts.shape[0]) / (1 + rows_with_term)) + 1
    by_class = _shares(counts.T @ np.asarray(labels, np.float64) * idf[:, None])
    overall = _shares((counts.sum(0) * idf)[:, None])
    ratio = np.divide(by_class, overall, out=np.ones_like(by_class), where=by_class > 0)
    scores: NDArray[np.float64] = by_class * np.log2(ratio)
    return scores


def clearest_words(
    texts: Texts,
    labels: ArrayLike,
    classes: Sequence[str],
    count: int = 30,
    language: str = "english",
) -> dict[str, dict[str, float]]:
    """Up to `count` words a class with their positive scores, best first.

    Forms of one word count together, under their commonest spelling.
    """
    words = _under_commonest_spelling(content_words(texts, language), language)
    terms = np.array(words.vocabulary, dtype=object)
    # A third of the top scores are ties. Of two such words, the shorter is likelier to recur.
    tie_order = np.array(sorted(range(len(terms)), key=lambda i: (len(terms[i]), terms[i])), int)
    scores = clarity_scores(words.counts(), labels).round(9)[tie_order]
    return {
        name: {
            terms[tie_order[term]]: float(own[term])
            for term in np.argsort(-own, kind="stable")[:count]
            if own[term] > 0
        }
        for name, own in zip(classes, scores.T, strict=True)
    }


def _under_commonest_spelling(words: Words, language: str) -> Words:
    keys = stem(words.vocabulary, language)
    if language in ENGLISH:
        # The published recipe joins a noun with its plural, but not "look" with "looked".
        keys = [
            f"{k} {NUMBER_ENDING.sub('', w)}" for k, w in zip(keys, words.vocabulary, strict=True)
        ]
    frequency = np.bincount(words.ids, minlength=len(keys))
    spelling: dict[str, str] = {}
    for _, word, key in sorted(zip(-frequency, words.vocabulary, keys, strict=True)):
        spelling.setdefault(key, word)
    return words.merged([spelling[key] for key in keys])


def _shares(values: NDArray[np.float64]) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = values / np.maximum(values.sum(0), 1e-300)
    return shares
