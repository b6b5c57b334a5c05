"""What the page of a forecast shows: the fan, the components and the backtests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import gmean

from bayes_prml.core.arrays import Floats
from bayes_prml.core.series.fit import Outlook
from bayes_prml.core.series.terms import ERRORS, TREND
from bayes_prml.forecasting.api import Backtest
from bayes_prml.forecasting.reading import Series
from bayes_prml.report.canvas import BLUE, GREY, INK, ORANGE, few_ticks, legend
from bayes_prml.report.content import Provenance
from bayes_prml.report.findings import Finding
from bayes_prml.report.images import Picture, picture
from bayes_prml.report.scene import coordinates, date_ticks
from bayes_prml.report.scores import REPEATING
from bayes_prml.report.tables import TextTable
from bayes_prml.report.text import counted, level_text, number, percent, plot_label, shorten

MOST_SHOWN = 6
_ROWS_SHOWN, _PERIODS_SHOWN, _MOST_COMPONENTS = 70, 4, 8
_SCALES = {
    "log": "the natural logarithm of the target",
    "sqrt": "the square root of the target",
    None: "the target",
}
# The errors of one forecast go together, so its coverage must miss by far before that means much.
_TIMES_TOO_MANY_MISSES = 4


@dataclass(frozen=True, eq=False)
class Forecast:
    series: Series
    outlook: Outlook
    backtests: list[Backtest]


@dataclass(frozen=True, eq=False)
class ForecastContent:
    run: Provenance
    forecasts: list[Forecast]
    level: float


def _scores(tests: Sequence[Backtest], level: float) -> tuple[float, float, float]:
    """Return the RMS error, that of the baseline, and the share of the rows inside their intervals."""
    columns = [
        (each.observed, each.outlook.mean(), each.baseline, *each.outlook.interval(level)) for each in tests
    ]
    y, mean, baseline, lower, upper = np.hstack(columns)
    ours, theirs = (float(np.sqrt(np.mean((guess - y) ** 2))) for guess in (mean, baseline))
    return ours, theirs, float(np.mean((lower <= y) & (y <= upper)))


def judge_forecast(content: ForecastContent) -> list[Finding]:
    scores = np.array(
        [_scores(each.backtests, content.level) for each in content.forecasts if each.backtests]
    )
    if not len(scores):
        return [
            Finding(
                "caution",
                "Too few rows to try it",
                "No earlier origin leaves enough rows to fit.",
                alarming=True,
            )
        ]
    ours, theirs, covered = scores.T
    if len(scores) == 1:
        detail = f"From earlier origins its RMS error is {number(ours[0])}, against {number(theirs[0])}."
    else:
        detail = f"From earlier origins its RMS error is lower in {np.sum(ours < theirs):,} of {len(ours):,} series."
    better = gmean(ours + 1e-300) < gmean(theirs + 1e-300)
    narrow = 1 - covered.mean() > min(_TIMES_TOO_MANY_MISSES * (1 - content.level), 1 - content.level / 2)
    held = f"The {level_text(content.level)} intervals held {percent(covered.mean())} of what came"
    return [
        Finding("good", f"Better than {REPEATING}", detail)
        if better
        else Finding("bad", f"No better than {REPEATING}", detail, alarming=True),
        Finding(
            "bad" if narrow else "plain",
            held,
            "The series may have changed its ways." if narrow else "Three forecasts show that only roughly.",
            alarming=narrow,
        ),
    ]


def backtest_table(content: ForecastContent) -> TextTable:
    """It has a row for each origin of one series, or for each of several series."""
    first, *others = content.forecasts
    if others:
        named = [(shorten(each.series.label), each.backtests) for each in content.forecasts if each.backtests]
    else:
        times = first.series.clock.times
        named = [(str(times[each.n_past]).removesuffix(" 00:00:00"), [each]) for each in first.backtests]
    rows = [(name, *_scores(tests, content.level)) for name, tests in named]
    return TextTable(
        [
            "Series" if others else "Tried from",
            "RMS error",
            "By repeating",
            f"In {level_text(content.level)} interval",
        ],
        [[name, number(ours), number(theirs), percent(covered)] for name, ours, theirs, covered in rows],
    )


def series_pictures(one: Forecast, content: ForecastContent) -> tuple[list[Picture], list[Picture]]:
    """Return the wide pictures of the forecasts, and those of the components."""
    series, leading = one.series, one.outlook.fits[0]
    fans = {
        "The forecast": (
            [(len(series.y), one.outlook)],
            f"It runs for {counted(series.horizon, 'step')} of {series.clock.step}.",
        ),
        "Earlier forecasts": (
            [(each.n_past, each.outlook) for each in one.backtests],
            "Each was fitted to the rows before its dashed line.",
        ),
    }
    wide = [
        picture(title, caption, partial(_draw_fans, series, outlooks, content), wide=True)
        for title, (outlooks, caption) in fans.items()
        if outlooks
    ]
    sizes = {name: np.ptp(values) for name, values in leading.components.items() if name != ERRORS}
    names = [name for name in sizes if name == TREND or sizes[name] > 0.01 * max(sizes.values())][
        :_MOST_COMPONENTS
    ]
    caption = f"The components add up to {_SCALES[leading.transform]}."
    return wide, [
        picture(
            shorten(name),
            caption * (name == TREND),
            partial(_draw_component, series, name, leading.components[name]),
            height=2.4,
        )
        for name in names
    ]


def _draw_fans(
    series: Series, outlooks: list[tuple[int, Outlook]], content: ForecastContent, ax: Axes
) -> None:
    """Only so much of the past is drawn that each step can be told from the next."""
    x, n = _places(series, ax), len(series.y)
    shortest = min(series.clock.cycles.values(), default=0)
    first = max(
        outlooks[0][0]
        - int(max(2 * len(outlooks[0][1].mean()), 2 * min(shortest, 100), _ROWS_SHOWN / len(outlooks))),
        0,
    )
    (past,) = ax.plot(
        x[first:n],
        series.y[first:],
        color=INK,
        linewidth=1,
        marker="o",
        markersize=2.5 * (n - first < 150),
        zorder=5,
    )
    for start, outlook in outlooks:
        mean, coming = outlook.mean(), x[start : start + len(outlook.mean())]
        if len(mean) == 1:  # One step has no width of its own.
            mean, coming = mean.repeat(2), coming + np.array([-0.2, 0.2]) * (x[start] - x[start - 1])
        outer, inner = (
            ax.fill_between(coming, *outlook.interval(level), color=ORANGE, alpha=alpha, linewidth=0)
            for level, alpha in ((content.level, 0.15), (min(0.5, content.level / 2 + 0.1), 0.3))
        )
        (line,) = ax.plot(coming, mean, color=ORANGE, linewidth=1.8, zorder=4)
        ax.axvline((x[start - 1] + x[start]) / 2, color=GREY, linestyle="--", linewidth=1)
    levels = level_text(min(0.5, content.level / 2 + 0.1)), level_text(content.level)
    legend(ax, [(past, "observed"), (line, "forecast"), (inner, levels[0]), (outer, levels[1])])
    ax.set_ylabel(plot_label(content.run.target, 28))
    few_ticks(ax.yaxis)


def _draw_component(series: Series, name: str, values: Floats, ax: Axes) -> None:
    """A season is drawn for its last few periods, which would otherwise merge into a block."""
    x, steps = _places(series, ax)[-len(values) :], series.clock.steps[-len(values) :]
    shown = steps >= steps[-series.horizon] - _PERIODS_SHOWN * series.clock.cycles.get(name, np.inf)
    shown &= steps <= steps[-series.horizon] + _PERIODS_SHOWN * series.clock.cycles.get(name, np.inf)
    coming = np.arange(len(values)) >= len(values) - series.horizon
    for rows, colour in ((~coming, BLUE), (np.roll(coming, -1) | coming, ORANGE)):
        ax.plot(x[shown & rows], values[shown & rows], color=colour, linewidth=1.2)
    few_ticks(ax.yaxis)


def _places(series: Series, ax: Axes) -> Floats:
    (date_ticks if isinstance(series.clock.times, pd.DatetimeIndex) else few_ticks)(ax.xaxis)
    return coordinates(series.clock.times.to_series())
