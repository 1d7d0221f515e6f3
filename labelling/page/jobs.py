"""What someone asks for and then waits for: proposals, the export and the findings."""

import secrets
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.discovery import USUAL_COUNT, proposals
from labelcurve.labelling.options import Options
from labelcurve.labelling.page.background import Background, problem_in_words
from labelcurve.labelling.prediction import predict

FOLDER = "exports"  # in the project's
FILES = {"csv": "labelled.csv", "xlsx": "labelled.xlsx", "findings": "findings.html"}
NAMES = ("proposals", *FILES)
TEXTS_FOR_PROPOSALS = 3_000


class Jobs:
    def __init__(self, background: Background, file: Path, options: Options) -> None:
        """`options` are those that the project does not remember."""
        self.states: dict[str, dict[str, Any]] = {}
        self.files: dict[str, Path] = {}  # by a secret, since a plain link sends no token
        self._background, self._file, self._options = background, file, options
        self._starting, self._turn = Lock(), background.refitter.turn

    def start(self, name: str) -> None:
        with self._starting:
            if not self.states.get(name, {}).get("running"):
                self.states = self.states | {name: {"running": True}}
                Thread(target=self._run, args=(name,), daemon=True).start()

    def _run(self, name: str) -> None:
        try:
            self.states[name] = self._propose() if name == "proposals" else self._write(name)
        except Exception as error:  # whoever waits must hear of it
            self.states[name] = {"problem": problem_in_words(error)}

    def _propose(self) -> dict[str, Any]:
        project, corpus = self._background.desk.snapshot()[0], self._background.corpus
        texts = corpus.distinct[:TEXTS_FOR_PROPOSALS]
        self._wait_for_vectors(len(texts))
        with self._turn:
            found = proposals(project, corpus, texts, USUAL_COUNT, Progress())
        return {"proposals": found.drop_columns("rows").to_pylist()}

    def _write(self, name: str) -> dict[str, Any]:
        # Or `predict` would embed while it has the project, and no answer could be saved.
        self._wait_for_vectors(len(self._background.corpus.distinct))
        path = self._background.desk.folder / FOLDER / FILES[name]
        out, report = (None, path) if name == "findings" else (path, None)
        with self._turn:
            predict(self._file, out, report=report, **self._options)
        self.files[secret := secrets.token_urlsafe(24)] = path
        return {"link": f"files/{secret}/{path.name}", "name": path.name}

    def _wait_for_vectors(self, texts: int) -> None:
        while self._background.embedded < texts:
            if self._background.stopped.wait(0.2):
                raise InputError("The page has been stopped.")
