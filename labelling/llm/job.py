"""Asking about many texts at once: retries, pauses, and what the server turns out to support."""

import random
import re
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from labelcurve.engine.errors import InputError, RunError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.llm.endpoint import KEY_VARIABLE, Endpoint, Failure
from labelcurve.labelling.llm.prompt import Prompt
from labelcurve.labelling.llm.replies import Completion, Reply, ReplyCache
from labelcurve.labelling.llm.spending import Spending, Tokens

ATTEMPTS = 6
FIRST_WAIT, LONGEST_WAIT = 0.5, 600.0  # seconds
MAX_WASTED = 20  # requests in a row that bring nothing
# What a server may not have, by the words with which it says so. The least useful comes first.
EXTRAS = {
    "temperature": "temperature",
    "logprobs": "logprobs",
    "response_format": "response_format|schema|grammar",
    "max_tokens": "max_tokens",
}
ADVICE = {
    401: f"Put the key in {KEY_VARIABLE}, or name its variable with --key-variable.",
    404: "Check --model, and --endpoint, which usually ends in /v1.",
}


class Stopped(Exception):
    """The job is ending, so this request is not sent."""


@dataclass(kw_only=True)
class Job:
    endpoint: Endpoint
    model: str
    prompt: Prompt
    max_tokens: int
    cache: ReplyCache
    spending: Spending
    progress: Progress
    capped: bool = False
    _extras: list[str] | None = None  # known once a request has succeeded
    _stop: Event = field(default_factory=Event)
    _error: Exception | None = None
    _paused_until: float = 0.0
    _completions: int = 0
    _rejections: int = 0  # in a row
    _has_answer: bool = False
    _noted: dict[str, str] = field(default_factory=dict)

    def run(self, texts: Mapping[str, str], concurrency: int) -> None:
        """Each reply is in the cache before its thread sends another request."""
        waiting, before = deque(texts.items()), len(self.cache.replies)
        self._has_answer = any(r.labels is not None for r in self.cache.replies.values())
        self.cache.check_writable()

        def work(*, alone: bool) -> None:
            try:
                while waiting and not (alone and self._extras is not None):
                    try:
                        key, text = waiting.popleft()
                    except IndexError:
                        return
                    self._answer(key, text)
            except Stopped:
                pass
            except Exception as error:
                self._error = self._error or error
                self._stop.set()

        def report() -> None:
            self.progress.annotating(self.model, len(self.cache.replies) - before, len(texts))

        report()
        with self.endpoint, ThreadPoolExecutor(concurrency) as threads:
            try:
                # One at a time, until it is known what the server supports.
                for count, alone in ((1, True), (concurrency, False)):
                    running = [threads.submit(work, alone=alone) for _ in range(count)]
                    while wait(running, timeout=0.25).not_done:
                        report()
            finally:  # the requests in flight are paid for, so they are waited for
                self._stop.set()
        report()
        if self._error:
            raise self._error

    def _answer(self, key: str, text: str) -> None:
        try:
            completion = self._negotiate(text) if self._extras is None else self._send(text)
        except Failure as failure:
            self.cache.add(Reply(key=key, problem="rejected"))
            self._rejections += 1
            if self._rejections >= (MAX_WASTED if self._completions or self._has_answer else 3):
                raise RunError(f"{self.endpoint.url} rejects every request: {failure}") from None
            self._note_once("rejected", f"The server rejected a row: {failure}")
            return
        self.cache.add(reply := completion.reply(self.prompt, key, self.max_tokens))
        self._rejections = 0
        if reply.problem == "invalid":
            said = self.endpoint.safe(completion.choices[0].message.content or "")
            self._note_once("invalid", f"Such a reply is no list of the aspects: {said!r}")
        if reply.labels is not None:
            self._has_answer = True
        elif not self._has_answer and self._completions >= MAX_WASTED:
            raise RunError(
                f"None of the first {MAX_WASTED} replies is an answer (the last: {reply.problem}). "
                "Try another model, more --examples or, if it reasons first, more --max-tokens."
            )

    def _note_once(self, topic: str, message: str) -> None:
        if self._noted.setdefault(topic, message) is message:
            self.progress.note(message)

    def _negotiate(self, text: str) -> Completion:
        """Leave out one extra after another, first those that the server complains of."""
        extras = list(EXTRAS)
        while True:
            try:
                completion = self._send(text, extras)
            except Failure as failure:
                named = _named(extras, failure)
                if not extras or (not named and failure.status not in (400, 422)):
                    raise
                extras.remove((named or extras)[0])
                continue
            self._extras = extras
            if "response_format" not in extras:
                self.progress.note("The server has no structured output, so more replies may fail.")
            return completion

    def _send(self, text: str, trying: list[str] | None = None) -> Completion:
        """Raises `Failure` where this request is to blame, and other errors where all would be."""
        body, attempt = self._body(text, trying or self._extras or []), 0
        while True:
            completions = self._completions
            try:
                return self._paid(body, Tokens(self.prompt.most_tokens(text), self.max_tokens))
            except Failure as failure:
                status = failure.status
                is_unsupported = status in (403, 500, 501) and _named(trying or [], failure)
                if status in (400, 413, 422) or is_unsupported:
                    raise
                self._check_passing(failure)
                if failure.wait is not None:  # the limit is the account's, so all threads wait
                    self._paused_until = max(self._paused_until, time.monotonic() + failure.wait)
                # While others get through a rate limit, this one's turn will come.
                attempt = 1 if status == 429 and self._completions > completions else attempt + 1
                if attempt == ATTEMPTS:
                    if status in (0, 200, 500) and (self._completions or self._has_answer):
                        raise
                    raise RunError(f"{self.endpoint.url} keeps failing: {failure}") from None
                if not failure.wait:
                    self._stop.wait(FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(0.75, 1))

    def _check_passing(self, failure: Failure) -> None:
        url, status = self.endpoint.url, failure.status or 0
        if 300 <= status < 400:
            raise InputError(f"{url} redirects, which is not followed. Name the final address.")
        if 400 < status < 500 and status not in (408, 409, 429):
            raise InputError(f"{url} answered {failure}. {ADVICE.get(status, '')}".strip())
        if "insufficient_quota" in str(failure):
            raise RunError(f"{url} answered {failure}")
        if (failure.wait or 0) > LONGEST_WAIT:
            raise RunError(f"{url} asks for a pause of {failure.wait:,.0f} seconds: {failure}")

    def _paid(self, body: dict[str, Any], most: Tokens) -> Completion:
        if self._stop.is_set():
            raise Stopped
        if not self.spending.reserve(most):
            self.capped = True
            self._stop.set()
            raise Stopped
        used = Tokens()
        try:
            while not self._stop.wait(max(self._paused_until - time.monotonic(), 0)):
                if time.monotonic() >= self._paused_until:
                    break
            else:
                raise Stopped
            used = most  # unless the server says otherwise
            completion = self.endpoint.complete(body)
            if (usage := completion.usage) and usage.prompt_tokens:
                used = Tokens(usage.prompt_tokens, usage.completion_tokens)
            self._completions += 1
            return completion
        except Failure as failure:
            if failure.status not in (0, 200):
                used = Tokens()
            raise
        finally:
            self.spending.settle(most, used)

    def _body(self, text: str, extras: list[str]) -> dict[str, Any]:
        values = {
            "temperature": 0,
            "logprobs": True,
            "response_format": self.prompt.response_format,
        }
        # Some servers know only the limit's old name, and some models only its new one.
        limit = "max_tokens" if "max_tokens" in extras else "max_completion_tokens"
        body = {"model": self.model, "messages": self.prompt.messages(text), limit: self.max_tokens}
        return body | {name: value for name, value in values.items() if name in extras}


def _named(extras: list[str], failure: Failure) -> list[str]:
    return [name for name in extras if re.search(EXTRAS[name], str(failure), re.IGNORECASE)]
