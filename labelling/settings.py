"""The options that a project remembers."""

from typing import Any

from pydantic import BaseModel, Field

from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.spec import Language


class PinnedPrompt(BaseModel):
    """What `annotate` keeps to, though later labels would change it."""

    wanted: int
    examples: list[str]  # keys
    asked: list[int]
    multilabel: bool
    offers_none: bool


class Settings(Reading):
    no_labels: bool = False
    sentiment: str | None = None
    opinions: bool | None = None
    stars: str | None = None
    sentiment_encoder: str | None = None
    random_labels: bool = False
    weak_labels: str | None = None
    weak_confidence: str | None = None
    teacher: bool = True
    prompt: PinnedPrompt | None = None
    sentences: bool = False
    subject: str | None = None
    language: Language | None = None
    multilabel: bool | None = None
    encoder: str | None = None
    learner: str | dict[str, Any] = "guided"
    strategy: str | dict[str, Any] = "auto"
    candidates: int = Field(default=20_000, ge=100)
    seed: int = Field(default=0, ge=0)


class PinnedEncoder(BaseModel):
    name: str
    revision: str
    folder: str | None = None
    whole: bool = False  # the folder was seen to hold all of the model's files
    truncate_dim: int | None = None  # pinned too, since saved weights fit only one width
    language: str | None = None  # for stemming
    texts: int = 0  # how many the export had when its language was checked
