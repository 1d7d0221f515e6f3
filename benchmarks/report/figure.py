"""The headline charts as an image, drawn by matplotlib."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import RcKeyType

from labelcurve.benchmarks.report.chart import LEVEL_COLOUR, Chart, Style

# Sizes in inches. A fixed layout spares the trial drawing that an automatic one needs.
PLOT_WIDTH, MIN_PLOT_HEIGHT = 4.6, 3.6
LEFT, TOP, BOTTOM = 0.6, 0.75, 0.8
LINE_HEIGHT, LETTER_WIDTH = 0.165, 0.075
# Places in the right margin, in plot widths.
KEY_START, KEY_END, NAME_START = 1.04, 1.10, 1.115

FOOTNOTE = "Bands and bars: 95% intervals over seeds and test reviews, for the arm of that colour."

SETTINGS: dict[RcKeyType, object] = {
    "text.parse_math": False,  # a "$" in a name is a dollar sign
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
}


def figure_files(draw: Callable[[], Figure], names: Sequence[str]) -> dict[str, bytes]:
    """Each name's suffix gives its format."""
    files = {name: io.BytesIO() for name in names}
    with mpl.rc_context(SETTINGS), warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes here; the page shows it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw()
        for name, file in files.items():
            figure.savefig(file, format=name.rpartition(".")[2], dpi=130)
    return {name: file.getvalue() for name, file in files.items()}


def draw_headline(title: str, charts: Sequence[Chart]) -> Figure:
    plot_height = max([MIN_PLOT_HEIGHT, *(chart.name_count * LINE_HEIGHT for chart in charts)])
    lines_of_text = plot_height / LINE_HEIGHT
    widths = [
        LEFT
        + PLOT_WIDTH * NAME_START
        + LETTER_WIDTH * max(len(label.text) + 1 for label in chart.end_labels(lines_of_text))
        for chart in charts
    ]
    width, height = max(sum(widths), PLOT_WIDTH), TOP + plot_height + BOTTOM
    figure = Figure(figsize=(width, height))
    figure.text(LEFT / width, 1 - 0.28 / height, title, fontsize=11, fontweight="bold")
    if charts:
        figure.text(LEFT / width, 0.12 / height, FOOTNOTE, color=LEVEL_COLOUR, fontsize=8)
    for place, chart in enumerate(charts):
        left = sum(widths[:place]) + LEFT
        box = (left / width, BOTTOM / height, PLOT_WIDTH / width, plot_height / height)
        _draw_chart(figure.add_axes(box), chart, lines_of_text)
    return figure


def draw_plot(axes: Axes, chart: Chart) -> None:
    """The curves and their bands, without names or levels."""
    axes.set(xlim=chart.x_range, ylim=chart.y_range, xticks=chart.x_ticks, yticks=chart.y_ticks)
    axes.set_xlabel(chart.x_title)
    axes.grid(axis="y", color="#e6e6e6")
    axes.set_axisbelow(True)
    for line in reversed(chart.series):
        colour = line.style.colour
        if len(line.x) == 1:
            axes.vlines(line.x, line.low, line.high, color=colour, clip_on=False)
            axes.plot(line.x, line.mean, marker=line.style.marker, color=colour, clip_on=False)
            continue
        if line.show_band:
            axes.fill_between(line.x, line.low, line.high, color=colour, alpha=0.13, linewidth=0)
        width, opacity = (0.8, 0.55) if line.faint else (1.5, 1)
        dashes = line.style.dashes
        axes.plot(line.x, line.mean, color=colour, dashes=dashes, linewidth=width, alpha=opacity)


def _draw_chart(axes: Axes, chart: Chart, lines_of_text: float) -> None:
    axes.set_title(chart.title, loc="left", fontsize=10, y=1)
    for level in chart.levels.values():
        axes.axhline(level, color=LEVEL_COLOUR, linewidth=0.9)
    draw_plot(axes, chart)

    margin: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "clip_on": False}
    for label in chart.end_labels(lines_of_text):
        style = label.style or Style(0, LEVEL_COLOUR, ())
        leader = [label.x / chart.x_range[1], 1, KEY_START], [label.y, label.y, label.height]
        axes.plot(*leader, color=style.colour, linewidth=0.5, alpha=0.6, **margin)
        key = [KEY_START, KEY_END], [label.height] * 2
        width = 1.5 if label.style else 0.9
        axes.plot(*key, color=style.colour, dashes=style.dashes, linewidth=width, **margin)
        colour = "black" if label.style else LEVEL_COLOUR
        axes.text(NAME_START, label.height, label.text, color=colour, va="center", **margin)
