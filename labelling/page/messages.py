"""What the browser may send."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Key = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Name = Annotated[str, Field(min_length=1, max_length=64)]


class Reply(BaseModel):
    """Labels, or without any a skip. With `undoes`, it only takes that earlier reply back."""

    id: Name
    key: Key
    found_by: Literal["queue", "search", "history", "review"] = "queue"
    labels: list[int] | None = None
    opinions: dict[int, str] = {}
    asked: list[int] = []  # the aspects that the person could choose from
    undoes: Name | None = None


class Replies(BaseModel):
    tab: Name
    replies: list[Reply] = Field(max_length=500)


class RowsWanted(BaseModel):
    tab: Name
    have: list[Key] = []
    want: int = Field(ge=0, le=5)


class Query(BaseModel):
    tab: Name
    text: str = Field(min_length=1, max_length=500)
    by: Literal["word", "meaning"]


class AspectChange(BaseModel):
    """Without an id, a new aspect."""

    id: int | None = None
    name: str = Field(max_length=1_000)
    description: str | None = Field(default=None, max_length=2_000)
    words: list[Name] = Field(default=[], max_length=100)


class AspectChanges(BaseModel):
    changes: list[AspectChange] = Field(min_length=1, max_length=1_000)
