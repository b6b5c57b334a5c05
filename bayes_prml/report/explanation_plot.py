"""The reasons for one row's prediction, as a waterfall."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.utils import _safe_indexing

from bayes_prml.arguments import require_number
from bayes_prml.estimators.rvm.summary import output_in_words
from bayes_prml.report.canvas import GREY, INK, ORANGE, PALETTE, axes_or_new, few_ticks
from bayes_prml.report.text import number, plot_label, sentence
from bayes_prml.tables.files.frames import in_pandas
from bayes_prml.tables.parsing.names import tidy

_CLEAR = {"facecolor": "white", "edgecolor": "none", "pad": 1}


def plot_explanation(
    model: Any, X: Any, row: int = 0, *, label: Any = None, at_most: int = 8, ax: Axes | None = None
) -> Axes:
    """Draw how the inputs take one row's output from the model's base to its prediction, the strongest first.

    Parameters
    ----------
    model : fitted automatic model, or an RVM with tied precisions
    X : array-like or DataFrame of shape (n, n_inputs)
    row : int, default=0
        The position of the row in X.
    label : optional
        The class, as for `explain`.
    at_most : int, default=8
        The number of inputs that get a bar of their own.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure.
    """
    require_number("at_most", at_most, at_least=1, whole=True)
    if row not in range(-len(X := in_pandas(X)), len(X)):
        raise ValueError(f"row must be a position among the {len(X):,} rows of X, not {row!r}.")
    one = _safe_indexing(X, [row])
    base, *parts, rest = (explained := model.explain(one, label=label)).iloc[0]
    order = [k for k in np.argsort(-np.abs(parts), kind="stable") if parts[k]]
    cells = pd.DataFrame(one).astype(object).iloc[0].tolist()
    bars = [
        (f"{plot_label(explained.columns[1 + k], 20)} = {_shown(cells[k])}", parts[k])
        for k in order[:at_most]
    ]
    bars += (
        [(f"{len(others):,} other inputs", sum(parts[k] for k in others))]
        if (others := order[at_most:])
        else []
    )
    bars += [("interactions", rest)] * bool(rest)
    sizes = np.array([size for _, size in bars])
    ends, ax = base + np.cumsum(np.r_[0.0, sizes]), axes_or_new(ax)
    drawn = ax.barh(
        range(len(bars)), sizes, left=ends[:-1], color=[ORANGE if size > 0 else PALETTE[0] for size in sizes]
    )
    ax.bar_label(
        drawn, ["+" * bool(size > 0) + number(size) for size in sizes], padding=3, size="small", bbox=_CLEAR
    )
    for end, name, colour, place in (
        (base, "base", GREY, -0.75),
        (ends[-1], "this row", INK, len(bars) - 0.1),
    ):
        ax.axvline(end, color=colour, linewidth=1, linestyle=":", zorder=0)
        ax.annotate(
            f"{name}: {number(end)}", (end, place), ha="center", size="small", backgroundcolor="white"
        )
    reach = 0.25 * (np.ptp(ends) or 1.0)
    ax.set(xlim=(ends.min() - reach, ends.max() + reach), ylim=(len(bars) + 0.3, -1.3))
    ax.set_yticks(range(len(bars)), [name for name, _ in bars])
    ax.grid(False, axis="y")
    ax.set_xlabel(plot_label(sentence(_output(model, one, label)), 64))
    few_ticks(ax.xaxis)
    return ax


def _shown(cell: Any) -> str:
    if pd.isna(cell):
        return "(missing)"
    return f"{cell:.6g}" if isinstance(cell, float) else plot_label(tidy(cell).removesuffix(" 00:00:00"), 16)


def _output(model: Any, one: Any, label: Any) -> str:
    record, classes = getattr(model, "estimator_", model).record_, getattr(model, "classes_", None)
    if classes is not None and (label is not None or len(classes) > 2):
        classes = [None, model.predict(one)[0] if label is None else label]
    return output_in_words(record, getattr(model, "target", None) or "y", classes)
