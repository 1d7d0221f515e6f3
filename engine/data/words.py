"""Texts as runs of word ids, with case and inflection removed."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
import Stemmer
from numpy.typing import NDArray
from scipy.sparse import csr_array

from labelcurve.engine.errors import unknown
from labelcurve.engine.files import atomic_write, cache_root

type Texts = Sequence[str] | pa.Array | pa.ChunkedArray
Ids = NDArray[np.int64]

NO_STEMMING = "none"
ENGLISH = ("english", "en", "eng")
# Scripts without spaces are cut into characters, so a seed word in them matches as a phrase.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
# What splitting at the apostrophe leaves of English contractions.
CONTRACTED = "aren couldn didn doesn don hadn hasn haven isn ll shouldn ve wasn weren won wouldn"


@dataclass(frozen=True)
class Words:
    """Text i is `ids[starts[i] : starts[i + 1]]`, which index `vocabulary`."""

    vocabulary: Sequence[str]
    ids: Ids
    starts: Ids

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def rows(self) -> Ids:
        """The text that each word is in."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def counts(self) -> csr_array:
        """[texts, vocabulary]"""
        ones = np.ones(len(self.ids), np.float32)
        return csr_array((ones, (self.rows, self.ids)), shape=(len(self), len(self.vocabulary)))

    def only(self, kept: NDArray[np.bool_]) -> Words:
        """`kept` has a flag for each of `ids`."""
        return Words(self.vocabulary, self.ids[kept], _starts(kept)[self.starts])

    def stemmed(self, language: str) -> Words:
        return self.merged(stem(self.vocabulary, language))

    def merged(self, forms: Sequence[str]) -> Words:
        """With each word of the vocabulary replaced by its entry in `forms`."""
        index: dict[str, int] = {}
        new_ids = [index.setdefault(form, len(index)) for form in forms]
        return Words(list(index), np.array(new_ids, np.int64)[self.ids], self.starts)


def split_words(texts: Texts) -> Words:
    """Arrow splits at spaces, so that Python sees each distinct piece only once."""
    column = pa.array(texts, pa.large_string()) if isinstance(texts, Sequence) else texts
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    by_text = pc.ascii_split_whitespace(column)
    pieces = by_text.flatten().dictionary_encode()
    index: dict[str, int] = {}
    found = [words_in(piece) for piece in pieces.dictionary.to_pylist()]
    flat = np.array([index.setdefault(w, len(index)) for own in found for w in own], np.int64)
    sizes = np.array([len(own) for own in found], np.int64)

    piece_ids = pieces.indices.to_numpy()
    lengths = sizes[piece_ids]
    starts = _starts(lengths)
    shifts = np.repeat(_starts(sizes)[piece_ids] - starts[:-1], lengths)
    first_pieces = _starts(pc.list_value_length(by_text).to_numpy())
    return Words(list(index), flat[shifts + np.arange(len(shifts))], starts[first_pieces])


def words_in(text: str) -> list[str]:
    if text.isascii() and text.isalnum():
        return [text.lower()]
    return list(WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def stem(words: Sequence[str], language: str) -> list[str]:
    """Snowball stems. `language` is a name or an ISO code."""
    if language == NO_STEMMING:
        return list(words)
    try:
        stemmer = Stemmer.Stemmer(language, 0)
    except KeyError, UnicodeError:
        raise unknown("language", language, [NO_STEMMING, *Stemmer.algorithms()]) from None
    return list(stemmer.stemWords(words))


def content_words(texts: Texts, language: str) -> Words:
    """Unstemmed words, less single Latin letters and digits and, in English, stop words."""
    words, stops = split_words(texts), _stop_words(language)
    content = [
        (len(word) > 1 or not word.isascii()) and word not in stops for word in words.vocabulary
    ]
    return words.only(np.array(content, bool)[words.ids])


def _stop_words(language: str) -> frozenset[str]:
    if language not in ENGLISH:
        return frozenset()
    # Importing scikit-learn takes longer than choosing a batch, so its list is kept in the cache.
    kept = cache_root() / "stop-words" / version("scikit-learn")
    if not kept.is_file():
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        with atomic_write(kept) as scratch:
            scratch.write_text(" ".join(ENGLISH_STOP_WORDS), "utf-8")
    more = [*CONTRACTED.split(), "did", "does", "doing", "having", "just"]
    return frozenset({*kept.read_text("utf-8").split(), *more})


def _starts(lengths: NDArray[np.generic]) -> Ids:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts
