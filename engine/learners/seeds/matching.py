"""Finding seed words and phrases in texts, whatever their case and inflection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from labelcurve.engine.data.dataset import SeedWords
from labelcurve.engine.data.words import Ids, Texts, Words, split_words, stem, words_in

Stems = tuple[str, ...]


@dataclass(frozen=True)
class SeedTable:
    """Seeds that match the same words are one term, shown as it was first spelled."""

    terms: list[str]
    weights: NDArray[np.float32]  # [terms, classes]; 0 where a class does not list the term

    @classmethod
    def of(cls, seed_words: SeedWords, classes: Sequence[str], language: str) -> SeedTable:
        found: dict[Stems, tuple[str, NDArray[np.float32]]] = {}
        for column, name in enumerate(classes):
            for term, weight in seed_words.get(name, {}).items():
                new = (term, np.zeros(len(classes), np.float32))
                _, weights = found.setdefault(stems_of(term, language), new)
                weights[column] = max(weights[column], weight)
        rows = np.array([weights for _, weights in found.values()], np.float32)
        return cls([term for term, _ in found.values()], rows.reshape(-1, len(classes)))


def count_hits(texts: Texts, terms: Sequence[str], language: str = "english") -> csr_array:
    """[texts, terms]: how often each word or phrase occurs in each text."""
    words = split_words(texts).stemmed(language)
    places = list(_occurrences(words, terms, language))
    columns = np.repeat(np.arange(len(terms)), [len(found) for found in places])
    rows = words.rows[np.concatenate([np.empty(0, np.int64), *places])]
    ones = np.ones(len(rows), np.float32)
    return csr_array((ones, (rows, columns)), shape=(len(words), len(terms)))


def stems_of(term: str, language: str) -> Stems:
    return tuple(stem(words_in(term), language))


def _occurrences(words: Words, terms: Sequence[str], language: str) -> Iterator[Ids]:
    """For each term: where in `words.ids` it starts."""
    index = {word: number for number, word in enumerate(words.vocabulary)}
    spelled = [[index.get(own, -1) for own in stems_of(term, language)] or [-1] for term in terms]
    # One pass over the text finds all first words; the rest looks only at those places.
    opens = np.zeros(len(index) + 1, bool)
    opens[[ids[0] for ids in spelled]] = True
    places = np.flatnonzero(opens[words.ids])
    places = places[np.argsort(words.ids[places], kind="stable")]
    firsts = words.ids[places]
    for first, *rest in spelled:
        own = places[firsts.searchsorted(first) : firsts.searchsorted(first, "right")]
        if rest:
            own = own[own + len(rest) < words.starts[words.rows[own] + 1]]
        for step, word in enumerate(rest, 1):
            own = own[words.ids[own + step] == word]
        yield own
