"""Plots that judge a regressor's predictions. Give them rows that it was not fitted on."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from bayes_prml.core.distributions import Distribution, Normal
from bayes_prml.evaluation.held_out import HeldOutValues
from bayes_prml.evaluation.measures import share_interval
from bayes_prml.report.canvas import (
    GREY,
    axes_or_new,
    dots,
    few_ticks,
    finite_columns,
    guide,
    name_curve,
    name_of,
)
from bayes_prml.report.text import plot_label


def plot_predictions(y_true: ArrayLike, y_pred: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot predicted against observed values, with the line on which they are equal.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        The name of a Series `y_true` labels the axes.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    observed, predicted = finite_columns(y_true, y_pred)
    ax = axes_or_new(ax)
    dots(ax, observed, predicted)
    # The same range both ways, so that predictions which hardly vary look flat.
    ax.update_datalim([(end, end) for end in (observed.min(), observed.max())])
    ax.update_datalim([(end, end) for end in (predicted.min(), predicted.max())])
    guide(ax, (observed[0], observed[0]), 1)
    name = plot_label(name_of(y_true, "value"), 24)
    ax.set(xlabel=f"Observed {name}", ylabel=f"Predicted {name}")
    few_ticks(ax.xaxis)
    return ax


def plot_residuals(y_true: ArrayLike, y_pred: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot observed minus predicted values against the predictions.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        The name of a Series `y_true` labels the axis.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    observed, predicted = finite_columns(y_true, y_pred)
    ax = axes_or_new(ax)
    dots(ax, predicted, observed - predicted)
    guide(ax, (predicted[0], 0), 0)
    ax.set(xlabel=f"Predicted {plot_label(name_of(y_true, 'value'), 24)}", ylabel="Observed − predicted")
    few_ticks(ax.xaxis)
    return ax


def plot_coverage(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    std: ArrayLike | Distribution,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the share of rows inside each central interval against the share that it promises.

    A grey band holds 95% of the curves that honest intervals would give on this many rows, level by level.

    Parameters
    ----------
    y_true, y_pred, std : array-like of shape (n,)
        The observations, and the mean and deviation of each Gaussian prediction. For other predictions, pass as
        `std` what `predict_distribution` returns.
    label : str, optional
        The curve's name in a legend, for drawing several models on the same axes.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    distribution = std if isinstance(std, Distribution) else Normal(*finite_columns(y_pred, std))
    observed, mean, _ = finite_columns(y_true, y_pred, distribution.mean())
    if (distribution.std() < 0).any():
        raise ValueError("std must not be negative.")
    held_out = HeldOutValues(observed=observed, predicted=mean, baseline=mean, distribution=distribution)
    return draw_coverage(held_out, label=label, ax=axes_or_new(ax))


def draw_coverage(held_out: HeldOutValues, *, label: str | None = None, ax: Axes) -> Axes:
    """Do the work of `plot_coverage`, for rows that may have weights or come in clusters."""
    levels, sample = np.arange(1, 100) / 100, held_out.sample
    if not ax.lines:
        size = sample.effective_size(held_out.inside(0.5))
        ax.fill_between(levels, *share_interval(levels, size), color=GREY, alpha=0.18, linewidth=0)
        guide(ax, (0, 0), 1)
    (line,) = ax.plot(levels, [sample.mean(held_out.inside(level)) for level in levels], linewidth=2)
    name_curve(ax, line, label)
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Interval's stated level", ylabel="Rows inside the interval")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax
