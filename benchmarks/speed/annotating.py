"""How near `annotate` comes to the rate that a server with a fixed delay allows."""

import json
import multiprocessing
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from typing import Any

from labelcurve.engine.overrides import environment
from labelcurve.labelling.llm.annotation import annotate

DELAY = 0.2  # seconds
ASPECTS = ("price", "battery", "sound", "comfort", "delivery", "design", "support", "durability")
PIECES = ('{"', "labels", '":', ' ["', "price", '"]', "}")
CHOICE = {
    "message": {"role": "assistant", "content": "".join(PIECES)},
    "finish_reason": "stop",
    "logprobs": {"content": [{"token": piece, "logprob": -0.01} for piece in PIECES]},
}
REPLY = json.dumps({"choices": [CHOICE]}).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(DELAY)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def serve(ports: Any) -> None:
    with Server(("127.0.0.1", 0), Handler) as server:
        ports.put(server.server_port)
        server.serve_forever()


@contextmanager
def serving() -> Iterator[str]:
    """In another process, so that the server does not compete for our interpreter."""
    processes = multiprocessing.get_context("spawn")
    ports = processes.Queue()
    process = processes.Process(target=serve, args=(ports,), daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{ports.get(timeout=60)}/v1"
    finally:
        process.kill()
        process.join()


def measure(texts: int = 3_200, concurrencies: Sequence[int] = (32,)) -> list[dict[str, Any]]:
    """The whole call counts, from reading the rows to writing the file, but not the imports."""
    import_module("labelcurve.labelling.llm.job")
    rows = [
        {
            "text": f"Review {number}: it was good at first, but after a month it let me down.",
            "labels": ASPECTS[number] if number < len(ASPECTS) else None,  # the prompt's examples
        }
        for number in range(len(ASPECTS) + texts)
    ]
    results = []
    for concurrency in concurrencies:
        with (
            tempfile.TemporaryDirectory() as scratch,
            environment(LABELCURVE_CACHE=scratch, LABELCURVE_API_KEY=None),
            serving() as url,
        ):
            started, computed = time.perf_counter(), time.process_time()
            found = annotate(
                rows,
                Path(scratch, "out.csv"),
                endpoint=url,
                model="scripted",
                concurrency=concurrency,
                project=Path(scratch, "project"),
            )
            seconds, computed = time.perf_counter() - started, time.process_time() - computed
        results.append(
            {
                "at a time": concurrency,
                "answered": found.answered,
                "seconds": seconds,
                "texts/s": found.answered / seconds,
                "share of the possible": found.answered / seconds / (concurrency / DELAY),
                "CPU ms a text": 1000 * computed / found.answered,
            }
        )
    return results
