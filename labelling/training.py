"""A project's texts and answers, as a task on which the core fits models."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from labelcurve.engine.core.oracle import Recorded
from labelcurve.engine.core.stack import Stack
from labelcurve.engine.data.dataset import SCHEMA, Dataset
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.opinions import SENTIMENTS
from labelcurve.engine.learner import Learner
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.learners.opinions.tone import SAMPLE_TEXTS
from labelcurve.engine.metrics import Marks
from labelcurve.engine.preparation.embedder import Embedder
from labelcurve.engine.preparation.setup import Setup
from labelcurve.engine.progress import Progress
from labelcurve.engine.task import Rows, Task, spaced
from labelcurve.labelling.components import resolve
from labelcurve.labelling.consensus import agree, disagreement_notes
from labelcurve.labelling.corpus import Corpus, Indices, places
from labelcurve.labelling.embedder import pin_encoder, pinned_model
from labelcurve.labelling.head import Head
from labelcurve.labelling.ids import as_numbers
from labelcurve.labelling.llm.guesses import Weak, as_probabilities, completed, guesses_of
from labelcurve.labelling.options import Options, components_in
from labelcurve.labelling.project import Project
from labelcurve.labelling.sentiment import ratings_in_export, sentiments_in_export
from labelcurve.labelling.staged import Staging
from labelcurve.strategies import STRATEGIES

# By so much, a teacher may have answered more of the labelled rows than of the others.
COVERAGE_GAP = 0.1


class Training:
    def __init__(
        self,
        project: Project,
        corpus: Corpus,
        options: Options,
        progress: Progress,
        *,
        k: int = 0,
        whole_rows: bool = False,
    ) -> None:
        """`k` more rows are about to be chosen. `whole_rows` are to get a sentiment each."""
        self.project, self.corpus = project, corpus
        self.settings, self.consensus = project.settings, agree(project)
        for note in disagreement_notes(project, self.consensus):
            progress.note(note)
        self.sentiments = (
            sentiments_in_export(corpus, self.settings.sentiment, progress) if whole_rows else {}
        )
        self.sentiments |= self.consensus.sentiments
        self.ratings = ratings_in_export(corpus, self.settings.stars, self.sentiments)
        guesses = guesses_of(project, corpus, progress)
        self.pinned = pin_encoder(project, corpus.records.texts, progress)

        # It grows in whole steps, so that most rounds find all of it in the cache.
        used = sum(len(batch.texts) for batch in project.batches.values()) + len(project.answers)
        size = self.settings.candidates * (1 + 2 * (used + k) // self.settings.candidates)
        needed = {key: text for key, (text, _) in self.sentiments.items()} | self.consensus.texts
        # Up to the last guessed text, since the audit relies on the pool being a random sample.
        guessed = np.isin(corpus.keys[corpus.distinct], as_numbers(guesses.keys() - needed.keys()))
        size = max(size, 1 + int(np.flatnonzero(guessed).max(initial=0)))
        table, self.keys = corpus.pool(size, needed)
        kind = (self.consensus.classes, self.consensus.multilabel)
        weak = as_probabilities(guesses, self.keys, project.aspects, *kind) if guesses else None
        labels = SCHEMA.field("labels")
        pool = table.append_column(labels, pa.nulls(len(table), labels.type))
        aspects = project.aspects.current
        dataset = Dataset(
            name=corpus.records.origin,
            classes=self.consensus.classes,
            multilabel=self.consensus.multilabel,
            pool=pool,
            test=pool.slice(0, 0),
            language=self.settings.language or self.pinned.language or "english",
            subject=self.settings.subject,
            general=NO_ASPECT if NO_ASPECT in self.consensus.classes else None,
            descriptions={a.name: a.description for a in aspects if a.description},
            seed_words={a.name: a.seeds for a in aspects if a.seeds},
            weak=None if weak is None else _whole_rows(weak),
        )
        remembered = self.settings.model_dump(include={"learner", "strategy"})
        self.choices = remembered | components_in(options)
        self.setup = Setup(
            dataset=dataset,
            encoder=pinned_model(self.pinned),
            learner=resolve(LEARNERS, self.choices["learner"]),
            strategy=resolve(STRATEGIES, self.choices["strategy"]) if k else None,
        )
        self.unfitted: Learner = self.setup.learner.instance
        self.embedder = Embedder.of(self.setup, progress)
        self.task = self.embedder.task(self.setup)
        self._pool_ids = places(self.consensus.keys, self.keys)
        if weak is not None and self.unfitted.has_prior:
            self._complete(weak)

    def fit(self, texts: Indices, *, frozen: bool = False) -> Stack:
        """`texts` index the consensus. A `frozen` learner leaves out its costly part."""
        found, learner = self.consensus, self.unfitted.for_choosing() if frozen else self.unfitted
        given = (self._pool_ids[texts], found.targets[texts], found.known[texts])
        return self._fit(self._task_for(texts), learner, *given)

    @property
    def everything(self) -> Indices:
        return np.arange(len(self.consensus.texts))

    @cached_property
    def for_choosing(self) -> Stack:
        return self.fit(self.everything, frozen=True)

    def pool_rows(self, ids: Indices) -> Rows:
        return self.task.pool.take(torch.from_numpy(ids).to(self.task.device))

    def labelled_rows(self, texts: Indices) -> Rows:
        return self.pool_rows(self._pool_ids[texts])

    @cached_property
    def sample(self) -> Rows:
        return self.pool_rows(spaced(len(self.keys), SAMPLE_TEXTS).numpy())

    def counts(self) -> pa.Table:
        """For each aspect: the labelled rows that have it, and those that were asked about it."""
        found = self.consensus
        return pa.table(
            {"aspect": found.classes, "rows": found.targets.sum(0), "of": found.known.sum(0)}
        )

    def row_sentiment(self) -> Head | None:
        """A model of whole rows' sentiments in use, once there are two."""
        said = np.array([sentiment for _, sentiment in self.sentiments.values()], str)
        classes = tuple(name for name in SENTIMENTS if name in said)
        if len(classes) < 2 or "seed_words" in self.unfitted.needs:
            return None
        task = replace(
            self.task,
            classes=classes,
            weak=None,
            multilabel=False,
            general=None,
            descriptions={},
            seed_words={},
        )
        task = self.embedder.with_phrases(task, self.unfitted)
        ids, targets = (
            places(as_numbers(self.sentiments), self.keys),
            said[:, None] == np.array(classes),
        )
        return Head.of(self._fit(task, self.unfitted, ids, targets, np.ones_like(targets)))

    def _complete(self, weak: Weak) -> None:
        """Guesses from before an aspect was added stay of use: for that one, its name decides."""
        if (np.isnan(weak).any(1) == np.isnan(weak).all(1)).all():
            return
        task, nothing = replace(self.task, weak=None), self.consensus.targets[:0]
        unaided = self._fit(
            task, self.unfitted.for_choosing(), self._pool_ids[:0], nothing, nothing
        )
        weak = completed(weak, Head.of(unaided).chances(task.pool), task.multilabel)
        self.task = replace(task, weak=torch.from_numpy(weak).to(task.device))

    def _task_for(self, taught: Indices) -> Task:
        """Held-out rows stand for the unlabelled ones, so no more of them may have a guess."""
        if self.task.weak is None or len(taught) == len(self._pool_ids):
            return self.task
        guessed = ~self.task.weak.isnan().any(1).cpu().numpy()
        held_out = np.delete(self._pool_ids, taught)
        others = max(len(self.corpus.distinct) - len(self._pool_ids), 1)
        usual = np.delete(guessed, self._pool_ids).sum() / others
        if guessed[held_out].mean() <= usual + COVERAGE_GAP:
            return self.task
        weak, own = self.task.weak.clone(), held_out[guessed[held_out]]
        weak[own[self.keys[own].argsort()][round(usual * len(held_out)) :]] = torch.nan
        return replace(self.task, weak=weak)

    def _fit(
        self, task: Task, learner: Learner, ids: Indices, targets: Marks, known: Marks
    ) -> Stack:
        def over_the_pool(marks: Marks) -> torch.Tensor:
            spread = np.zeros((len(task.pool), len(task.classes)), bool)
            spread[ids] = marks
            return torch.from_numpy(spread).to(task.device)

        method = replace(self.setup.method, learner=learner)
        if not known.all():
            staging = Staging(learner, over_the_pool(known), self.embedder.with_phrases)
            method = replace(method, learner=staging)
        stack = Stack(task, method, [self.settings.seed])
        stack.tell(stack.runs[0], ids, Recorded(over_the_pool(targets)))
        stack.fit()
        return stack


def _whole_rows(weak: Weak) -> Weak:
    return np.where(np.isnan(weak).any(1, keepdims=True), np.float32("nan"), weak)
