"""The server that the user named. Nothing is sent anywhere else."""

import os
import re
import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import openai
from pydantic import ValidationError

from labelcurve.engine.errors import InputError
from labelcurve.engine.overrides import environment
from labelcurve.labelling.llm.replies import Completion

# Not OPENAI_API_KEY, which would then go to whichever server is named.
KEY_VARIABLE = "LABELCURVE_API_KEY"
LOOPBACK = re.compile(r"localhost|127\.\d+\.\d+\.\d+|::1")
MESSAGE_CHARACTERS = 500


class Failure(Exception):
    """A request that brought no completion. Its message never holds the key."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait


class Endpoint:
    def __init__(self, url: str, key_variable: str | None, timeout: float) -> None:
        self.url, self.timeout, self._key = _checked(url), timeout, _key(key_variable)

    @property
    def shows_key(self) -> bool:
        """Whether the key crosses a network unencrypted."""
        parts = urlsplit(self.url)
        is_local = LOOPBACK.fullmatch(parts.hostname or "")
        return bool(self._key) and parts.scheme == "http" and not is_local

    def __enter__(self) -> Endpoint:
        # Proxies, redirects and the client's own variables would all change who gets what.
        transport = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=False, verify=ssl.create_default_context()
        )
        with environment(**{name: None for name in os.environ if name.startswith("OPENAI_")}):
            self._client = openai.OpenAI(
                base_url=self.url,
                api_key=self._key or "none",
                http_client=transport,
                timeout=self.timeout,
                max_retries=0,  # the job must count each attempt against the cap
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def complete(self, body: dict[str, Any]) -> Completion:
        try:
            # `chat.completions.create` spends most of its time on checking our own messages.
            return Completion.model_validate_json(
                self._client.post("/chat/completions", body=body, cast_to=bytes)
            )
        except openai.APIStatusError as error:
            status, headers = error.status_code, error.response.headers
            # A server that refuses a key may quote a part of it.
            said = "" if status == 401 else self.safe(error.response.text)
            failure = Failure(f"{status} {said}".strip(), status, _seconds_to_wait(headers))
        except openai.APIConnectionError as error:
            was_sent = not type(error.__cause__).__name__.startswith("Connect")
            failure = Failure(self.safe(str(error.__cause__ or error)), 0 if was_sent else None)
        except ValidationError:
            failure = Failure("its reply is no chat completion", 200)
        raise failure  # out here, so that no traceback shows the original

    def safe(self, message: str) -> str:
        hidden = message.replace(self._key, "[key]") if self._key else message
        return " ".join(hidden.split())[:MESSAGE_CHARACTERS]


def _checked(url: str) -> str:
    """A bad address is not repeated, since it may hold a secret."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isprintable() and not re.search(r"[\s@?#\\]", url)
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")
            return url.rstrip("/").removesuffix("/chat/completions")
    raise InputError(
        "--endpoint is an address such as http://localhost:8000/v1, without a password or a "
        f"query. A key goes in the environment variable {KEY_VARIABLE}."
    )


def _key(variable: str | None) -> str:
    key = os.environ.get(variable or KEY_VARIABLE, "").strip()
    if variable and not key:
        raise InputError("--key-variable takes the name of an environment variable that is set.")
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError("The key has a space or another character that a key cannot have.")
    return key


def _seconds_to_wait(headers: Any) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
