"""A sweep leaves the calling program's process as it found it."""

import os

from ray import cloudpickle
from ray._private import ray_constants
from ray._private.node import Node
from sweep_files import write_sweep

import labelcurve

PLUGIN = """
from labelcurve import Strategy

class Last(Strategy):
    def select(self, state, k, rng):
        return state.unlabelled[-k:]
"""


def state():
    registered = cloudpickle.list_registry_pickle_by_value()
    return dict(os.environ), dict(vars(Node)), dict(vars(ray_constants)), registered


def test_a_sweep_puts_back_what_it_changed_and_nothing_else(tmp_path, monkeypatch):
    class Program(labelcurve.Progress):
        def runs(self, done, total, ranking):
            os.environ["THE_PROGRAMS_OWN"] = "set meanwhile"

    (tmp_path / "mine.py").write_text(PLUGIN)
    monkeypatch.setenv("THE_PROGRAMS_OWN", "at first")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    variables, *rest = state()
    sweep = write_sweep(tmp_path, strategies=["mine.py:Last"], seeds=1, all_labels=False)
    outcome = labelcurve.run(sweep, tmp_path / "out", workers=1, progress=Program())
    assert outcome.summary.runs_done == 1 and not outcome.failures
    assert state() == (variables | {"THE_PROGRAMS_OWN": "set meanwhile"}, *rest)
