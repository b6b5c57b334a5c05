"""Plots that judge a classifier's predictions. Give them rows that it was not fitted on."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.estimators.validation import frequencies
from bayes_prml.evaluation.measures import confusion_counts, rejection_curve, reliability_bins, share_interval
from bayes_prml.report.canvas import INK, axes_or_new, class_numbers, few_ticks, guide, name_curve
from bayes_prml.report.text import plot_label, plot_labels

# Past this many classes, counts no longer fit in the cells of the confusion matrix.
_MOST_COUNTED_CLASSES = 10
_MOST_NAMED_CLASSES = 20
# An error rate among fewer rows than this is mostly noise.
_LEAST_KEPT = 30


def plot_reliability(
    y_true: ArrayLike,
    proba: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    label: str | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how often things happen against their stated probability, in bins with 95% intervals.

    With two classes the event is the second class; with more, that the likeliest class is the right one.
    There are ten bins of equal width, or five for fewer than 500 rows.

    Parameters
    ----------
    y_true : array-like of shape (n,)
    proba : array-like of shape (n, K)
    classes : array-like of shape (K,), optional
        The label of each column of `proba`; by default the sorted labels of `y_true`.
    label : str, optional
        The curve's name in a legend, for drawing several models on the same axes.
    sample_weight : array-like of shape (n,), optional
        How many observations each row stands for.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    observed, p, names = _checked(y_true, proba, classes)
    weights = frequencies(sample_weight, len(observed))
    if len(names) == 2:
        stated, frequency, counts = reliability_bins(p[:, 1], observed == 1, weights)
        xlabel, ylabel = f"Stated probability of “{plot_label(names[1], 18)}”", "How often it was that class"
    else:
        stated, frequency, counts = reliability_bins(p.max(axis=1), p.argmax(axis=1) == observed, weights)
        xlabel, ylabel = "Stated probability of the likeliest class", "How often it was right"
    ax = axes_or_new(ax)
    if not ax.lines:
        guide(ax, (0, 0), 1)
    (line,) = ax.plot(stated, frequency, marker="o", markersize=5, linewidth=1.5)
    ax.vlines(stated, *share_interval(frequency, counts), color=line.get_color(), alpha=0.4, linewidth=1.5)
    name_curve(ax, line, label)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_rejection(
    y_true: ArrayLike,
    proba: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    label: str | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the error rate as more and more of the least certain rows are rejected (§1.5.3).

    The curve ends where 30 rows, or in a small sample half of them, are left.

    Parameters
    ----------
    y_true : array-like of shape (n,)
    proba : array-like of shape (n, K)
    classes : array-like of shape (K,), optional
        The label of each column of `proba`; by default the sorted labels of `y_true`.
    label : str, optional
        The curve's name in a legend, for drawing several models on the same axes.
    sample_weight : array-like of shape (n,), optional
        How many observations each row stands for.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    observed, p, _ = _checked(y_true, proba, classes)
    rejected, error = rejection_curve(
        p.max(axis=1), p.argmax(axis=1) != observed, frequencies(sample_weight, len(observed))
    )
    shown = np.round((1 - rejected) * len(observed)) >= min(_LEAST_KEPT, len(observed) // 2)
    ax = axes_or_new(ax)
    # The dot marks no rejection, and is all there is to see where every row is equally certain.
    (line,) = ax.plot(rejected[shown], error[shown], linewidth=2, marker="o", markevery=[0], clip_on=False)
    name_curve(ax, line, label)
    highest = max(0.01, *(np.asarray(curve.get_ydata()).max() for curve in ax.lines))
    ax.set(xlim=(0, 1), ylim=(0, 1.08 * highest), xlabel="Rows rejected", ylabel="Error rate on the rest")
    few_ticks(ax.yaxis)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_confusion(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the confusion matrix, each cell shaded by its share of the observed class.

    Up to 10 classes the cells show their counts; past 20, only some classes are named.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
    classes : array-like of shape (K,), optional
        The labels in the order wanted; by default all that occur, sorted.
    sample_weight : array-like of shape (n,), optional
        How many observations each row stands for.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    check_consistent_length(y_true, y_pred)
    names = np.union1d(y_true, y_pred) if classes is None else column_or_1d(classes)
    observed, predicted = class_numbers(y_true, names), class_numbers(y_pred, names)
    counts = confusion_counts(observed, predicted, len(names), frequencies(sample_weight, len(observed)))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = axes_or_new(ax)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if len(names) <= _MOST_COUNTED_CLASSES:
        _write_counts(ax, counts, shares)
    else:
        ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1))
    _name_classes(ax, names)
    ax.set(xlabel="Predicted class", ylabel="Observed class")
    ax.grid(visible=False)
    return ax


def _write_counts(ax: Axes, counts: Ints, shares: Floats) -> None:
    size = min(12, 230 / (len(counts) * (len(str(counts.max())) + 0.5)))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else INK
        ax.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=size)


def _name_classes(ax: Axes, names: NDArray[Any]) -> None:
    ticks = range(0, len(names), math.ceil(len(names) / _MOST_NAMED_CLASSES))
    labels = plot_labels(names[ticks], 16)
    size = "small" if len(names) <= _MOST_COUNTED_CLASSES else "x-small"
    crowded = len(labels) * max(map(len, labels)) > 26
    ax.set_yticks(ticks, labels, size=size)
    ax.set_xticks(ticks, labels, size=size, rotation=90 if crowded else 0)


def _checked(
    y_true: ArrayLike, proba: ArrayLike, classes: ArrayLike | None
) -> tuple[Ints, Floats, NDArray[Any]]:
    check_consistent_length(y_true, proba)
    p = check_array(proba, dtype=float, input_name="proba")
    names = np.unique(y_true) if classes is None else column_or_1d(classes)
    if p.shape[1] != len(names):
        raise ValueError(
            f"proba has {p.shape[1]} columns for {len(names)} classes. Pass classes=model.classes_."
        )
    if (p < 0).any() or not np.allclose(p.sum(axis=1), 1, atol=1e-3):
        raise ValueError("Each row of proba must hold probabilities that sum to one.")
    return class_numbers(y_true, names), p, names
