"""What the log holds. Paths are relative to the project's folder, so all can move together."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from labelcurve.labelling.aspects import Aspects
from labelcurve.labelling.settings import PinnedEncoder, Settings

# Wanted: someone asked for more rows of that kind. Given: we did not ask for the row.
# Search: someone looked for it on the page.
Reason = Literal["audit", "strategy", "wanted", "given", "correction", "search"]
Through = Literal["export", "sheet", "predictions", "page"]


class ProjectSetup(BaseModel):
    fact: Literal["setup"] = "setup"
    tag: str  # marks this project's predictions
    export: str | None = None
    settings: Settings = Settings()
    encoder: PinnedEncoder | None = None
    sheets: list[str] = []  # files and folders that the user named
    outputs: list[str] = []  # folders that predictions were written to


class Batch(BaseModel):
    """A sheet, or one run of the page. That has no texts: its answers say why they were asked."""

    fact: Literal["batch"] = "batch"
    name: str
    number: int
    file: str
    on_page: bool | None = None
    digest: str | None = None  # of the blank sheet
    texts: dict[str, str]  # by key
    printed_keys: dict[str, str] = {}  # where a sheet's id has another key than its text has now
    audit: list[str]
    probability: float | None = None  # that a free text was drawn for the audit
    probabilities: dict[str, float] = {}  # of the audit's texts that have copies
    reason: Reason = "strategy"  # for its other rows
    overrules: int = 0  # see `Answer`
    sentences: bool | None = None  # whether its texts were cut from reviews
    asked: list[int]  # the aspects that there were: a row says nothing about later ones
    naming: int  # which of the project's `namings` its sheet uses

    def question(self, key: str, row: int) -> Answer:
        """One of its texts with the reason why it was asked, and no labels yet."""
        answer = Answer(key=key, text=self.texts[key], row=row, batch=self.name, reason=self.reason)
        answer.asked, answer.overrules = tuple(self.asked), self.overrules
        if key in self.audited:
            answer.reason = "audit"
            answer.probability = self.probabilities.get(key, self.probability)
        return answer

    @cached_property
    def audited(self) -> frozenset[str]:
        return frozenset(self.audit)


class Release(BaseModel):
    """The batch's unanswered rows may be suggested again."""

    fact: Literal["release"] = "release"
    batch: str
    replaced: bool = False  # its blank sheet was written anew


class AnswerSource(BaseModel):
    """What answers come through. It keeps its id when its file is renamed or moved."""

    fact: Literal["source"] = "source"
    id: int
    through: Through
    file: str | None = None  # None for the export, since a later one may have another name
    digest: str | None = None
    naming: int  # for its rows that we did not hand out
    who: str | None = None  # on the page, where each person is a source of their own in each run


class Answer(BaseModel):
    """A row's labels, or its sentiment, or with neither a skip. Each is settled on its own."""

    fact: Literal["answer"] = "answer"
    id: int = -1  # these three are set when it is recorded
    source: int = -1
    time: str | None = None
    key: str
    text: str
    labels: tuple[int, ...] | None = None
    opinions: dict[int, str] | None = None  # the sentiments of some of the labels
    sentiment: str | None = None
    asked: tuple[int, ...] = ()
    who: str | None = None
    tab: str | None = None
    row: int
    reason: Reason = "given"
    batch: str | None = None
    probability: float | None = None
    usual_probability: float | None = None  # `Batch.probability`, which on the page is each draw's
    request: str | None = None  # the browser's id for it, so that sending it twice saves it once
    overrules: int = 0  # a correction outranks the answers with a lower id: its author saw them

    @property
    def is_skip(self) -> bool:
        return self.labels is None and self.sentiment is None

    @property
    def said(self) -> tuple[object, ...]:
        opinions = frozenset((self.opinions or {}).items())
        return self.key, self.labels, opinions, self.sentiment, self.who, self.overrules


class Guesses(BaseModel):
    """A language model's answers. They teach the learner, and are never anybody's vote."""

    fact: Literal["guesses"] = "guesses"
    model: str
    asked: list[int]
    labels: dict[str, tuple[int, ...] | None]  # by key; None is no valid answer
    confidences: dict[str, float] = {}


class Withdrawal(BaseModel):
    """Answers that their own source has changed or taken back."""

    fact: Literal["withdrawal"] = "withdrawal"
    answers: list[int]


class Recheck(BaseModel):
    """The source's rows, and the batches that they are from, were checked for these aspects."""

    fact: Literal["recheck"] = "recheck"
    source: int
    asked: list[int]


Fact = Annotated[
    ProjectSetup
    | Aspects
    | Batch
    | Release
    | AnswerSource
    | Answer
    | Guesses
    | Withdrawal
    | Recheck,
    Field(discriminator="fact"),
]
