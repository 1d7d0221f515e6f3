"""Simulation in this process, with no Ray and no store: for tests and measurements."""

import torch

from labelcurve.engine.devices import default_device
from labelcurve.engine.errors import RunError
from labelcurve.engine.progress import Progress
from labelcurve.engine.simulation.loop import Job, simulate
from labelcurve.engine.simulation.rounds import Failure, Round
from labelcurve.engine.simulation.world import Materials, World
from labelcurve.engine.sweeps.configuration import Configuration
from labelcurve.engine.sweeps.preparation import Gatherer, Order, embed_all


def local_materials(configuration: Configuration) -> Materials:
    order = Order.of(configuration)
    embed_all([order], Progress())
    return Gatherer().materials(order)


def local_world(configuration: Configuration, device: torch.device | None = None) -> World:
    return local_materials(configuration).on(device or default_device())


def run_locally(world: World, job: Job) -> dict[int, list[Round]]:
    """Each seed's rounds. The first failure is raised."""
    runs: dict[int, list[Round]] = {seed: [] for seed in job.seeds}
    for news in simulate(world, job):
        for item in news:
            if isinstance(item, Failure):
                raise RunError(item.details)
            runs[item.seed].append(item)
    return runs
