"""A project's texts and labels as the engine's task, and the models that are fitted on them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.decision import Rule, fit_rules
from labelcurve.engine.errors import InputError
from labelcurve.engine.metrics import Marks
from labelcurve.engine.progress import Progress
from labelcurve.engine.randomness import stream
from labelcurve.engine.simulation.selection import choose_batch
from labelcurve.engine.strategy import State
from labelcurve.engine.task import Labels, Task
from labelcurve.labelling.audit import MIN_AUDIT_ROWS, AuditScore, estimate
from labelcurve.labelling.components import named_learner, resolve_installed
from labelcurve.labelling.consensus import agree, disagreement_notes
from labelcurve.labelling.corpus import Corpus, Indices, places
from labelcurve.labelling.embedder import Embedder, pin_encoder
from labelcurve.labelling.ids import as_numbers
from labelcurve.labelling.model import Head, Model
from labelcurve.labelling.project import Project
from labelcurve.labelling.sentiment import SENTIMENTS
from labelcurve.labelling.staged import Staged, fit_stages
from labelcurve.strategies import STRATEGIES


class Training:
    def __init__(
        self,
        project: Project,
        corpus: Corpus,
        progress: Progress,
        sentiments: Mapping[str, tuple[str, str]] | None = None,
        k: int = 0,
    ) -> None:
        """`sentiments` come from the export, and `k` more rows are about to be chosen."""
        self.project, self.settings, self.consensus = project, project.settings, agree(project)
        for note in disagreement_notes(project, self.consensus):
            progress.note(note)
        self.unfitted = named_learner(str(self.settings.learner))
        aspects = project.aspects.current
        seed_words = {aspect.name: aspect.seeds for aspect in aspects if aspect.seeds}
        if "seed_words" in self.unfitted.needs and not seed_words:
            raise InputError(f"The learner {self.settings.learner} needs --seed-words.")
        self.sentiments = {**(sentiments or {}), **self.consensus.sentiments}
        self.embedder = Embedder(pin_encoder(project, corpus.records.texts, progress), progress)

        # It grows in whole steps, so that most rounds find all of it in the cache.
        used = sum(len(batch.texts) for batch in project.batches.values()) + len(project.answers)
        size = self.settings.candidates * (1 + 2 * (used + k) // self.settings.candidates)
        needed = {key: text for key, (text, _) in self.sentiments.items()} | self.consensus.texts
        table, self.keys = corpus.pool(size, needed)
        task = Task(
            classes=self.consensus.classes,
            multilabel=self.consensus.multilabel,
            pool=self.embedder.rows(table),
            subject=self.settings.subject,
            general=NO_ASPECT if NO_ASPECT in self.consensus.classes else None,
            descriptions={a.name: a.description for a in aspects if a.description},
            seed_words=seed_words,
            encoder=self.embedder.model,
        )
        self.task = self.embedder.with_phrases(task, self.unfitted)
        self._pool_ids = places(self.consensus.keys, self.keys)
        self.outside_audit = np.flatnonzero(~self.consensus.audit)

    def labels(self, rows: Indices) -> Labels:
        """`rows` index the consensus."""
        return self._labels(self._pool_ids[rows], self.consensus.targets[rows])

    def fit(self, rows: Indices) -> Staged:
        return self._fit(self.task, self.labels(rows), self.consensus.known[rows])

    def rule(self, model: Staged, fitted_on: Indices) -> Rule:
        return fit_rules([model], self.task, [self.labels(fitted_on)])[0]

    @cached_property
    def blind_to_audit(self) -> Staged:
        return self.fit(self.outside_audit)

    def estimate(self) -> AuditScore:
        consensus, audit = self.consensus, np.flatnonzero(self.consensus.audit)
        if len(audit) < MIN_AUDIT_ROWS:
            return AuditScore(len(audit))
        rows, known = self.task.pool.take(self.labels(audit).ids), consensus.known[audit]

        def answers(model: Staged, fitted_on: Indices) -> Marks:
            # An old row can only be compared on the aspects that it was asked about.
            chances = model.predict(rows).cpu() * torch.from_numpy(known)
            return self.rule(model, fitted_on).answers(chances).numpy()

        half = self.outside_audit[: len(self.outside_audit) // 2]
        earlier = answers(self.fit(half), half) if len(half) else None
        latest = answers(self.blind_to_audit, self.outside_audit)
        return estimate(consensus.targets[audit], known, latest, earlier)

    def fit_sentiment(self) -> tuple[tuple[str, ...], Staged] | None:
        """The sentiments in use and their model, once there are two to tell apart."""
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
        targets = said[:, None] == np.array(classes)
        labels = self._labels(places(as_numbers(self.sentiments), self.keys), targets)
        task = self.embedder.with_phrases(task, self.unfitted)
        return classes, self._fit(task, labels, np.ones_like(targets))

    def choose(
        self, free: Indices, k: int, audit: float, number: int, progress: Progress
    ) -> tuple[Indices, np.ndarray]:
        """Pool ids in random order, so that nobody can tell the audit rows, and which those are."""
        settings, task = self.settings, self.task
        strategy = resolve_installed(STRATEGIES, str(settings.strategy))
        strategy.instance.check(task)
        learner = self.blind_to_audit.simplest()
        if "samples" in strategy.instance.needs and not learner.can_sample():
            raise InputError(
                f"The strategy {strategy.name} needs samples that this model cannot give."
            )
        rng = stream(settings.seed, "oracle", number)
        # First, or the strategy would have taken the hard rows out of the audit.
        audited = rng.choice(free, round(audit * k), replace=False)
        picks = audited
        if k > len(audited):
            labels = self.labels(self.outside_audit)
            state, ids = State(
                task=task,
                labels=labels,
                learner=learner,
                unfitted=self.unfitted,
                batch_sizes=(len(labels),) if len(labels) else (),
            ).within(torch.tensor(np.setdiff1d(free, audited), device=task.device))
            with torch.no_grad():
                chosen, how = choose_batch(
                    strategy.instance, state, k - len(audited), settings.seed, number,
                    strategy.chooses_start,
                )  # fmt: skip
            if how == "random start":
                progress.note(
                    f"These rows are random: {strategy.name} needs more labels to choose."
                )
            picks = np.concatenate([audited, ids[chosen].cpu().numpy()])
        order = rng.permutation(k)
        return picks[order], order < len(audited)

    def model(self) -> Model:
        """On all labels, the audit's too: the estimate has a model of its own."""
        consensus, sentiment = self.consensus, self.fit_sentiment()
        rows = np.arange(len(consensus.texts))
        staged = self.fit(rows)
        aspects = Head(consensus.classes, staged, self.rule(staged, rows))
        feeling = sentiment and Head(*sentiment, Rule(multilabel=False))
        return Model(str(self.settings.learner), self.embedder.pinned, aspects, feeling)

    def counts(self) -> pa.Table:
        """For each aspect: the labelled rows that have it, and those that were asked about it."""
        found = self.consensus
        return pa.table(
            {"aspect": found.classes, "rows": found.targets.sum(0), "of": found.known.sum(0)}
        )

    def _labels(self, ids: Indices, targets: Marks) -> Labels:
        device = self.task.device
        return Labels(
            torch.tensor(ids, device=device), torch.tensor(targets, device=device).float()
        )

    def _fit(self, task: Task, labels: Labels, known: Marks) -> Staged:
        asked, rng = torch.tensor(known, device=task.device), stream(self.settings.seed, "learner")
        return fit_stages(task, self.unfitted, labels, asked, self.embedder.with_phrases, rng)
