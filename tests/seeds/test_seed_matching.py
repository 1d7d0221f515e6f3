"""Matching and clarity, against scikit-learn and the published seed words."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import Stemmer
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer

from labelcurve.benchmarks import catalogue
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.data.words import content_words
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.seeds.clarity import clarity_scores, clearest_words
from labelcurve.engine.learners.seeds.matching import count_hits, stems_of
from labelcurve.engine.learners.seeds.seed_file import read_seed_file

WORDS = ["Price", "prices", "PRICED", "battery", "batteries", "life", "good", "a", "4k"]


def random_texts(rng, count):
    def text():
        gaps = [" ", "  ", ", ", "-", ".\n", "\u00a0", " ! "]
        return "".join(rng.choice(WORDS) + rng.choice(gaps) for _ in range(rng.integers(7)))

    return [str(text()) for _ in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_hits_equal_count_vectorizers_on_stems(seed):
    texts, stemmer = random_texts(np.random.default_rng(seed), 150), Stemmer.Stemmer("english")
    terms = ["pricing", "battery life", "4K", "good good price", "absent", "good absent", "life"]

    def stems(text):
        return stemmer.stemWords(re.findall(r"\w+", text.lower()))

    vocabulary = [" ".join(stems(term)) for term in terms]
    reference = CountVectorizer(
        tokenizer=stems, token_pattern=None, ngram_range=(1, 3), vocabulary=vocabulary
    )
    column = pa.chunked_array([["x", *texts[:70]], texts[70:]])[1:]
    for given in (texts, column):
        assert (count_hits(given, terms).toarray() == reference.transform(texts).toarray()).all()


@pytest.mark.parametrize(
    ("language", "seed", "text"),
    [
        ("french", "écran", "L’ÉCRAN, ou les e\u0301crans"),
        ("de", "Größe", "GRÖSSE und Größen"),
        ("russian", "цена", "Цены и цену"),
        ("hindi", "कीमत", "कीमतें और कीमत"),
        ("none", "电池", "电池很好，电话的电池"),
        ("none", "price", "price prices Price"),
    ],
)
def test_other_languages(language, seed, text):
    assert count_hits([text, ""], [seed], language).toarray().tolist() == [[2], [0]]


def test_nothing_to_match_and_an_unknown_language():
    assert count_hits([], ["a"]).shape == (0, 1)
    assert count_hits(["a"], []).shape == (1, 0)
    assert count_hits(["a !"], ["!"]).sum() == 0
    with pytest.raises(InputError, match="Did you mean 'french'"):
        count_hits(["a"], ["a"], "frensh")


def test_clarity_equals_the_recipe_on_joined_texts():
    rng = np.random.default_rng(0)
    texts, marks = np.array(random_texts(rng, 40)), rng.random((40, 3)) < 0.15
    tfidf = TfidfVectorizer(norm="l1").fit(texts)
    overall, *by_class = tfidf.transform([" ".join(texts[m]) for m in (..., *marks.T)]).toarray()
    expected = [
        [a * np.log2(a / t) if a else 0 for a, t in zip(own, overall, strict=True)]
        for own in by_class
    ]
    counts = csr_array(CountVectorizer().fit_transform(texts))
    assert pytest.approx(np.array(expected)) == clarity_scores(counts, marks).T


def test_soft_labels_count_by_their_share():
    texts = ["cheap price", "the prices", "loud sound", "price of sound"]
    seeds = clearest_words(texts, [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0.1, 0.9, 0]], "abc")
    assert {k: list(v) for k, v in seeds.items()} == {
        "a": ["cheap", "price"],
        "b": ["sound", "loud"],
        "c": [],
    }


def test_agreement_with_the_published_seeds(public_data):
    """The published lists cut through ties in an order that their recipe does not define."""
    same, same_or_tied = [], []
    for data in catalogue.load(DatasetSpec(name="oposum"), Path()):
        file = public_data / "oposum_seeds" / f"{Path(data.name).name}.30-weights.txt"
        ranked = clearest_words(data.pool["text"], data.gold(data.pool), data.classes, 1_000)
        for name, published in read_seed_file(file, data.classes).items():
            ours = [(stems_of(word, "en"), score) for word, score in ranked[name].items()]
            tied = {word for word, score in ours if score >= ours[:30][-1][1]}
            same += [stems_of(word, "en") in dict(ours[:30]) for word in published]
            same_or_tied += [stems_of(word, "en") in tied for word in published]
    assert np.mean(same) >= 0.85
    assert np.mean(same_or_tied) >= 0.98


def test_stop_words_are_scikit_learns():
    assert not len(content_words([" ".join(ENGLISH_STOP_WORDS)], "english").ids)
    assert len(content_words(["the battery"], "english").ids) == 1
