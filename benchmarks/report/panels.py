"""A figure as wide as a paper's page, with a panel for each data set and one legend."""

import math
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, MaxNLocator

from labelcurve.benchmarks.report.chart import CONSTANT, LEVEL_COLOUR, TEACHER, Chart, shortened
from labelcurve.benchmarks.report.figure import draw_plot

# Sizes in inches.
WIDTH, PANEL_HEIGHT, MAX_PANEL_WIDTH = 6.5, 2.1, 4.5
FONT_SIZE, LINE_HEIGHT, LETTER_WIDTH, KEY_WIDTH = 8, 0.17, 0.058, 0.6
MAX_NAME_LENGTH = 80


def draw_panels(charts: Mapping[str, Chart]) -> Figure:
    """`charts` are the learning curves, by data set."""
    columns = len(charts) if len(charts) <= 3 else min(math.ceil(math.sqrt(len(charts))), 4)
    rows, width = math.ceil(len(charts) / columns), min(WIDTH, columns * MAX_PANEL_WIDTH)
    keys = _legend_keys(charts)
    key_columns = max(1, int(width / (KEY_WIDTH + LETTER_WIDTH * max(map(len, keys)))))
    panel_height = min(PANEL_HEIGHT, width / columns)
    height = rows * panel_height + LINE_HEIGHT * (math.ceil(len(keys) / key_columns) + 1)
    figure = Figure(figsize=(width, height), layout="constrained")
    letters = int(width / columns / LETTER_WIDTH) - 10  # in a title's line
    for place, (dataset, chart) in enumerate(charts.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        draw_plot(axes, chart)
        for name, level in chart.levels.items():
            axes.axhline(level, **_level_style(name))
        axes.set_title(_wrapped(dataset, letters), size=FONT_SIZE)
        axes.set_xlabel(chart.x_title, size=FONT_SIZE)
        axes.set_ylabel("" if place % columns else chart.title, size=FONT_SIZE)
        axes.tick_params(labelsize=FONT_SIZE)
        axes.yaxis.set_major_locator(AutoLocator())
        if chart.x_ticks:
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    figure.legend(
        list(keys.values()),
        list(keys),
        loc="outside lower center",
        ncols=key_columns,
        fontsize=FONT_SIZE,
        frameon=False,
        handlelength=3,
    )
    return figure


def _wrapped(name: str, letters: int) -> str:
    """Lines may also break after a slash or a colon."""
    spaced = re.sub("([/:])", r"\1 ", shortened(name, 2 * letters))
    return re.sub("([/:]) ", r"\1", textwrap.fill(spaced, letters + 1))


def _legend_keys(charts: Mapping[str, Chart]) -> dict[str, Line2D]:
    keys = {}
    for line in (line for chart in charts.values() for line in chart.series):
        key = Line2D([], [], color=line.style.colour, dashes=line.style.dashes)
        if len(line.x) == 1:
            key.set(marker=line.style.marker, linestyle="none")
        keys[shortened(line.name, MAX_NAME_LENGTH)] = key
    for name in (name for chart in charts.values() for name in chart.levels):
        keys[name.partition(":")[0]] = Line2D([], [], **_level_style(name))
    return keys


def _level_style(name: str) -> dict[str, Any]:
    dashes = {CONSTANT: ":", TEACHER: "--"}.get(name, "-")
    return {"color": LEVEL_COLOUR, "linewidth": 0.8, "linestyle": dashes}
