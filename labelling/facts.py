"""What the log holds. Paths are relative to the project's folder, so all can move together."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from labelcurve.labelling.aspects import Aspects
from labelcurve.labelling.settings import PinnedEncoder, Settings

Reason = Literal["audit", "strategy", "given", "correction"]  # given: we did not ask for the row
Through = Literal["export", "sheet", "predictions"]


class ProjectSetup(BaseModel):
    fact: Literal["setup"] = "setup"
    tag: str  # marks this project's predictions
    export: str | None = None
    settings: Settings = Settings()
    encoder: PinnedEncoder | None = None
    sheets: list[str] = []  # files and folders that the user named
    outputs: list[str] = []  # folders that predictions were written to


class Batch(BaseModel):
    fact: Literal["batch"] = "batch"
    name: str
    number: int
    file: str
    digest: str | None = None  # of the blank sheet
    texts: dict[str, str]  # by key
    printed_keys: dict[str, str] = {}  # where a sheet's id has another key than its text has now
    audit: list[str]
    probability: float | None = None  # that a free text was drawn for the audit
    asked: list[int]  # the aspects that there were: a row says nothing about later ones
    naming: int  # which of the project's `namings` its sheet uses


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


class Answer(BaseModel):
    """A row's labels, or its sentiment, or with neither a skip. Each is settled on its own."""

    fact: Literal["answer"] = "answer"
    id: int = -1  # these three are set when it is recorded
    source: int = -1
    time: str | None = None
    key: str
    text: str
    labels: tuple[int, ...] | None = None
    sentiment: str | None = None
    asked: tuple[int, ...] = ()
    who: str | None = None
    tab: str | None = None
    row: int
    reason: Reason = "given"
    batch: str | None = None
    probability: float | None = None
    overrules: int = 0  # a correction outranks the answers with a lower id: its author saw them

    @property
    def is_skip(self) -> bool:
        return self.labels is None and self.sentiment is None

    @property
    def said(self) -> tuple[object, ...]:
        return self.key, self.labels, self.sentiment, self.who, self.overrules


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
    ProjectSetup | Aspects | Batch | Release | AnswerSource | Answer | Withdrawal | Recheck,
    Field(discriminator="fact"),
]
