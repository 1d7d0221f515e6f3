"""An opinion is an aspect with its sentiment, written `food:negative`."""

import re
from collections.abc import Sequence

from labelcurve.engine.data.records import fold

SENTIMENTS = ("positive", "negative", "neutral", "mixed")
SPELLINGS = {
    **{spelling: name for name in SENTIMENTS for spelling in (name, name[:3])},
    **{"+": "positive", "-": "negative", "conflict": "mixed"},
}
WITH_SENTIMENT = re.compile(
    r"(.*\S)\s{0,9}(?:(?:[:=]|\s[-–]\s)([^:=]{0,20})|\(([^()]{0,20})\)\.?\s*)", re.DOTALL
)


def opinion(aspect: str, sentiment: str) -> str:
    return f"{aspect}:{sentiment}"


def split_opinion(label: str) -> tuple[str, str | None]:
    """The aspect and the sentiment, or the whole label if it does not end in a sentiment."""
    found = WITH_SENTIMENT.fullmatch(label)
    if found and (sentiment := sentiment_named(found[2] or found[3] or "")):
        return found[1], sentiment
    return label, None


def sentiment_named(word: str) -> str | None:
    return SPELLINGS.get(fold(word).rstrip("."))


def plain_sentiments(sentiment: str) -> Sequence[str]:
    """Mixed feelings are both praise and a complaint."""
    return SENTIMENTS[:2] if sentiment == "mixed" else (sentiment,)
