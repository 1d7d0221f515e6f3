"""What a chart shows, apart from how it is drawn: the page and the figure both draw these."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labelcurve.benchmarks.statistics.arms import RANDOM
from labelcurve.benchmarks.statistics.inference import Estimate, Integers
from labelcurve.benchmarks.statistics.money import priced_arms
from labelcurve.benchmarks.statistics.standings import Standings
from labelcurve.engine.metrics import Scores

# Okabe and Ito's colours without the yellow. Dashes and names tell lines apart without any colour.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ((), (5, 2), (1, 1.6), (6, 1.6, 1, 1.6), (2.5, 2.5))
MARKERS = "osD^vPX"
BASELINE_COLOUR = "#111111"
LEVEL_COLOUR = "#666666"
CONSTANT = "best constant answer"
TEACHER = "the teacher's own answers"
MAX_BANDS = 4  # more than this hide each other
MAX_BOLD_LINES = 6  # the rest recede, so that the leaders can be followed
MAX_NAME_LENGTH = 36


@dataclass(frozen=True)
class Style:
    number: int
    colour: str
    dashes: tuple[float, ...]  # in line widths

    @property
    def marker(self) -> str:
        return MARKERS[self.number % len(MARKERS)]


@dataclass(frozen=True, kw_only=True)
class Series:
    name: str
    style: Style
    x: Scores
    mean: Scores
    low: Scores
    high: Scores
    show_band: bool
    faint: bool


@dataclass(frozen=True, kw_only=True)
class EndLabel:
    """A name in the right margin at `height`, joined to the point (`x`, `y`)."""

    text: str
    style: Style | None  # None for a level
    x: float
    y: float
    height: float


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    x_title: str
    series: list[Series]
    levels: dict[str, float]
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x_ticks: list[float]
    y_ticks: list[float]

    @property
    def name_count(self) -> int:
        return len(self.series) + len(self.levels)

    def end_labels(self, lines_of_text: float) -> list[EndLabel]:
        """Names moved just far enough apart for a plot that is `lines_of_text` high."""
        ends: list[tuple[float, float, str, Style | None]] = [
            *((line.mean[-1], line.x[-1], line.name, line.style) for line in self.series),
            *((level, self.x_range[1], name, None) for name, level in self.levels.items()),
        ]
        ends.sort(key=lambda end: end[0])
        bottom, top = self.y_range
        offsets = np.arange(len(ends)) * (top - bottom) / lines_of_text
        wanted = np.array([end[0] for end in ends]) - offsets
        pushed_up = np.maximum.accumulate(wanted)
        pushed_down = np.minimum.accumulate(wanted[::-1])[::-1]
        heights = np.clip((pushed_up + pushed_down) / 2, bottom, top - offsets[-1]) + offsets
        return [
            EndLabel(text=shortened(name), style=style, x=x, y=y, height=height)
            for (y, x, name, style), height in zip(ends, heights, strict=True)
        ]


def assign_styles(scopes: Sequence[Standings]) -> dict[str, Style]:
    """One style for each arm's name, the same in every chart. Random selection is black."""
    arms = {arm.name: arm.arm for standings in scopes for arm in standings.arms}
    styles: dict[str, Style] = {}
    randoms = 0
    for number, (name, arm) in enumerate(arms.items()):
        if arm.strategy == RANDOM:
            styles[name] = Style(number, BASELINE_COLOUR, DASHES[randoms % len(DASHES)])
            randoms += 1
        else:
            turn = number - randoms
            styles[name] = Style(number, COLOURS[turn % len(COLOURS)], DASHES[turn % len(DASHES)])
    return styles


def charts_of(standings: Standings, styles: Mapping[str, Style]) -> list[Chart]:
    """The learning curves, then any differences from the baseline, and any curves by cost."""
    best = standings.arms[0]
    heading, lowest = shortened(standings.metric.heading), standings.metric.lowest
    scores = {arm.name: (arm.labels, arm.score) for arm in standings.arms}
    ceilings = standings.lines.all_labels
    levels = {CONSTANT: standings.lines.best_constant} | {
        f"all labels: {model}" if len(ceilings) > 1 else "all labels": level
        for model, level in ceilings.items()
    }
    if standings.lines.teacher is not None:
        levels[TEACHER] = standings.lines.teacher
    banded = [
        best.name,
        *[found.other_name for found in [best.reference or best.baseline] if found],
    ]
    charts = [_chart(heading, scores, levels, styles, banded, limits=(lowest, 1))]

    compared = {
        arm.name: arm.baseline
        for arm in standings.arms
        if arm.baseline and len(arm.baseline.labels)
    }
    if compared:
        other = standings.baseline_name
        differences = {name: (found.labels, found.by_budget) for name, found in compared.items()}
        title = f"{heading} minus that of {shortened(other)}"
        first = [next(iter(compared))]
        limits = (lowest - 1, 1 - lowest)
        charts.append(_chart(title, differences, {other: 0}, styles, first, limits=limits))
    if arms := priced_arms(standings):
        paid = {arm.name: (arm.measures["cost"], arm.score) for arm in arms}
        title = f"{heading} by cost"
        charts.append(_chart(title, paid, levels, styles, banded, limits=(lowest, 1), costs=True))
    return charts


def _chart(
    title: str,
    curves: Mapping[str, tuple[Integers | Scores, Estimate]],
    levels: dict[str, float],
    styles: Mapping[str, Style],
    banded: Sequence[str],
    *,
    limits: tuple[float, float],
    costs: bool = False,
) -> Chart:
    budgets = np.unique(np.concatenate([labels for labels, _ in curves.values()]))
    side_by_side = len(budgets) == 1 and not costs  # or the points would hide each other
    series = [
        Series(
            name=name,
            style=styles[name],
            x=np.array([place + 0.5]) if side_by_side else labels.astype(np.float64),
            mean=estimate.mean,
            low=np.clip(estimate.mean - estimate.margin, *limits),
            high=np.clip(estimate.mean + estimate.margin, *limits),
            show_band=len(curves) <= MAX_BANDS or name in banded or len(labels) == 1,
            faint=place >= MAX_BOLD_LINES and styles[name].colour != BASELINE_COLOUR,
        )
        for place, (name, (labels, estimate)) in enumerate(curves.items())
    ]
    shown = [
        np.concatenate([line.low, line.high]) if line.show_band else line.mean for line in series
    ]
    heights = np.concatenate([*shown, list(levels.values())])
    padding = max(float(np.ptp(heights)) * 0.04, 0.002)
    y_range = (float(heights.min()) - padding, float(heights.max()) + padding)
    x_range = (0.0, float(len(series) if side_by_side else budgets[-1]))
    x_ticks = [tick for tick in _ticks(*x_range) if costs or tick.is_integer()]
    x_title = "Cost" if costs else "Labels"
    return Chart(
        title=title,
        x_title=f"With {budgets[0]:,} labels" if side_by_side else x_title,
        series=series,
        levels=levels,
        x_range=x_range,
        y_range=y_range,
        x_ticks=[] if side_by_side else x_ticks,
        y_ticks=_ticks(*y_range),
    )


def _ticks(low: float, high: float) -> list[float]:
    """At most nine round numbers."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(unit * size for size in (1, 2, 5, 10) if (high - low) / (unit * size) <= 8)
    return [round(n * step, 9) for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def shortened(name: str, length: int = MAX_NAME_LENGTH) -> str:
    """Cut out the middle, since settings of one strategy differ at the end of its name."""
    name, half = " ".join(name.split()), length // 2
    return name if len(name) <= length else f"{name[: half - 1]}…{name[-half:]}"
