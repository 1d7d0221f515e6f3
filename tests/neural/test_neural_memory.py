"""Memory stays flat over 50 rounds."""

import gc

import psutil
import pytest
import torch
from neural_tasks import NEURAL, evaluation_for, learner_named

from labelcurve.engine.simulation.loop import Job, simulate
from labelcurve.engine.simulation.rounds import Round
from labelcurve.strategies.badge import Badge

ROUNDS, SETTLED = 50, 10
MEGABYTE = 2**20


def tensor_bytes():
    tensors = (found for found in gc.get_objects() if issubclass(type(found), torch.Tensor))
    storages = (tensor.untyped_storage() for tensor in tensors if tensor.layout == torch.strided)
    return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


@pytest.fixture
def no_cycle_collection():
    """A network caught in a reference cycle would hold its memory until a rare full collection."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.slow
@pytest.mark.usefixtures("no_cycle_collection")
@pytest.mark.parametrize("name", NEURAL)
def test_memory_stays_flat_over_50_rounds(name):
    # Wide enough that one network kept each round would stand out from the allocator's noise.
    wide = {"mlp": {"hidden": 40_000}, "finetune": {}}.get(name, {"hidden": 256})
    learner = learner_named(name, epochs=1, **wide)
    evaluation = evaluation_for(learner, rows=ROUNDS + 2)
    job = Job(learner=learner, strategy=Badge(), schedule=range(1, ROUNDS + 1), seeds=(0,))
    resident, held = [], []
    for [finished] in simulate(evaluation, job):
        assert isinstance(finished, Round), finished
        resident.append(psutil.Process().memory_info().rss)
        if len(resident) in (SETTLED, ROUNDS):
            held.append(tensor_bytes())
    assert held[1] - held[0] < MEGABYTE / 10
    assert min(resident[-SETTLED:]) - max(resident[SETTLED : 2 * SETTLED]) < 80 * MEGABYTE
