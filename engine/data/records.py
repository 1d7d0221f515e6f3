"""What every reader returns: the records of one source, before any is dropped."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from labelcurve.engine.data.limits import MAX_ROWS, MAX_TEXT_CHARACTERS, check_limit

LabelCell = str | tuple[str, ...] | None
"""As typed (perhaps several labels), as a list (empty: looked at, no aspect), or unlabelled."""

NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{M}\p{N}]+")  # in many scripts, marks are the vowels
ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())


class OtherAnswers(NamedTuple):
    """A teacher's and annotators' for one record."""

    weak: LabelCell
    confidence: float
    votes: list[LabelCell]
    id: str  # by which a file of votes names the record


@dataclass(kw_only=True)
class Records:
    origin: str
    texts: list[str] = field(default_factory=list)
    labels: list[LabelCell] = field(default_factory=list)
    groups: list[str | None] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # where the user finds each record
    others: list[OtherAnswers] = field(default_factory=list)  # if the spec asks for any
    further_votes: set[int] = field(default_factory=set)  # records that repeat an earlier one
    classes: Sequence[str] = ()  # where the format lists them
    multilabel: bool | None = None  # where the format decides it
    label_columns: Sequence[str] = ()
    details: Mapping[str, object] = field(default_factory=dict)  # how it was understood
    guesses: Sequence[str] = ()  # the part of that to check. It is stored, so it quotes no text.

    def __len__(self) -> int:
        return len(self.texts)

    def add(self, number: int, text: str, labels: LabelCell, group: str | None = None) -> None:
        self.numbers.append(number)
        if len(text) > MAX_TEXT_CHARACTERS or len(self.texts) >= MAX_ROWS:
            check_limit(self.where(-1), len(text), MAX_TEXT_CHARACTERS, "characters in a text")
            check_limit(self.origin, len(self.numbers), MAX_ROWS, "rows")
        self.texts.append(tidy(text))
        self.labels.append(labels)
        self.groups.append(group)

    def where(self, row: int) -> str:
        return f"{self.origin}, row {self.numbers[row]}"


def tidy(text: str) -> str:
    """Remove the differences that only come from how a file was saved."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")
    return unicodedata.normalize("NFC", text).strip()


def fold(text: str) -> str:
    """Equal for texts, labels or headers that differ only in letter case and spacing."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("\u200b", "").replace("\ufeff", ""))
    return " ".join(text.casefold().split())


def wording(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and punctuation."""
    if text.isascii():  # much faster
        return text.encode().translate(None, ASCII_MARKS).decode().lower() or fold(text)
    return NOT_ALPHANUMERIC.sub("", fold(text)) or fold(text)
