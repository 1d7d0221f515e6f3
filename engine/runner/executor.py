"""Running whatever the store lacks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from labelcurve.engine.runner.experiment import run_trials
from labelcurve.engine.runner.session import Request
from labelcurve.engine.runner.trial import Assignment, TrialResult
from labelcurve.engine.runner.trial_inputs import TrialInputs
from labelcurve.engine.simulation.rounds import Failure
from labelcurve.engine.sweeps.configuration import Configuration
from labelcurve.engine.sweeps.ledger import Ledger

MAX_ATTEMPTS = 3
# Enough trials for an even finish, and few enough that starting them costs little.
TRIALS_PER_WORKER = 8
SEEDS_PER_BLOCK = 10


@dataclass(frozen=True)
class Executor:
    ledger: Ledger
    inputs: TrialInputs

    def run(self) -> None:
        self.inputs.embed(self.ledger.unfinished())
        # Runs that raise have failed. Runs whose worker dies are resumed from the store.
        for learns_from_others in (False, True):
            for attempt in range(1, MAX_ATTEMPTS + 1):
                groups: dict[Request, list[Configuration]] = {}
                for waiting in self.ledger.unfinished():
                    if bool(waiting.picks_from) == learns_from_others:
                        groups.setdefault(self.inputs.request(waiting), []).append(waiting)
                for request, group in groups.items():
                    self._attempt(group, request, last=attempt == MAX_ATTEMPTS)

    def _attempt(self, group: Sequence[Configuration], request: Request, *, last: bool) -> None:
        workers = self.inputs.session.capacity(request)
        pieces = -(-TRIALS_PER_WORKER * workers // len(group))
        assignments = [piece for one in group for piece in self._assign(one, pieces, alone=last)]
        self.ledger.show()
        if assignments:
            deaths = run_trials(assignments, request, workers, self._receive)
            if last:
                self._give_up(group, deaths)

    def _assign(
        self, configuration: Configuration, pieces: int, *, alone: bool
    ) -> Iterator[Assignment]:
        """With `alone`, a seed that kills its worker cannot take others with it."""
        job, links = self.ledger.remaining_job(configuration)
        unit = SEEDS_PER_BLOCK if job.learner.stacks_seeds() and not alone else 1
        units = sorted({seed // unit for seed in job.seeds})
        size = 1 if alone else max(1, -(-len(units) // pieces))
        for start in range(0, len(units), size):
            chosen = set(units[start : start + size])
            part = job.only([seed for seed in job.seeds if seed // unit in chosen])
            yield self.inputs.assignment(configuration, part, links)

    def _receive(self, result: TrialResult) -> None:
        self.ledger.record(result.key, result.rounds, result.failures)

    def _give_up(self, group: Sequence[Configuration], deaths: Mapping[str, str]) -> None:
        for configuration in group:
            message = f"its worker died {MAX_ATTEMPTS} times: {deaths.get(configuration.key, '')}"
            seeds = self.ledger.open_seeds(configuration)
            self.ledger.fail(configuration.key, [Failure(seed, message, message) for seed in seeds])
