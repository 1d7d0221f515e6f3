"""What a reader must know before trusting the numbers: what is missing, cut short or left out."""

from collections.abc import Iterator, Sequence

from labelcurve.benchmarks.statistics.inference import MAX_SEEDS_READ
from labelcurve.benchmarks.statistics.phrases import counted, listed, seed_range
from labelcurve.benchmarks.statistics.standings import Standings
from labelcurve.engine.metrics import Metric
from labelcurve.engine.storage.results import Results

FEW_TEST_ROWS = 10


def write_notes(
    results: Results, by_dataset: Sequence[Standings], average: Standings | None
) -> Iterator[str]:
    present = [standings.dataset for standings in by_dataset]
    if by_dataset and (absent := [name for name in results.answers if name not in present]):
        yield f"Left out for lack of finished runs: {listed(absent)}."
    if average:
        yield from _about_average(results, by_dataset, average)
    elif len(by_dataset) > 1:
        yield "The data sets share no arm and budget, so each has a verdict, with no average."
    seeds = {arm.score.seeds for standings in by_dataset for arm in standings.arms}
    if len(seeds) > 1:
        yield (
            f"Arms have from {min(seeds)} to {max(seeds)} seeds. Each difference uses the seeds "
            "that both arms have."
        )
    if 1 in seeds:
        yield "With one seed, an interval covers the choice of test reviews only."
    if seeds and max(seeds) > MAX_SEEDS_READ:
        yield (
            "Review resampling, per-class F1 and the any-gold gain use the first "
            f"{MAX_SEEDS_READ} seeds of each arm. All other figures use every seed."
        )
    threshold = results.settings.get("threshold")
    if threshold and any(key.multilabel for key in results.answers.values()):
        yield f"Multi-label answers are the labels above a fixed threshold of {threshold}."
    if by_dataset:
        yield from _about_small_classes(results, by_dataset[0].metric)
    for name, key in results.answers.items():
        yield from (f"{name}: {note}" for note in key.notes)


def _about_small_classes(results: Results, metric: Metric) -> Iterator[str]:
    if metric.name in ("micro_f1", "accuracy"):
        return
    small = [
        name
        for name, key in results.answers.items()
        if any(
            0 < rows < FEW_TEST_ROWS and metric.class_name in (None, label)
            for label, rows in zip(key.classes, key.targets.sum(0), strict=True)
        )
    ]
    if small:
        yield (
            f"On {listed(small)}, {metric.title} rests on a class with fewer than {FEW_TEST_ROWS} "
            "test rows, so its intervals may be too narrow."
        )


def _about_average(
    results: Results, by_dataset: Sequence[Standings], average: Standings
) -> Iterator[str]:
    runs = seed_range([arm.score.seeds for arm in average.arms])
    budget = max(arm.labels[-1] for arm in average.arms)
    yield (
        f"The average gives {len(by_dataset)} data sets equal weight, and uses only what "
        f"all of them cover: {runs}, "
        + (f"up to {counted(budget, 'label')}." if budget else "no labels.")
    )
    averaged = {arm.name for arm in average.arms}
    everywhere = dict.fromkeys(arm.name for standings in by_dataset for arm in standings.arms)
    if left_out := [name for name in everywhere if name not in averaged]:
        yield f"Left out of the average for lack of runs on every data set: {listed(left_out)}."
    longest = max(arm.labels[-1] for standings in by_dataset for arm in standings.arms)
    small = [
        f"{name} ({counted(key.pool_rows, 'row')})"
        for name, key in results.answers.items()
        if key.pool_rows < longest
    ]
    if small:
        yield f"The pool runs out before the budget on {listed(small)}."
    if len({key.multilabel for key in results.answers.values()}) > 1:
        yield "The average mixes single-label and multi-label data sets."
