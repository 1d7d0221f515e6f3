"""`guided` with good and bad teachers, beside having none. It takes a few minutes.

python -m labelcurve.benchmarks.teacher_variants
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner

FOLDS = {"cross_validate": 5, "seeds": 1, "strategies": "auto"}
SWEEPS = {
    "banking77_gpt/strong": FOLDS | {"batch_size": 50, "budget": 100, "seeds": 2},
    "banking77_gpt": FOLDS,
    "mams": {"seeds": 3, "strategies": ["random", "auto"]},
    "sst5": {"seeds": 3, "strategies": ["random", "auto"]},
}
SHARED = {"learners": "guided", "batch_size": 100, "budget": 400, "all_labels": False}
SIMULATED_SHARE = 0.75  # of rows that get their own label, and not another row's


def teachers(dataset: Dataset) -> dict[str, NDArray[np.float32] | None]:
    """None, one that answers at random, and one that is always wrong for the commonest class."""
    gold, rng = dataset.targets(dataset.pool).astype(np.float32), np.random.default_rng(0)
    random = rng.permutation(gold)
    simulated = np.where(rng.random((len(gold), 1)) < SIMULATED_SHARE, gold, random)
    wrong = (simulated if dataset.weak is None else dataset.weak).copy()
    commonest = gold.sum(0).argmax()
    if dataset.multilabel:
        wrong[:, commonest] = 1 - gold[:, commonest]
    else:
        rows = gold[:, commonest] > 0
        wrong[rows] = np.roll(gold[rows], 1, axis=1)
    return {"none": None, "random": random, "wrong for one class": wrong}


def main() -> None:
    for name, keys in SWEEPS.items():
        scores = defaultdict(list)
        sweep = load_sweep({**SHARED, "datasets": name, **keys})
        for one in Planner(sweep, LIBRARY).configurations():
            dataset = one.dataset
            variants = {"recorded": dataset.weak} if "strong" in name else teachers(dataset)
            for teacher, weak in variants.items():
                taught = replace(one, dataset=replace(dataset, weak=weak))
                for run in run_locally(local_evaluation(taught), taught.job()).values():
                    scores[one.strategy_name, teacher].append([own.micro_f1 for own in run])
        print(f"{name}: micro-F1 at {one.schedule} labels")
        for (strategy, teacher), runs in scores.items():
            means = (f"{100 * mean:5.1f}" for mean in np.mean(runs, 0))
            print(f"  {strategy:7}{teacher:20}", *means, flush=True)


if __name__ == "__main__":
    main()
