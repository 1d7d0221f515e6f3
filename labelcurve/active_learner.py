"""The ask/tell loop for programs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import BaseModel, Field

from labelcurve.engine.core.oracle import Recorded
from labelcurve.engine.core.stack import Stack
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.formats.in_memory import Source, values_of
from labelcurve.engine.data.language import default_encoder, stemming_language
from labelcurve.engine.data.reading_options import ReadingOptions
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.preparation.embedder import Embedder
from labelcurve.engine.preparation.setup import Setup
from labelcurve.engine.progress import Progress
from labelcurve.engine.sweeps.schema import Count, EncoderSpec
from labelcurve.labelling.classes import Classes
from labelcurve.labelling.components import Choice, accept, is_storable, resolve
from labelcurve.labelling.head import Head
from labelcurve.labelling.project import read_versioned, writing
from labelcurve.labelling.texts import beside_texts, read_rows
from labelcurve.strategies import STRATEGIES


class Arguments(BaseModel):
    """What an `ActiveLearner` was made with, as resolved."""

    classes: Classes
    learner: Choice | None  # None: it was a Python object
    strategy: Choice | None
    encoder: EncoderSpec
    subject: str | None
    language: str
    threshold: float | None = Field(gt=0, lt=1)
    seed: Count


class SavedState(BaseModel):
    format: int = 1
    arguments: Arguments
    texts: list[str]
    groups: list[str | None]
    batches: list[dict[int, list[str]]]
    waiting: list[int]


class ActiveLearner:
    """Chooses the texts to label, learns from your answers and labels others.

    Given the same pool, settings and seed, it picks what a sweep picks.

    Args:
        texts: A list, a pandas or Polars frame, an Arrow table, a `datasets` object or a path.
            A text's id is its position in it.
        classes: Their names, or a mapping of names to descriptions.
        learner, strategy: As in a sweep: a name, a mapping with settings, `"file.py:Class"` or an
            object. Also what `tune` returns, or the path of its `tuned.yaml`.
        seed: Decides all that is random.
        multilabel: Whether a text may have any number of classes, or has exactly one.
        encoder: As in a sweep. By default, one for the texts' language.
        general, subject, seed_words, language: As for a data set in a sweep.
        threshold: For multi-label answers. By default it is fitted.
        progress: Receives notes, and how far embedding has come.
        **reading: For a table or file, such as `text="review"` and `group="review_id"`.

    >>> texts = ["Far too dear.", "It is so loud.", "A bargain.", "Quiet as a mouse."]
    >>> loop = labelcurve.ActiveLearner(texts, classes=["price", "noise"])
    >>> ids = loop.ask(3)
    >>> loop.tell(ids, [["price", "noise"][i % 2] for i in ids])
    >>> loop.predict(["It costs a fortune."])["predicted_labels"].to_pylist()
    ['price']
    """

    def __init__(
        self,
        texts: Source,
        classes: Iterable[Any] | Mapping[str, str | None],
        *,
        learner: Any = "linear",
        strategy: Any = "margin",
        seed: int = 0,
        multilabel: bool = False,
        encoder: str | Mapping[str, Any] | None = None,
        general: str | None = None,
        subject: str | None = None,
        seed_words: Mapping[str, Any] | None = None,
        language: str | None = None,
        threshold: float | None = None,
        progress: Progress | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        (pool, self._texts), progress = read_rows(texts, reading), progress or Progress()
        if encoder is None:
            encoder, note = default_encoder(pool["text"].to_pylist())
            if note:
                progress.note(note)
        learner, strategy = accept(LEARNERS, learner), accept(STRATEGIES, strategy)
        given = {
            "classes": Classes.of(classes, multilabel, general, seed_words or {}),
            "learner": learner if is_storable(learner) else None,
            "strategy": strategy if is_storable(strategy) else None,
            "encoder": encoder,
            "subject": subject,
            "language": language or stemming_language(pool["text"].to_pylist()),
            "threshold": threshold,
            "seed": seed,
        }
        self._start(pool, validate(Arguments, given, "ActiveLearner"), learner, strategy, progress)

    def _start(
        self, pool: pa.Table, arguments: Arguments, learner: Any, strategy: Any, progress: Progress
    ) -> None:
        classes, encoder = arguments.classes, arguments.encoder.resolve()
        dataset = Dataset(
            name="ActiveLearner",
            classes=classes.names,
            multilabel=classes.multilabel,
            pool=pool,
            test=pool.slice(0, 0),
            language=arguments.language,
            subject=arguments.subject,
            general=classes.general,
            descriptions=classes.descriptions,
            seed_words=classes.seed_words,
        )
        self._setup = Setup(
            dataset=dataset,
            encoder=encoder,
            learner=resolve(LEARNERS, learner),
            strategy=resolve(STRATEGIES, strategy),
            threshold=arguments.threshold,
        )
        self._embedder = Embedder.of(self._setup, progress)
        self._task = self._embedder.task(self._setup)
        self._arguments, self._classes = arguments, classes
        self._has_text = np.asarray(pc.binary_length(pool["text"])) > 0
        self._batches: list[dict[int, list[str]]] = []
        self._targets = torch.zeros(len(pool), len(classes.names), dtype=torch.bool)
        self._waiting: set[int] = set()
        self._stack: Stack | None = None

    @property
    def labels(self) -> dict[int, list[str]]:
        """The classes told so far, by id, in the order of telling."""
        return {row: list(own) for batch in self._batches for row, own in batch.items()}

    @property
    def waiting(self) -> list[int]:
        """The ids that were asked about and have no answer yet."""
        return sorted(self._waiting)

    def ask(self, k: int) -> list[int]:
        """The ids of the k texts to label next; fewer when the pool runs out.

        They are not asked about again, unless you `withdraw` them.
        """
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"ask() needs a number of texts from 1 up, not {k!r}.")
        free = self._has_text.copy()
        free[[*self.labels, *self._waiting]] = False
        if not free.any():
            return []
        stack, among = self._up_to_date(), np.flatnonzero(free)
        ids: list[int] = stack.ask(stack.runs[0], min(int(k), len(among)), among=among)[0].tolist()
        self._waiting.update(ids)
        return ids

    def tell(self, ids: Iterable[int] | int, labels: Any) -> None:
        """Give each id its label: a class or, with `multilabel`, a list of them (empty for none).

        Any id may be told, asked about or not. Telling one again corrects it.
        """
        alone = isinstance(ids, int | np.integer)
        rows, given = self._checked(ids), [labels] if alone else values_of(labels)
        if len(rows) != len(given):
            raise InputError(f"tell() got {len(rows):,} ids and {len(given):,} labels.")
        told = {row: self._classes.read(label, row) for row, label in zip(rows, given, strict=True)}
        for row, names in told.items():
            self._targets[row] = torch.tensor([name in names for name in self._classes.names])
        self._waiting -= told.keys()
        for batch in self._batches:
            for row in batch.keys() & told.keys():
                if batch[row] != (names := told.pop(row)):
                    batch[row], self._stack = names, None
        self._batches += [told] if told else []

    def withdraw(self, ids: Iterable[int] | int) -> None:
        """Forget the labels of these ids, and let them be asked about again."""
        rows = set(self._checked(ids))
        self._waiting -= rows
        if not rows.isdisjoint(self.labels):
            kept = (
                {r: own for r, own in batch.items() if r not in rows} for batch in self._batches
            )
            self._batches, self._stack = list(filter(None, kept)), None

    def predict(self, texts: Source | None = None, **reading: Unpack[ReadingOptions]) -> pa.Table:
        """The model's answers for new texts, or for the pool.

        The columns are text, predicted_labels, confidence and p_CLASS. `texts` is one string, a
        list, a table or a `Path`.
        """
        if not (self._batches or self._setup.learner.instance.has_prior):
            raise InputError(f"The learner {self._setup.learner.name} needs some labels first.")
        rows, given = self._task.pool, self._texts
        if texts is not None:
            table, given = read_rows([texts] if isinstance(texts, str) else texts, reading)
            rows = self._embedder.rows(table, self._setup.needs)
        return beside_texts(given, Head.of(self._up_to_date()).columns(rows)[0])

    def save(self, path: str | Path) -> None:
        """Write the settings, the texts and the labels to one JSON file, for `load`."""
        path, pool, encoder = Path(path), self._task.pool.table, self._embedder.model
        if path.exists():
            try:
                read_versioned(path, SavedState)
            except InputError:
                raise InputError(f"{path} exists, and is not a saved ActiveLearner.") from None
        local = Path(encoder.name).expanduser().is_dir()
        pinned = {"name": str(encoder.folder)} if local else {"revision": encoder.revision}
        spec = self._arguments.encoder.model_copy(update=pinned)
        state = SavedState(
            arguments=self._arguments.model_copy(update={"encoder": spec}),
            texts=self._texts.to_pylist(),
            groups=pool["group"].to_pylist(),
            batches=self._batches,
            waiting=self.waiting,
        )
        with writing(path) as scratch:
            scratch.write_text(state.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        learner: Any = None,
        strategy: Any = None,
        progress: Progress | None = None,
    ) -> ActiveLearner:
        """Go on from a saved state, as if never interrupted.

        Give `learner` or `strategy` to change it, if it was a Python object, or if it is a plug-in
        that someone else named.
        """
        state, chosen = read_versioned(Path(path), SavedState), []
        for registry, given in ((LEARNERS, learner), (STRATEGIES, strategy)):
            stored = getattr(state.arguments, registry.kind)
            chosen.append(choice := stored if given is None else accept(registry, given))
            if choice is None:
                raise InputError(f"The {registry.kind} in {path} was an object. Give it again.")
            setattr(state.arguments, registry.kind, choice if is_storable(choice) else None)
        grouped = {"group": "group"} if any(state.groups) else {}
        loop, columns = cls.__new__(cls), {"text": state.texts, "group": state.groups}
        pool, loop._texts = read_rows(columns, {"text": "text", **grouped})
        loop._start(pool, state.arguments, chosen[0], chosen[1], progress or Progress())
        for batch in state.batches:
            loop.tell(list(batch), list(batch.values()))
        loop._waiting = set(loop._checked(state.waiting))
        return loop

    def _checked(self, ids: Iterable[int] | int) -> list[int]:
        rows: Sequence[Any] = [int(ids)] if isinstance(ids, int | np.integer) else values_of(ids)
        for row in rows:
            if type(row) is not int or not 0 <= row < len(self._has_text):
                raise InputError(f"{row!r} is not an id from 0 to {len(self._has_text) - 1}.")
        if len(set(rows)) < len(rows):
            raise InputError("An id is given twice.")
        return list(rows)

    def _up_to_date(self) -> Stack:
        """Takes the steps that a sweep takes, since a learner may build on its earlier fits."""
        learner, stack, self._stack = self._setup.learner.instance, self._stack, None
        if stack is None:
            method, lanes = self._setup.method, learner.lanes(self._task)
            stack = Stack(self._task, method, [self._arguments.seed], lanes)
            if learner.has_prior and (learner.warm_start or not self._batches):
                stack.fit()
        [run] = stack.runs
        for batch in self._batches[len(run.batch_sizes) :]:
            stack.tell(run, np.array(list(batch)), Recorded(self._targets))
            if learner.warm_start or batch is self._batches[-1]:
                stack.fit()
        self._stack = stack  # only now, so that an interrupted fit is not built on
        return stack
