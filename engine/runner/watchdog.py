"""Clears up after an embedded Ray, also if the command was killed. Run as a script.

Otherwise Ray's two agents would linger for a minute, trying to report that the rest has died. The
command writes one byte once Ray has started, and another once it has shut down.
"""

import os
import select
import shutil
import sys
from contextlib import suppress

import psutil

POLL_SECONDS = 0.1


def ray_processes(command: psutil.Process, folder: str) -> set[psutil.Process]:
    """The command's children that were given this folder, and theirs."""
    found: set[psutil.Process] = set()
    with suppress(psutil.Error):
        for child in command.children():
            with suppress(psutil.Error):
                if child.pid != os.getpid() and folder in " ".join(child.cmdline()):
                    found.update([child, *child.children(recursive=True)])
    return found


def watch(command_id: int, folder: str) -> None:
    started: set[psutil.Process] = set()
    with suppress(psutil.Error):
        command, has_word = psutil.Process(command_id), False
        while not has_word:
            has_word = bool(select.select([0], [], [], POLL_SECONDS)[0])
            started |= ray_processes(command, folder)
    os.read(0, 1)
    os.read(0, 1)
    for process in started:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    watch(int(sys.argv[1]), sys.argv[2])
