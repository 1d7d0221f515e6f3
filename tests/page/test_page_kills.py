"""The server is killed while answers arrive."""

import multiprocessing
import random
import threading
from contextlib import suppress
from http.client import HTTPException

import pytest
from page_demo import ASPECTS, FILE, ROWS, export, on_disk

from labelcurve.benchmarks.speed.page_driver import Client
from labelcurve.engine.progress import Progress
from labelcurve.labelling.page.serving import serve


def run_server(pipe):
    how = {"host": "127.0.0.1", "port": 0, "url": None, "new_links": False, "guesses": True}
    options = {"aspects": ASPECTS}
    serve(FILE, options, Progress(), pipe.send, people=["Ann"], audit=0.4, overlap=0, **how)


@pytest.mark.slow
def test_twenty_kills_lose_no_saved_answer():
    export([row | {"text": f"{row['text']} {n}"} for n in range(5) for row in ROWS])
    # Each server is forked from a process that has done the imports.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "labelcurve.labelling.page.serving"])
    saved, rng = [], random.Random(0)
    for _ in range(20):
        ours, theirs = context.Pipe()
        (server := context.Process(target=run_server, args=(theirs,), daemon=True)).start()
        theirs.close()
        client = Client(ours.recv().links["Ann"])
        client.top_up()
        saved.append(client.answer([0]))
        threading.Timer(rng.uniform(0, 0.1), server.kill).start()
        with suppress(OSError, HTTPException):
            while True:
                client.top_up()
                saved.append(client.answer([0]))
        server.join()
        project = on_disk()
        assert server.exitcode == -9 and set(saved) <= project.answered()
        assert not project.held_by_page()
    assert len(saved) == len(set(saved)) > 20
