"""A whole sweep with sentence-transformers and scikit-activeml: python -m ... PLAN.json OUT.json"""

import json
import sys
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from labelcurve.benchmarks.speed.peers.activeml import CHOOSERS
from labelcurve.benchmarks.speed.peers.model import Array, Problem
from labelcurve.benchmarks.speed.peers.run import Run


def final_score(problem: Problem, answers: Array, arm: dict[str, Any], seed: int) -> float:
    chooser, (first, *batches) = CHOOSERS[arm["strategy"]], arm["batches"]
    run = Run(problem, np.empty(0, int), first, arm["settings"], seed)
    with warnings.catch_warnings(action="ignore"):
        run.known = (chooser if arm["chooses_start"] else CHOOSERS["random"])(run)()
        curve = [(predicted == answers).mean() for predicted in run.play(chooser, batches)]
    return float(curve[-1])


def main(plan: dict[str, Any]) -> dict[str, float]:
    from sentence_transformers import SentenceTransformer  # not in the workers

    encoder, runs = SentenceTransformer(plan["encoder"]), []
    for data in plan["datasets"]:
        pool, test = encoder.encode(data["pool"]), encoder.encode(data["test"])
        problem = Problem(pool, np.array(data["targets"]), test, multilabel=False, c=plan["c"])
        answers = np.array(data["answers"])
        runs += [(problem, answers, arm, seed) for arm in plan["arms"] for seed in plan["seeds"]]
    scores = Parallel(n_jobs=-1)(delayed(final_score)(*run) for run in runs)
    by_strategy = defaultdict(list)
    for run, score in zip(runs, scores, strict=True):
        by_strategy[run[2]["strategy"]].append(score)
    return {name: float(np.mean(own)) for name, own in by_strategy.items()}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(main(json.loads(Path(sys.argv[1]).read_bytes()))))
