"""Serving the page until it is stopped."""

import logging
import socket
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import torch
from waitress import create_server

from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.location import needed_folder
from labelcurve.labelling.options import Options
from labelcurve.labelling.page.access import Access
from labelcurve.labelling.page.app import MAX_REQUEST_BYTES, make_app
from labelcurve.labelling.page.background import Background
from labelcurve.labelling.page.jobs import Jobs
from labelcurve.labelling.page.opening import open_desk

PORTS = range(20_000, 30_000)


@dataclass(frozen=True)
class Served:
    links: Mapping[str, str]  # by person
    is_exposed: bool  # to other machines, without TLS
    private_file: Path  # a name under which something may be kept from other users


def serve(
    file: Path,
    options: Options,
    progress: Progress,
    announce: Callable[[Served], None],
    *,
    people: Sequence[str],
    host: str,
    port: int | None,
    url: str | None,
    new_links: bool,
    audit: float,
    overlap: float,
    guesses: bool,
) -> None:
    folder, public = needed_folder(file, options), urlsplit(url or "")
    if url and not (public.scheme in ("http", "https") and public.hostname):
        raise InputError("--url is the address that colleagues open, such as https://example.org.")
    if port is None:  # the same each time, since a browser keeps unsent answers by address
        port = PORTS[zlib.crc32(bytes(folder.resolve())) % len(PORTS)]
    with ExitStack() as stack:
        how = open_desk(file, options, progress, audit=audit, overlap=overlap, guesses=guesses)
        desk, listener = stack.enter_context(how), stack.enter_context(_listen(host, port))
        address, port = ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        name = socket.gethostname() if address.is_unspecified else host
        access = Access(folder, people, [name, public.hostname or name], renew=new_links)
        background = Background(desk)
        kept: Options = {"project": folder}
        if "encoding" in options:
            kept["encoding"] = options["encoding"]
        server = create_server(
            make_app(background, Jobs(background, file, kept), access),
            sockets=[listener],
            threads=8 + 3 * len(people),  # saves that wait for the project must not hold up rows
            connection_limit=100 + 6 * len(people),
            max_request_body_size=MAX_REQUEST_BYTES,
            asyncore_use_poll=True,
        )
        # Requests come first: they get a core, and never wait long for the interpreter.
        torch.set_num_threads(max(1, torch.get_num_threads() - 1))
        sys.setswitchinterval(0.001)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        background.start()
        stack.callback(background.stop)
        base = (url or f"http://{f'[{name}]' if ':' in name else name}:{port}").rstrip("/")
        links = {who: f"{base}/#{token}" for who, token in access.tokens.items()}
        announce(Served(links, not address.is_loopback, access.file.with_suffix(".html")))
        server.run()  # it returns on Ctrl-C


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from error
