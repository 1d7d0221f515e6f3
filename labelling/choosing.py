"""Which rows to ask about next: some drawn at random, and the rest by the strategy."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.opinions.tone import NEGATIVE, SAMPLE_TEXTS
from labelcurve.engine.progress import Progress
from labelcurve.labelling.audit import draw
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.corpus import Corpus, Indices
from labelcurve.labelling.facts import Reason
from labelcurve.labelling.head import Head
from labelcurve.labelling.ids import Keys, as_key, as_numbers
from labelcurve.labelling.tones import ToneTraining
from labelcurve.labelling.training import Training

# With fewer, the shares are little better than a count of random rows. With more, F1 suffers.
AUDIT_SHARE = 0.4
LIKELY = 0.3
SHORTLIST = 1.5  # likely examples for each that is wanted, among which the strategy chooses


@dataclass(frozen=True)
class Wish:
    aspect: str | None = None
    complaints: bool = False

    @property
    def reason(self) -> Reason:
        return "wanted" if self.aspect or self.complaints else "strategy"


@dataclass(frozen=True)
class Picks:
    texts: dict[str, str]  # by key, in random order, so that nobody can tell the audit rows
    audit: dict[str, float]  # the probability with which each of those was drawn
    usual_probability: float  # of a text without copies


def free_rows(training: Training) -> Indices:
    """Of the pool: those that are in the corpus, and neither answered nor out."""
    project, keys = training.project, training.keys
    taken = as_numbers(
        project.answered().union(*project.waiting().values(), project.held_by_page())
    )
    return np.flatnonzero((training.corpus.copies(keys) > 0) & ~np.isin(keys, taken))


def choose(
    checks: Checks,
    free: Indices,
    k: int,
    audit: float,
    wish: Wish,
    rng: Generator,
    number: int,
    progress: Progress,
) -> Picks:
    training = checks.training
    # First, or the strategy would have taken the hard rows out of the audit.
    picks, audited, usual = draw_audit(training.corpus, training.keys, free, round(audit * k), rng)
    if wanted := k - len(picks):
        among = np.setdiff1d(free, picks)
        if wish.reason == "wanted":
            among = _likeliest(checks, among, round(SHORTLIST * wanted), wish, rng, progress)
        picks = np.concatenate([picks, by_strategy(training, among, wanted, number, progress)])
    picks = rng.permutation(picks)
    texts = training.task.pool.table["text"].take(picks).to_pylist()
    return Picks(dict(zip(map(as_key, training.keys[picks]), texts, strict=True)), audited, usual)


def by_strategy(
    training: Training, among: Indices, k: int, number: int, progress: Progress
) -> Indices:
    """In the strategy's own order. Its randomness goes by the `number`."""
    stack, strategy = training.for_choosing, training.setup.strategy
    assert strategy is not None
    if "samples" in strategy.instance.needs and not stack.method.learner.can_sample():
        raise InputError(
            f"The strategy {strategy.name} needs samples, which no model gives while some rows "
            "are older than an aspect. Choose another --strategy."
        )
    chosen, how = stack.ask(stack.runs[0], k, among=among, batch=number)
    if how == "random start":
        progress.note(f"These rows are random: {strategy.name} needs more labels to choose.")
    return chosen


def draw_audit(
    corpus: Corpus, pool: Keys, free: Indices, count: int, rng: Generator
) -> tuple[Indices, dict[str, float], float]:
    """In proportion to a text's copies, as if rows were drawn."""
    keys = pool[free]
    # The pool is itself a random sample of the texts, apart from the much repeated.
    sampled = min(len(pool) / len(corpus.distinct), 1)
    in_pool = np.where(np.isin(keys, corpus.much_repeated), 1, sampled)
    sizes = corpus.copies(keys) / in_pool
    drawn, chances = draw(sizes, count, rng)
    chances = (chances * in_pool).round(12)
    audited = {as_key(keys[index]): float(chances[index]) for index in drawn}
    return free[drawn], audited, float((chances / corpus.copies(keys)).max())


def _likeliest(
    checks: Checks, among: Indices, count: int, wish: Wish, rng: Generator, progress: Progress
) -> Indices:
    training = checks.training
    head = Head.of(training.for_choosing)
    columns = [head.classes.index(wish.aspect)] if wish.aspect else slice(None)
    chances = head.chances(training.pool_rows(among))[:, columns]
    if wish.complaints:
        # Reading a text's tone takes a while, so not all are read.
        order = (-chances[:, 0]).argsort() if wish.aspect else rng.permutation(len(among))
        some = order[: max(SAMPLE_TEXTS, count)]
        among, tones = among[some], ToneTraining(checks, head, progress)
        felt = tones.fit(training.everything).chances(tones.reader, training.pool_rows(among).texts)
        chances = chances[some] * felt[:, columns, NEGATIVE].numpy()
    # The aspects take turns with their likely rows, or the commonest would fill the sheet.
    ranks = (-chances).argsort(0, kind="stable").argsort(0)
    turns = np.where(chances >= LIKELY, ranks, len(among)).min(1)
    return np.sort(among[np.lexsort((-chances.max(1), turns))[:count]])
