"""A project's texts and answers, driven through the core once: to choose, to judge and to label."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from labelcurve.engine.core.oracle import Recorded
from labelcurve.engine.core.stack import Stack
from labelcurve.engine.data.dataset import SCHEMA, Dataset
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.errors import InputError
from labelcurve.engine.learner import Learner
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.metrics import Marks
from labelcurve.engine.preparation.embedder import Embedder
from labelcurve.engine.preparation.setup import Setup
from labelcurve.engine.progress import Progress
from labelcurve.engine.randomness import stream
from labelcurve.engine.task import Task
from labelcurve.labelling.audit import MIN_AUDIT_ROWS, AuditScore, estimate
from labelcurve.labelling.components import resolve
from labelcurve.labelling.consensus import agree, disagreement_notes
from labelcurve.labelling.corpus import Corpus, Indices, places
from labelcurve.labelling.embedder import pin_encoder, pinned_model
from labelcurve.labelling.head import Head
from labelcurve.labelling.ids import as_numbers
from labelcurve.labelling.model import Model
from labelcurve.labelling.options import Options, components_in
from labelcurve.labelling.project import Project
from labelcurve.labelling.sentiment import SENTIMENTS
from labelcurve.labelling.staged import Staging
from labelcurve.strategies import STRATEGIES


class Training:
    def __init__(
        self,
        project: Project,
        corpus: Corpus,
        options: Options,
        progress: Progress,
        sentiments: Mapping[str, tuple[str, str]] | None = None,
        k: int = 0,
    ) -> None:
        """`sentiments` come from the export, and `k` more rows are about to be chosen."""
        self.project = project
        self.settings, self.consensus = project.settings, agree(project)
        for note in disagreement_notes(project, self.consensus):
            progress.note(note)
        self.sentiments = {**(sentiments or {}), **self.consensus.sentiments}
        self._in_sentences = corpus.in_sentences
        self._pinned = pin_encoder(project, corpus.records.texts, progress)

        # It grows in whole steps, so that most rounds find all of it in the cache.
        used = sum(len(batch.texts) for batch in project.batches.values()) + len(project.answers)
        size = self.settings.candidates * (1 + 2 * (used + k) // self.settings.candidates)
        needed = {key: text for key, (text, _) in self.sentiments.items()} | self.consensus.texts
        table, self.keys = corpus.pool(size, needed)
        labels = SCHEMA.field("labels")
        pool = table.append_column(labels, pa.nulls(len(table), labels.type))
        aspects = project.aspects.current
        dataset = Dataset(
            name=corpus.records.origin,
            classes=self.consensus.classes,
            multilabel=self.consensus.multilabel,
            pool=pool,
            test=pool.slice(0, 0),
            language=self.settings.language or self._pinned.language or "english",
            subject=self.settings.subject,
            general=NO_ASPECT if NO_ASPECT in self.consensus.classes else None,
            descriptions={a.name: a.description for a in aspects if a.description},
            seed_words={a.name: a.seeds for a in aspects if a.seeds},
        )
        remembered = self.settings.model_dump(include={"learner", "strategy"})
        self._choices = remembered | components_in(options)
        self.setup = Setup(
            dataset=dataset,
            encoder=pinned_model(self._pinned),
            learner=resolve(LEARNERS, self._choices["learner"]),
            strategy=resolve(STRATEGIES, self._choices["strategy"]) if k else None,
        )
        self.unfitted: Learner = self.setup.learner.instance
        self.embedder = Embedder.of(self.setup, progress)
        self.task = self.embedder.task(self.setup)
        self._pool_ids = places(self.consensus.keys, self.keys)
        self.outside_audit = np.flatnonzero(~self.consensus.audit)

    def fit(self, rows: Indices) -> Stack:
        """`rows` index the consensus."""
        found = self.consensus
        return self._fit(self.task, self._pool_ids[rows], found.targets[rows], found.known[rows])

    @cached_property
    def blind_to_audit(self) -> Stack:
        return self.fit(self.outside_audit)

    def choose(
        self, free: Indices, k: int, audit: float, number: int, progress: Progress
    ) -> tuple[Indices, np.ndarray]:
        """Pool ids in random order, so that nobody can tell the audit rows, and which those are."""
        stack, strategy = self.blind_to_audit, self.setup.strategy
        assert strategy is not None
        if "samples" in strategy.instance.needs and not stack.method.learner.can_sample():
            raise InputError(
                f"The strategy {strategy.name} needs samples, which no model gives while some rows "
                "are older than an aspect. Choose another --strategy."
            )
        rng = stream(self.settings.seed, "oracle", number)
        # First, or the strategy would have taken the hard rows out of the audit.
        picks = audited = rng.choice(free, round(audit * k), replace=False)
        if k > len(audited):
            among = np.setdiff1d(free, audited)
            chosen, how = stack.ask(stack.runs[0], k - len(audited), among=among, batch=number)
            if how == "random start":
                progress.note(
                    f"These rows are random: {strategy.name} needs more labels to choose."
                )
            picks = np.concatenate([audited, chosen])
        order = rng.permutation(k)
        return picks[order], order < len(audited)

    def estimate(self) -> AuditScore:
        consensus, audit = self.consensus, np.flatnonzero(self.consensus.audit)
        if len(audit) < MIN_AUDIT_ROWS:
            return AuditScore(len(audit))
        rows = self.task.pool.take(torch.from_numpy(self._pool_ids[audit]).to(self.task.device))
        known = consensus.known[audit]

        def answers(stack: Stack) -> Marks:
            # An old row can only be compared on the aspects that it was asked about.
            head = Head.of(stack)
            return head.answers(head.chances(rows) * known)

        half = self.outside_audit[: len(self.outside_audit) // 2]
        earlier = answers(self.fit(half)) if len(half) else None
        return estimate(consensus.targets[audit], known, answers(self.blind_to_audit), earlier)

    def model(self) -> Model:
        """On all labels, the audit's too: the estimate has a model of its own."""
        return Model(
            learner=self._choices["learner"],
            needs=self.setup.needs,
            device=self.task.device,
            encoder=self._pinned.model_copy(update={"folder": None}),  # it must not follow a change
            sentences=self._in_sentences,
            aspects=Head.of(self.fit(np.arange(len(self.consensus.texts)))),
            sentiment=self._sentiment(),
        )

    def counts(self) -> pa.Table:
        """For each aspect: the labelled rows that have it, and those that were asked about it."""
        found = self.consensus
        return pa.table(
            {"aspect": found.classes, "rows": found.targets.sum(0), "of": found.known.sum(0)}
        )

    def _sentiment(self) -> Head | None:
        """A model of the sentiments in use, once there are two to tell apart."""
        said = np.array([sentiment for _, sentiment in self.sentiments.values()], str)
        classes = tuple(name for name in SENTIMENTS if name in said)
        if len(classes) < 2 or "seed_words" in self.unfitted.needs:
            return None
        task = replace(
            self.task,
            classes=classes,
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
        return Head.of(self._fit(task, ids, targets, np.ones_like(targets)))

    def _fit(self, task: Task, ids: Indices, targets: Marks, known: Marks) -> Stack:
        def over_the_pool(marks: Marks) -> torch.Tensor:
            spread = np.zeros((len(task.pool), len(task.classes)), bool)
            spread[ids] = marks
            return torch.from_numpy(spread).to(task.device)

        method = self.setup.method
        if not known.all():
            staging = Staging(self.unfitted, over_the_pool(known), self.embedder.with_phrases)
            method = replace(method, learner=staging)
        stack = Stack(task, method, [self.settings.seed])
        stack.tell(stack.runs[0], ids, Recorded(over_the_pool(targets)))
        stack.fit()
        return stack
