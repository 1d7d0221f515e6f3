"""`suggest` as a colleague runs it: in another process, which may be killed or run out of disk."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys

import labelcurve

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["labelcurve.labelling.suggestion"])
REFUSED = 2


def start(out, *, cache=None, killed_at=None, file_bytes=None):
    """`killed_at` counts the steps that change a file."""
    cache = cache or os.environ["LABELCURVE_CACHE"]
    process = PROCESSES.Process(target=_suggest, args=(out, cache, killed_at, file_bytes))
    process.start()
    return process


def status(process):
    process.join(120)
    process.kill()
    return process.exitcode


def _suggest(out, cache, killed_at, file_bytes):
    os.environ["LABELCURVE_CACHE"] = str(cache)
    steps = itertools.count()

    def watch(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.chmod")) and next(steps) == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    if file_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    try:
        labelcurve.suggest("reviews.csv", out, k=4)
    except labelcurve.InputError as error:
        os._exit(REFUSED if str(error).startswith("Cannot write") else 1)
