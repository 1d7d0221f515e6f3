"""Simulation in this process, with no Ray and no store: for tests and measurements."""

import torch

from labelcurve.engine.devices import default_device
from labelcurve.engine.errors import RunError
from labelcurve.engine.preparation.arrays import Evaluation, TaskArrays
from labelcurve.engine.preparation.requirements import Requirements, VectorReader, embed_all
from labelcurve.engine.progress import Progress
from labelcurve.engine.simulation.loop import Job, simulate
from labelcurve.engine.simulation.rounds import Failure, Round
from labelcurve.engine.sweeps.configuration import Configuration


def local_arrays(configuration: Configuration) -> TaskArrays:
    required = Requirements.of(configuration)
    embed_all([required], Progress())
    return VectorReader().arrays(required)


def local_evaluation(
    configuration: Configuration, device: torch.device | None = None
) -> Evaluation:
    return local_arrays(configuration).on(device or default_device())


def run_locally(evaluation: Evaluation, job: Job) -> dict[int, list[Round]]:
    """Each seed's rounds. The first failure is raised."""
    runs: dict[int, list[Round]] = {seed: [] for seed in job.seeds}
    for news in simulate(evaluation, job):
        for item in news:
            if isinstance(item, Failure):
                raise RunError(item.details)
            runs[item.seed].append(item)
    return runs
