"""Who may use the page, and under which names it answers."""

import getpass
import hmac
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from labelcurve.engine.errors import InputError
from labelcurve.engine.files import cache_root, content_key
from labelcurve.labelling.project import writing

MAX_NAME_CHARACTERS = 60


class Access:
    """Tokens outlast a restart, so that a browser can still send what it has not yet sent."""

    def __init__(
        self, folder: Path, people: Sequence[str], hosts: Sequence[str], *, renew: bool = False
    ) -> None:
        names = [" ".join(name.split()) for name in people]
        for name in names:
            if not (name.isprintable() and 0 < len(name) <= MAX_NAME_CHARACTERS):
                raise InputError(f"A person's name has 1 to {MAX_NAME_CHARACTERS} characters.")
        # Not in the project's folder, which colleagues can read.
        self.file = cache_root() / "page" / content_key([user_name(), str(folder.resolve())])
        if renew or not self.file.exists():
            write_private(self.file, secrets.token_hex(32))
        secret = self.file.read_bytes()
        self.tokens = {n: hmac.new(secret, n.encode(), "sha256").hexdigest()[:40] for n in names}
        self._hosts = {"localhost", *(host.lower() for host in hosts)}

    def person(self, token: str) -> str | None:
        given = token.encode(errors="replace")
        found = (n for n, own in self.tokens.items() if hmac.compare_digest(own.encode(), given))
        return next(found, None)

    def knows_host(self, header: str) -> bool:
        """Another site can point its own name at this machine, but it cannot become an address."""
        with suppress(ValueError):
            name = urlsplit(f"//{header}").hostname or ""
            return name in self._hosts or bool(ip_address(name))
        return False


def user_name() -> str:
    with suppress(OSError, KeyError):  # a container's user may have none
        return getpass.getuser()
    return "me"


def write_private(path: Path, text: str) -> None:
    with (
        writing(path) as scratch,
        os.fdopen(
            os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8"
        ) as file,
    ):
        file.write(text)
