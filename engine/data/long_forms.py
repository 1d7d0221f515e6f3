"""The long forms of a data set's `seed_words`, `unlabelled` and `annotators` keys."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.segments import Split

STRICT = ConfigDict(
    frozen=True, extra="forbid", serialize_by_alias=True, coerce_numbers_to_str=True
)
POOL_NOTE = "Unlabelled pool: "  # in a data set's notes: then its name, a semicolon and its size
NO_EXTRA_TEXT = "pool rows only"


class SeedsFromLabels(BaseModel):
    model_config = STRICT

    source: Literal["labels"] = Field(alias="from")
    count: int = Field(default=30, gt=0, strict=True)


class VotesFile(Reading):
    """A row for each vote. It names the row that was judged by `id`, or else by its text."""

    model_config = STRICT

    file: str = Field(min_length=1)
    id: str | None = None  # a column of both files
    labels: str | None = None


class PoolSpec(Reading):
    """Extra text: a file, or what the catalogue has for the data set."""

    model_config = STRICT

    file: str | None = Field(default=None, min_length=1)
    source: Literal["catalogue", "published", "stand-in"] | None = Field(default=None, alias="from")
    name: str | None = None  # as shown with the results; by default the file's
    split: Split | None = None  # by default sentences, or what suits a pool of the catalogue
    max_words: int | None = Field(default=None, gt=0, strict=True)
    limit: int | None = Field(default=None, gt=0, strict=True)
    embed: int | None = Field(
        default=None, ge=0, strict=True
    )  # the rest is for word-level learners

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.file is None) == (self.source is None):
            raise ValueError("extra text needs either `file` or `from`")
        return self
