"""What a server replied, and the cache that keeps it."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from threading import Lock
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from labelcurve.engine.files import cache_root, content_key
from labelcurve.labelling.llm.prompt import Prompt

Problem = Literal["invalid", "refused", "cut off", "rejected"]
ANSWER = re.compile(rb'"labels?"\s*:\s*(.*?)\s*}', re.DOTALL)
# A column of nothing but ones would be taken for a class that every row has.
MOST_CONFIDENCE = 0.9999


class Reply(BaseModel):
    key: str  # of the text
    labels: tuple[str, ...] | None = None
    confidence: float | None = None
    problem: Problem | None = None
    max_tokens: int = 0


class Token(BaseModel):
    token: str
    logprob: float | None = None
    encoded: list[int] | None = Field(default=None, alias="bytes")


class Logprobs(BaseModel):
    content: list[Token] | None = None


class Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class Usage(BaseModel):
    prompt_tokens: int = Field(default=0, ge=0)
    completion_tokens: int = Field(default=0, ge=0)


class Completion(BaseModel):
    """The part of a chat completion that we use. Servers leave out much of the rest."""

    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None

    def reply(self, prompt: Prompt, key: str, max_tokens: int) -> Reply:
        choice, reply = self.choices[0], Reply(key=key, max_tokens=max_tokens)
        if choice.message.refusal or choice.finish_reason == "content_filter":
            reply.problem = "refused"
        elif choice.finish_reason == "length":
            reply.problem = "cut off"
        elif (labels := prompt.read(choice.message.content or "")) is None:
            reply.problem = "invalid"
        else:
            reply.labels = labels
            if choice.logprobs and choice.logprobs.content:
                reply.confidence = _confidence(choice.logprobs.content)
        return reply


class ReplyCache:
    """A file for each model and prompt, with a line for each text. It holds no texts."""

    def __init__(self, model: str, prompt: Prompt, max_tokens: int) -> None:
        name = content_key([model, prompt.opening, prompt.response_format])
        self.path, self._lock = cache_root() / "replies" / f"{name}.jsonl", Lock()
        self.replies: dict[str, Reply] = {}
        for line in self.path.read_bytes().split(b"\n") if self.path.exists() else ():
            with suppress(ValidationError):  # a crash cut it off
                reply = Reply.model_validate_json(line)
                if reply.problem != "cut off" or reply.max_tokens >= max_tokens:
                    self.replies[reply.key] = reply

    def check_writable(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.open("ab").close()

    def add(self, reply: Reply) -> None:
        """A rejection cost nothing, and its cause may pass, so it is not kept."""
        with self._lock:
            self.replies[reply.key] = reply
            if reply.problem != "rejected":
                with self.path.open("ab") as file:
                    file.write(b"\n" + reply.model_dump_json(exclude_none=True).encode())


def _confidence(tokens: Sequence[Token]) -> float | None:
    """The probability of the tokens that spell the answer, without the JSON around it."""
    pieces = [bytes(n % 256 for n in t.encoded or ()) or t.token.encode() for t in tokens]
    whole = b"".join(pieces)
    *_, (start, end) = (0, len(whole)), *(found.span(1) for found in ANSWER.finditer(whole))
    total, place = 0.0, 0
    for token, piece in zip(tokens, pieces, strict=True):
        if place < end and place + len(piece) > start:
            total += math.nan if token.logprob is None else token.logprob
        place += len(piece)
    return None if math.isnan(total) else min(round(math.exp(min(total, 0)), 4), MOST_CONFIDENCE)
