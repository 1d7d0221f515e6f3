"""Refusing combinations that cannot work, before any work is done."""

from collections.abc import Sequence

from labelcurve.engine.errors import InputError
from labelcurve.engine.preparation.arrays import bare_task
from labelcurve.engine.preparation.setup import Setup
from labelcurve.engine.task import Task


def check_suitability(setups: Sequence[Setup]) -> None:
    tasks: dict[object, Task] = {}
    for setup in setups:
        source = (setup.dataset, setup.encoder)
        if source not in tasks:
            tasks[source] = bare_task(*source)
        try:
            _check(setup, tasks[source])
        except InputError as error:
            raise InputError(f"{setup.dataset.name}: {error}") from None


def _check(setup: Setup, task: Task) -> None:
    name, learner = setup.learner.name, setup.learner.instance
    learner.check(task)
    if "seed_words" in learner.needs and not task.seed_words:
        raise InputError(
            f"the learner {name} needs the data set to have `seed_words` (--seed-words)."
        )
    if task.encoder is None:
        if setup.needs & {"tokens", "encoder"} or learner.phrases(task):
            raise InputError(
                f"the learner {name} needs an encoder, so it cannot use ready vectors."
            )
        reads_extra = {"unlabelled", "vectors"} <= {*learner.needs} and task.unlabelled is not None
        if reads_extra and "unlabelled" not in setup.dataset.vectors:
            raise InputError(f"the learner {name} needs ready vectors for the unlabelled text too.")
    if strategy := setup.strategy:
        strategy.instance.check(task)
        needs = strategy.instance.needs
        if "samples" in needs and not learner.can_sample():
            raise InputError(
                f"the strategy {strategy.name} needs samples from a posterior, "
                f"which the learner {name} cannot give."
            )
        if strategy.chooses_start and "model" in needs and not learner.has_prior:
            raise InputError(
                f"the strategy {strategy.name} cannot choose the first batch: it needs a model, "
                f"and the learner {name} knows nothing before its first labels."
            )
