"""One cell of a sweep's grid: a data set, an encoder, a learner, a strategy and a batch size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from labelcurve.engine.files import content_key
from labelcurve.engine.preparation.setup import Setup
from labelcurve.engine.simulation.loop import Job
from labelcurve.engine.storage.store import Entry
from labelcurve.engine.sweeps.initial_sets import InitialSet

# Part of every stored result's key: raise it when a change to the loop alters results.
LOOP_VERSION = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Configuration(Setup):
    encoder_name: str
    strategy_name: str
    batch_size: int
    schedule: tuple[int, ...]
    seeds: tuple[int, ...]
    initial_set: InitialSet | None = None  # None: the first batch is chosen in the run
    noise: float = 0.0
    votes: int = 1
    hides_teacher: bool = False
    threads: int = 1
    picks_from: Configuration | None = None  # learn from the picks of that one

    @cached_property
    def key(self) -> str:
        """All that decides a round's result but the seed and the rounds before it."""
        return content_key(
            [
                LOOP_VERSION,
                self.dataset.fingerprint,
                self.used_encoder.key if self.used_encoder else None,
                self.learner.identity,
                self.strategy.identity if self.strategy else None,
                self.picks_from.key if self.picks_from else None,
                [self.batch_size, self.noise, self.threshold, self.threads],
                *([self.initial_set.identity] if self.initial_set else []),
                *([{"votes": self.votes}] if self.votes > 1 else []),
                *(["no teacher"] if self.hides_teacher else []),
            ]
        )

    def job(self) -> Job:
        """All of its runs, from their start."""
        initial = self.initial_set
        first = (
            {seed: self.by_round([initial.draw(seed)]) for seed in self.seeds} if initial else {}
        )
        return Job(
            **vars(self.method),
            schedule=self.schedule,
            seeds=self.seeds,
            noise=self.noise,
            votes=self.votes,
            hides_teacher=self.hides_teacher,
            known_picks=first,
        )

    def by_round(self, batches: Sequence[Sequence[int]]) -> list[Sequence[int]]:
        """The batches, with an empty one first exactly if there is a point at 0 labels."""
        start: list[Sequence[int]] = [] if self.schedule[0] else [[]]
        return [*start, *filter(None, batches)]

    @property
    def uses_teacher(self) -> bool:
        if self.dataset.weak is None or self.hides_teacher:
            return False
        picked_with_it = self.picks_from is not None and self.picks_from.uses_teacher
        return self.learner.instance.reads_teacher or picked_with_it

    @cached_property
    def entry(self) -> Entry:
        variant = ["no teacher"] * self.hides_teacher + [f"{self.votes} votes"] * (self.votes > 1)
        return Entry(
            dataset=self.dataset.name,
            encoder=self.encoder_name,
            learner=self.learner.name + (f" ({', '.join(variant)})" if variant else ""),
            strategy=self.strategy_name,
            batch_size=self.batch_size,
            key=self.key,
            schedule=self.schedule,
            seeds=self.seeds,
            uses_seed_words="seed_words" in self.needs or "optional_seed_words" in self.needs,
            uses_teacher=self.uses_teacher,
            votes=self.votes,
        )


def make_schedule(
    *, batch_size: int, budgets: Sequence[int], initial: int | None, pool_rows: int, from_zero: bool
) -> tuple[int, ...]:
    """The number of labels at each point. A batch is cut short at a budget or the pool's end."""
    last = min(max(budgets), pool_rows)
    sizes = {*range(initial or batch_size, last, batch_size), *(min(b, last) for b in budgets)}
    return tuple(sorted(sizes | {0} if from_zero or not last else sizes - {0}))
