"""The texts' language, which decides the default encoder and stemmer."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from labelcurve.engine.encoding.model import DEFAULT_ENCODER

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLE_TEXTS = 300
SAMPLE_CHARACTERS = 500
# Below this share of other languages, the English model's lead on the rest outweighs them.
FOREIGN_SHARE = 0.15
# Short English texts often score a little higher in a related language. In natural-log units.
CLEAR_LEAD = 10.0
STEMMERS = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque",
    "fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian",
    "ne": "nepali", "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sr": "serbian", "st": "sesotho", "sv": "swedish",
    "ta": "tamil", "tr": "turkish",
}  # fmt: skip


def foreign_language(texts: Sequence[str]) -> tuple[str, float] | None:
    """If enough texts are not English: their commonest language's code, and their share."""
    codes = _sampled_languages(texts)
    foreign = Counter(code for code in codes if code and code != "en")
    share = foreign.total() / max(len(codes), 1)
    return (foreign.most_common(1)[0][0], share) if share >= FOREIGN_SHARE else None


def stemming_language(texts: Sequence[str]) -> str:
    """Snowball's name for the commonest language, or "none" if it has no stemmer for that."""
    if foreign_language(texts) is None:
        return "english"
    [(code, _)] = Counter(filter(None, _sampled_languages(texts))).most_common(1)
    return STEMMERS.get(code, "none")


def default_encoder(texts: Sequence[str]) -> tuple[str, str | None]:
    """The encoder's name, and a note if it is not the usual one."""
    if (foreign := foreign_language(texts)) is None:
        return DEFAULT_ENCODER, None
    return MULTILINGUAL_ENCODER, (
        f"About {foreign[1]:.0%} of the texts are not English (mostly {foreign[0]!r}), so the "
        f"encoder is {MULTILINGUAL_ENCODER}. Name another with --encoder (`encoders` in a sweep)."
    )


def _sampled_languages(texts: Sequence[str]) -> tuple[str | None, ...]:
    sample = texts[:: max(len(texts) // SAMPLE_TEXTS, 1)]
    return _detect(tuple(text[:SAMPLE_CHARACTERS] for text in sample if text))


@lru_cache(maxsize=32)  # the encoder and the stemmer are chosen apart, from the same texts
def _detect(sample: tuple[str, ...]) -> tuple[str | None, ...]:
    """Each text's language code, or None where that is unclear."""
    import py3langid

    codes = []
    for text in sample:
        scores = dict(py3langid.rank(text))
        best = next(iter(scores))
        is_clear = best == "en" or scores[best] - scores["en"] > CLEAR_LEAD
        codes.append(best if is_clear and best != "zxx" else None)  # zxx: not language at all
    return tuple(codes)
