"""The report's tables as text cells, which the page, Markdown and LaTeX each lay out."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelcurve.benchmarks.statistics import Summary
from labelcurve.benchmarks.statistics.comparisons import AreaTest
from labelcurve.benchmarks.statistics.money import (
    amount,
    bought,
    common_cost,
    priced_arms,
    teacher_cost,
)
from labelcurve.benchmarks.statistics.phrases import (
    needed_range,
    saving_range,
    score,
    score_range,
    seed_range,
    signed,
    signed_range,
    with_labels,
)
from labelcurve.benchmarks.statistics.standings import Comparison, Standing, Standings
from labelcurve.benchmarks.statistics.tables import stop_table

# Closer together at the start, where curves are steep.
BUDGET_SHARES = (0, 0.05, 0.1, 0.15, 0.25, 0.4, 0.5, 0.75, 1)
COST_SHARES = (0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class Cell:
    text: str = ""
    interval: str = ""
    tone: str = ""  # "better" or "worse"; the text says so too
    shade: float | None = None  # from 0 to 1, in a heat map


@dataclass(frozen=True, kw_only=True)
class Sheet:
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    label: str = ""  # for a paper to refer to it by

    def as_text(self, escape: Callable[[str], str]) -> Iterator[list[str]]:
        """The header, then each row."""
        yield [escape(name) for name in self.header]
        for row in self.rows:
            yield [escape(cell.text + f" ({cell.interval})" * bool(cell.interval)) for cell in row]


Columns = Mapping[str, Callable[[Standing], Cell]]


def final_scores(summary: Summary) -> Sheet:
    """The table for a paper: a row for each arm, and a column for each data set."""
    scopes = sorted(summary.scopes, key=lambda standings: standings.dataset is None)
    budgets = {int(arm.labels[-1]) for standings in scopes for arm in standings.arms}
    names = dict.fromkeys(arm.name for standings in summary.scopes for arm in standings.arms)
    columns = [{arm.name: arm for arm in standings.arms} for standings in scopes]

    def cell(arm: Standing | None) -> Cell:
        if arm is None:
            return Cell("–")
        labels = f"{arm.labels[-1]:,}" if len(budgets) > 1 else ""
        return Cell(f"{score(arm.final.value)} ± {score(arm.score.margin[-1])}", labels)

    seeds = {arm.score.seeds for standings in scopes for arm in standings.arms}
    where = (
        with_labels(min(budgets)) if len(budgets) == 1 else "with the number of labels in brackets"
    )
    return Sheet(
        title="Final scores",
        caption=(
            f"{summary.metric.heading} {where}: the mean of {seed_range(seeds)} ± half the width "
            f"of its 95% interval over {'seeds and ' * (max(seeds) > 1)}test reviews."
        ),
        header=["Arm", *(standings.dataset or "Mean" for standings in scopes)],
        rows=[[Cell(name), *(cell(column.get(name)) for column in columns)] for name in names],
        label="final-scores",
    )


def ranking(standings: Standings, *, any_gold: bool) -> Sheet:
    start, end = standings.span
    span = f"from {start:,} to {end:,} labels" if end > start else f"at {end:,} labels"
    columns: Columns = {
        "Seeds": lambda arm: Cell(f"{arm.score.seeds:,}"),
        "Labels": lambda arm: Cell(f"{arm.labels[-1]:,}"),
        "Labels for seed words": lambda arm: _amount(arm, "labels_for_seeds"),
        "Micro-F1": lambda arm: Cell(score(arm.measures["micro_f1"][-1])),
        "Any-gold": lambda arm: Cell(score(arm.measures["any_gold_f1"][-1]) if any_gold else ""),
        "Macro-F1": lambda arm: Cell(score(arm.measures["macro_f1"][-1])),
        # Last, so that it replaces a column of the same name.
        standings.metric.heading: lambda arm: Cell(score(arm.final.value), score_range(arm.final)),
        "Area": lambda arm: Cell(score(arm.area) if arm.area is not None and end > start else ""),
        f"Gain over {standings.baseline_name}": lambda arm: _gain(arm.baseline),
    }
    if standings.has_reference:
        title = f"Gain over {standings.reference_name}"
        columns = {**columns, title: lambda arm: _gain(arm.reference)}
    caption = (
        f"Best first. Scores are at the last budget; area and gain are mean "
        f"{standings.metric.title} {span}. Brackets hold 95% intervals. The words better and worse "
        "are corrected for the number of comparisons, so they are stricter than the intervals."
    )
    if any_gold:
        caption += " Any-gold counts a prediction as right if it is any of the row's gold classes."
    return _by_arm("Ranking", caption, standings, columns)


def labels_to_target(standings: Standings) -> Sheet:
    def saved(arm: Standing) -> Cell:
        found = arm.reference or arm.baseline
        if found is None or math.isinf(arm.labels_needed.value):
            return Cell()
        saving = found.labels_saved
        return Cell(_labels(saving.value, "unknown"), saving_range(saving))

    def needed(arm: Standing) -> Cell:
        count = arm.labels_needed
        return Cell(_labels(count.value, "not reached"), needed_range(count, arm.labels[-1]))

    origin = "The target was given with the report."
    if standings.target_arm:
        origin = f"The target is what {standings.of(standings.target_arm).name} ends with."
    return _by_arm(
        f"Labels needed to reach {score(standings.target)} {standings.metric.title}",
        f"{origin} Counts are read off the mean curve, between its points. Savings are net of "
        "labels spent on seed words, and unknown where the other arm does not reach the target. "
        "Brackets hold 95% intervals.",
        standings,
        {
            "Labels needed": needed,
            "Labels for seed words": lambda arm: _amount(arm, "labels_for_seeds"),
            f"Saved against {standings.reference_name}": saved,
        },
    )


def scores_by_budget(standings: Standings) -> Sheet:
    budgets = np.unique(np.concatenate([arm.labels for arm in standings.arms]))
    if len(budgets) > len(BUDGET_SHARES):
        nearest = np.abs(budgets[:, None] - np.multiply(BUDGET_SHARES, budgets[-1])).argmin(0)
        budgets = budgets[np.unique(nearest)]

    def column(budget: int) -> Callable[[Standing], Cell]:
        def cell(arm: Standing) -> Cell:
            if not arm.labels[0] <= budget <= arm.labels[-1]:
                return Cell()
            return Cell(score(float(np.interp(budget, arm.labels, arm.score.mean))))

        return cell

    return _by_arm(
        "What each budget buys",
        f"Mean {standings.metric.title} by budget, interpolated where an arm has no point.",
        standings,
        {f"{budget:,}": column(budget) for budget in budgets},
    )


def scores_by_cost(standings: Standings) -> Sheet:
    arms = priced_arms(standings)
    starts = {teacher_cost(arm) for arm in arms} - {0.0}
    steps = np.multiply(COST_SHARES, common_cost(arms)).tolist() if arms else []
    sums = sorted({amount(money): money for money in [*steps, *starts]}.values())

    def row(name: str, source: str, found: Iterable[float | None]) -> list[Cell]:
        return [Cell(name), Cell(source), *(Cell("" if f is None else score(f)) for f in found)]

    def source(arm: Standing) -> str:
        if not teacher_cost(arm):
            return "people only"
        return "teacher, then people" if arm.labels[-1] else "teacher only"

    rows = [row(arm.name, source(arm), (bought(arm, money) for money in sums)) for arm in arms]
    if starts and (own := standings.lines.teacher) is not None:
        found = (own if money >= min(starts) * (1 - 1e-9) else None for money in sums)
        rows.append(row("the teacher's own answers", "teacher only", found))
    caption = f"Mean {standings.metric.title} by cost, interpolated between an arm's points."
    if starts:
        caption += " An arm with a teacher pays for its answers first, and starts with them alone."
    header = ["Arm", "Labels from", *map(amount, sums)]
    return Sheet(title="What the money buys", caption=caption, header=header, rows=rows)


def costs(standings: Standings) -> Sheet:
    return _by_arm(
        "Cost of selection",
        "Means for one run, from its first label to its last.",
        standings,
        {
            "Selecting (s)": lambda arm: Cell(f"{arm.measures['select_seconds'].sum():,.3f}"),
            "Fitting (s)": lambda arm: Cell(f"{arm.measures['fit_seconds'].sum():,.3f}"),
            "Labelling cost": lambda arm: _amount(arm, "cost", decimals=1),
        },
    )


def stops(standings: Standings) -> Sheet:
    return Sheet(
        title="Where the stopping rules stop",
        caption="Labels and scores are means over the runs that a rule stopped.",
        header=["Arm", "Rule", "Runs stopped", "Labels", standings.metric.heading],
        rows=[
            [
                Cell(row["name"]),
                Cell(row["rule"]),
                Cell(f"{row['share_stopped']:.0%}"),
                Cell(f"{row['n_labels']:,.0f}" if row["share_stopped"] else ""),
                Cell(score(row["score"]) if row["share_stopped"] else ""),
            ]
            for row in stop_table([standings]).to_pylist()
        ],
    )


def win_matrix(standings: Standings) -> Sheet:
    def cell(first: Standing, second: Standing) -> Cell:
        if test := standings.pairs.get((first.arm, second.arm)):
            return _win(test, test.gain)
        test = standings.pairs.get((second.arm, first.arm))
        return _win(test, -test.gain) if test else Cell()

    numbered = list(enumerate(standings.arms, 1)) if standings.pairs else []
    return Sheet(
        title="Every pair",
        caption=(
            "The row's area minus the column's, in points (hundredths). W and L mark wins and "
            "losses that stand after Holm's correction for all the pairs."
        ),
        header=["Arm", *(str(number) for number, _ in numbered)],
        rows=[
            [Cell(f"{number}. {arm.name}"), *(cell(arm, other) for other in standings.arms)]
            for number, arm in numbered
        ],
    )


def mean_ranks(summary: Summary) -> Sheet:
    areas = [{arm.name: arm.area for arm in found.arms} for found in summary.by_dataset.values()]
    return Sheet(
        title="Ranks across data sets",
        caption="Mean rank by area (1 is best), and the area on each data set.",
        header=["Arm", "Mean rank", *summary.by_dataset],
        rows=[
            [Cell(name), Cell(f"{rank:.2f}"), *(Cell(score(area[name] or 0)) for area in areas)]
            for name, rank in summary.mean_ranks.items()
        ],
    )


def class_scores(standings: Standings, by_arm: Mapping[str, Mapping[str, float]]) -> Sheet:
    names = [arm.name for arm in standings.arms]
    return Sheet(
        title="F1 by class",
        caption="At each arm's last budget, for the classes that occur in the test set.",
        header=["Class", *names],
        rows=[
            [Cell(label), *(Cell(f"{by_arm[n][label]:.2f}", shade=by_arm[n][label]) for n in names)]
            for label in by_arm[names[0]]
        ],
    )


def decision_sheets(summary: Summary, standings: Standings) -> list[Sheet]:
    """The tables that a budget is chosen from."""
    sheets = [ranking(standings, any_gold=summary.any_gold)]
    if standings.selects_labels:
        sheets += [labels_to_target(standings), scores_by_budget(standings), stops(standings)]
    return _filled([*sheets, scores_by_cost(standings)])


def supporting_sheets(summary: Summary, standings: Standings) -> list[Sheet]:
    ranks = [] if standings.dataset else [mean_ranks(summary)]
    return _filled([win_matrix(standings), *ranks, costs(standings)])


def exported_sheets(summary: Summary) -> list[Sheet]:
    """The final scores, then the tables behind the verdict."""
    match summary.judged:
        case []:
            return []
        case [only]:
            evidence = decision_sheets(summary, only) + supporting_sheets(summary, only)
        case several:
            evidence = [
                replace(ranking(own, any_gold=summary.any_gold), title=f"Ranking on {own.dataset}")
                for own in several
            ] + _filled([mean_ranks(summary)])
    return [final_scores(summary), *evidence]


def _filled(sheets: Sequence[Sheet]) -> list[Sheet]:
    return [sheet for sheet in sheets if sheet.rows]


def _by_arm(title: str, caption: str, standings: Standings, columns: Columns) -> Sheet:
    """A row per arm. A column with nothing in it is left out."""
    cells = {name: [cell(arm) for arm in standings.arms] for name, cell in columns.items()}
    cells = {name: column for name, column in cells.items() if any(cell.text for cell in column)}
    names = (Cell(arm.name) for arm in standings.arms)
    rows = [list(row) for row in zip(names, *cells.values(), strict=True)]
    return Sheet(title=title, caption=caption, header=["Arm", *cells], rows=rows)


def _amount(arm: Standing, measure: str, decimals: int = 0) -> Cell:
    amount = arm.measures[measure][-1] if measure in arm.measures else 0
    return Cell(f"{amount:,.{decimals}f}" if amount else "")


def _labels(count: float, otherwise: str) -> str:
    return f"{count:z,.0f}" if math.isfinite(count) else otherwise


def _tone(test: AreaTest, gain: float) -> str:
    return ("better" if gain > 0 else "worse") if test.significant else ""


def _gain(found: Comparison | None) -> Cell:
    if found is None:
        return Cell()
    gain, tone = found.area.difference.last(), _tone(found.area, found.area.gain)
    return Cell(f"{tone} {signed(gain.value)}".strip(), signed_range(gain), tone)


def _win(test: AreaTest, gain: float) -> Cell:
    tone = _tone(test, gain)
    mark = {"better": "W ", "worse": "L ", "": ""}[tone]
    return Cell(f"{mark}{100 * gain:+z.1f}", tone=tone)
