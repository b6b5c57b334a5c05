"""What every plot shares: colours, axes, dots, legends, and the checks on its arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.report.text import plot_label

# Okabe and Ito's colours, which stay apart for readers with colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B6B6B", "#B5A800")
BLUE, ORANGE = PALETTE[:2]
INK = "#1F2933"
GREY = "#6B7785"

# Past this many dots, a bitmap is smaller than their outlines and quicker to show.
_MOST_OUTLINES = 400
# About as many letters fit across a small plot.
_LEGEND_LETTERS = 50


def axes_or_new(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new pyplot figure. Only the latter imports pyplot."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def dots(
    ax: Axes, x: ArrayLike, y: ArrayLike, *, colour: str = BLUE, marker: str = "o", among: int = 0
) -> Line2D:
    """Draw every row, smaller and fainter the more there are, here or `among` all groups."""
    crowd = max(among, np.size(x), 1)
    (line,) = ax.plot(
        x,
        y,
        linestyle="none",
        marker=marker,
        color=colour,
        markersize=float(np.clip(16 / crowd**0.25, 1.5, 5)),
        markeredgewidth=0,
        alpha=float(np.clip(3 / crowd**0.25, 0.25, 0.8)),
        rasterized=crowd > _MOST_OUTLINES,
        zorder=2,
    )
    return line


def rings(ax: Axes, x: Floats, y: Floats) -> Line2D:
    """Ring the rows that are vectors, lightly where an SVM keeps so many that rings would hide the rest."""
    crowd = max(len(x), 1)
    (line,) = ax.plot(
        x,
        y,
        linestyle="none",
        marker="o",
        markerfacecolor="none",
        markeredgecolor=INK,
        markersize=float(np.clip(22 / crowd**0.25, 2.5, 10)),
        markeredgewidth=float(np.clip(7 / crowd**0.5, 0.15, 1.3)),
        rasterized=crowd > _MOST_OUTLINES,
        zorder=4,
    )
    return line


def guide(ax: Axes, start: tuple[float, float], slope: float) -> None:
    """Draw the dashed line on which a perfect model would lie."""
    ax.axline(start, slope=slope, color=GREY, linestyle="--", linewidth=1, zorder=3)


def few_ticks(axis: Axis) -> None:
    """Leave room for six-figure numbers, which overlap at Matplotlib's usual spacing."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put a legend above the axes, where it hides no data. The texts must be escaped already."""
    widths = [len(text) + 4 for _, text in entries]
    columns = len(entries) if sum(widths) <= _LEGEND_LETTERS else max(1, _LEGEND_LETTERS // max(widths))
    box = ax.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1.04),  # Clear of an exponent at the top of the vertical axis.
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.1,
        columnspacing=1.1,
        handlelength=1.4,
        handletextpad=0.4,
    )
    # The texts go in afterwards, since Matplotlib drops an entry that starts with an underscore.
    for slot, (_, text) in zip(box.get_texts(), entries, strict=True):
        slot.set_text(text)
    for handle in box.legend_handles:
        if isinstance(handle, Line2D) and handle.get_linestyle() == "None":
            handle.set(alpha=1, markersize=6, markeredgewidth=float(handle.get_markeredgewidth() > 0))


def name_curve(ax: Axes, line: Line2D, label: str | None) -> None:
    """Add a curve to the legend of those drawn on these axes before it."""
    if label is None:
        return
    line.set_label(plot_label(label))
    line.set_gid(f"named-curve-{len(ax.lines)}")
    named = [curve for curve in ax.lines if (curve.get_gid() or "").startswith("named-curve")]
    legend(ax, [(curve, str(curve.get_label())) for curve in named])


def name_of(values: object, default: str) -> str:
    """The name of a pandas Series, where it has one."""
    name = getattr(values, "name", None)
    return default if name is None else str(name)


def finite_columns(*arrays: Any) -> list[Floats]:
    """Check that the arguments are finite, one-dimensional and equally long."""
    check_consistent_length(*arrays)
    return [column_or_1d(check_array(array, ensure_2d=False, dtype=float)) for array in arrays]


def class_numbers(labels: ArrayLike, classes: ArrayLike) -> Ints:
    """The position of each label in `classes`."""
    flat = column_or_1d(labels)
    numbers: Ints = pd.Index(np.asarray(classes, dtype=object)).get_indexer(flat.astype(object))
    if (numbers < 0).any():
        raise ValueError(f"The label {flat.tolist()[np.argmin(numbers)]!r} is not among the classes.")
    return numbers
