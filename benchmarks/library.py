"""The catalogue, learners and strategies that ship, as the engine is handed them."""

from labelcurve.benchmarks import catalogue
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.sweeps.planning import Library
from labelcurve.strategies import STRATEGIES

LIBRARY = Library(load_datasets=catalogue.load, learners=LEARNERS, strategies=STRATEGIES)
