"""Plots that rank things: inputs by importance, degrees by evidence, models by error."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from bayes_prml.evaluation.held_out import ERROR_RATE, Score
from bayes_prml.evaluation.measures import score_interval
from bayes_prml.report.canvas import BLUE, GREY, INK, ORANGE, axes_or_new, few_ticks, finite_columns, legend
from bayes_prml.report.text import plot_label, plot_labels, sentence

#: More bars than this are not legible.
MOST_BARS = 15


def plot_importance(
    names: Sequence[str], increase: ArrayLike, *, spread: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a bar for each of the 15 inputs that matter most, the largest on top.

    Parameters
    ----------
    names : sequence of str
    increase : array-like of shape (len(names),)
        The rise in error when each input is shuffled, as from scikit-learn's `permutation_importance`.
    spread : array-like of shape (len(names),), optional
        Its standard deviation, drawn as a line either side.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    check_consistent_length(names, increase)
    rise, reach = finite_columns(increase, np.zeros(len(names)) if spread is None else spread)
    top = np.argsort(-rise, kind="stable")[:MOST_BARS]
    places = np.arange(len(top))
    ax = axes_or_new(ax)
    ax.barh(places, rise[top], height=0.7, color=BLUE)
    ax.hlines(places, (rise - reach)[top], (rise + reach)[top], color=INK, linewidth=1)
    ax.axvline(0, color=INK, linewidth=0.8)
    labels = plot_labels(np.asarray(names, dtype=object)[top], 26)
    ax.set_yticks(places, labels, size="small")
    ax.set(ylim=(len(top) - 0.4, -0.6), xlabel="Rise in error when shuffled")
    few_ticks(ax.xaxis)
    ax.grid(visible=False, axis="y")
    return ax


def plot_evidence(log_evidence: Mapping[int, float], *, ax: Axes | None = None) -> Axes:
    """Plot a polynomial's log evidence (3.86) against its degree, and mark the highest.

    Parameters
    ----------
    log_evidence : mapping
        From each degree to its log evidence. Values that are not finite are left out.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    degrees = sorted(degree for degree, value in log_evidence.items() if np.isfinite(value))
    if not degrees:
        raise ValueError("log_evidence must hold at least one finite value.")
    best = max(degrees, key=lambda degree: log_evidence[degree])
    ax = axes_or_new(ax)
    ax.plot(degrees, [log_evidence[degree] for degree in degrees], marker="o", markersize=5, color=BLUE)
    (peak,) = ax.plot(best, log_evidence[best], marker="o", markersize=9, color=ORANGE, linestyle="none")
    legend(ax, [(peak, f"highest, at degree {best}")])
    ax.set(xlabel="Degree", ylabel="Log evidence")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax


def plot_scores(results: Mapping[str, Score], ax: Axes) -> None:
    """Draw each model's held-out score with its 95% interval, against the baseline's. For the page only."""
    for place, (name, score) in enumerate(results.items()):
        ax.barh(place, score.value, height=0.4, color=GREY, alpha=0.55)
        ax.hlines(place, *score_interval(score), color=INK, linewidth=1.5)
        ax.annotate(
            plot_label(name),
            (0, place - 0.25),
            (4, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="bottom",
        )
    line = ax.axvline(score.baseline, color=ORANGE, linestyle="--", linewidth=1.3)
    legend(ax, [(line, "baseline")])
    ax.set(ylim=(len(results) - 0.6, -0.7), yticks=[], xlabel=sentence(score.name))
    few_ticks(ax.xaxis)
    if score.name == ERROR_RATE:
        ax.xaxis.set_major_formatter(PercentFormatter(1))


def plot_sensitivity(indices: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the 15 largest of the Sobol indices that `sensitivity` returns, with their intervals."""
    shown, ax, entries = indices.nlargest(15, "total"), axes_or_new(ax), []
    for name, words, colour, shift in (
        ("first", "by itself", BLUE, -0.2),
        ("total", "with its interactions", ORANGE, 0.2),
    ):
        places = np.arange(len(shown)) + shift
        entries.append((ax.barh(places, shown[name], height=0.38, color=colour)[0], words))
        ax.hlines(places, shown[f"{name}_lower"], shown[f"{name}_upper"], color=INK, linewidth=1.2)
    ax.set_yticks(range(len(shown)), plot_labels(shown.index, 24))
    ax.set(ylim=(len(shown) - 0.4, -0.6), xlabel="Share of the variance")
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.grid(False, axis="y")
    legend(ax, entries)
    return ax
