"""python -m labelcurve.benchmarks.replays [DATA ...]: check findings against published labels."""

import argparse
from collections import defaultdict
from statistics import fmean
from typing import Any

from labelcurve.benchmarks.replays import shares, themes
from labelcurve.benchmarks.replays.gold import NAMES, corpora
from labelcurve.benchmarks.speed.printing import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=list(NAMES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--sentiment-encoder")
    arguments = parser.parse_args()
    more = {"sentiment_encoder": own} if (own := arguments.sentiment_encoder) else {}
    for name in arguments.data:
        figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for gold in (golds := list(corpora([name]))):
            # A collection's data sets share the seeds between them.
            for seed in range(max(arguments.seeds * min(len(golds), 2) // len(golds), 1)):
                seed += arguments.first_seed
                runs = [*shares.replay(gold, seed, more), (0, themes.matches(gold, seed))]
                for labels, found in runs:
                    for key, values in found.items():
                        figures[key][f"{labels} labels"] += values
        print_table(name, _means(figures) if figures else [])


def _means(figures: dict[str, dict[str, list[float]]]) -> list[dict[str, Any]]:
    means = {key: {at: fmean(own) for at, own in by.items() if own} for key, by in figures.items()}
    error, variance, rows = (means.pop(key) for key in ("squared error", "variance", "rows"))
    # Counting n random rows of N has the squared error variance · (1/n − 1/N).
    means["worth of random rows"] = {
        at: 1 / (error[at] / variance[at] + 1 / rows[at]) for at in error
    }
    return [{"": key, **means[key]} for key in sorted(means)]


if __name__ == "__main__":
    main()
