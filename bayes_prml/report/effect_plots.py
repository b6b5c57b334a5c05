"""Plots of how each input moves a model's prediction."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from bayes_prml.arguments import require_level
from bayes_prml.evaluation.effects import Effect, Effects, Interaction
from bayes_prml.report.canvas import GREY, INK, ORANGE, PALETTE, dots, few_ticks, legend, name_of
from bayes_prml.report.scene import coordinates, date_ticks
from bayes_prml.report.text import level_text, plot_label, plot_labels

#: So many inputs are drawn unless others are named.
LEADING = 6
_MOST_TICKS = 200
_Entries = list[tuple[Artist, str]]


def plot_effects(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    inputs: Sequence[Hashable] | None = None,
    level: float = 0.95,
    ax: Axes | Sequence[Axes] | None = None,
) -> NDArray[Any]:
    """Draw how the prediction moves with each input, while the others stay at their medians or commonest categories.

    A number gets a curve with its posterior band, a category a point and a bar for each level, and a date a forecast.
    If neither `inputs` nor `ax` is given, a model with tied precisions also gets its strongest interaction.

    Parameters
    ----------
    model : fitted estimator, or a pipeline that ends in one
        A classifier needs `predict_proba`. A model without a posterior is drawn without a band.
    X : array-like or DataFrame of shape (n, n_inputs)
        Rows like those that the model was fitted on.
    y : array-like of shape (n,), optional
        The targets. They name the axis, and are drawn under the forecast of a model whose only input is a date.
    inputs : sequence of column names or positions, optional
        By default, up to six that move the prediction most.
    level : float, default=0.95
    ax : Axes, or one for each input, optional
        Where to draw; by default a new pyplot figure. An array of the axes used is returned.
    """
    require_level(level)
    check_consistent_length(X, y)
    effects, given = Effects(model, X), None if ax is None else np.ravel(np.asarray(ax, dtype=object))
    names = (
        effects.leading(LEADING if given is None else len(given))
        if inputs is None
        else np.ravel(np.array(inputs, dtype=object))
    )
    if not len(names) or (given is not None and len(given) < len(names)):
        raise ValueError("Name at least one input, and give no fewer axes than inputs.")
    columns = effects.table.columns
    names = [str(name) if str(name) in columns else name for name in names]  # An encoder's names are text.
    names = [columns[name] if name not in columns and name in range(len(columns)) else name for name in names]
    found = [effects.of(name, level) for name in names]
    pair = effects.strongest_interaction(names) if inputs is None and given is None else None
    axes = _new_axes(len(found) + (pair is not None)) if given is None else given[: len(found)]
    target = name_of(y, getattr(model, "target", None) or "Prediction")
    for effect, own in zip(found, axes, strict=False):
        draw_effect(effect, own, target, level, y if len(columns) == 1 else None)
    if pair is not None:
        draw_interaction(pair, axes[-1], target)
    return axes


def _new_axes(count: int) -> NDArray[Any]:
    from matplotlib import pyplot

    across = min(count, 3)
    down = -(-count // across)
    figure = pyplot.figure(figsize=(4.4 * across, 3.4 * down), layout="constrained")
    return np.array([figure.add_subplot(down, across, place + 1) for place in range(count)])


def draw_effect(effect: Effect, ax: Axes, target: str, level: float, y: ArrayLike | None = None) -> None:
    """Draw one effect. `y` holds the targets to be drawn under a forecast."""
    name = _input_label(effect.name)
    # Past the palette's colours, only the classes that this input moves most are drawn.
    curves = np.sort(np.argsort(-np.ptp(effect.mean, axis=0), kind="stable")[: len(PALETTE)])
    colours = [ORANGE] if len(curves) == 1 else list(PALETTE)
    drawn = (_levels if effect.kind == "category" else _curves)(
        effect, ax, dict(zip(curves, colours, strict=False))
    )
    along, across = (ax.yaxis, ax.xaxis) if effect.kind == "category" else (ax.xaxis, ax.yaxis)
    along.set_label_text(name)
    few_ticks(across)
    entries: _Entries = []
    if len(effect.labels) > 1:
        entries += zip(drawn, plot_labels([effect.labels[k] for k in curves], 14), strict=True)
    if effect.labels:
        across.set_major_formatter(PercentFormatter(1))
        target = f"Probability of {effect.labels[0]}" if len(effect.labels) == 1 else "Probability"
    across.set_label_text(plot_label(target, 28))
    if effect.kind == "date":
        entries += _forecast(effect, ax, level, None if effect.labels else y)
    if entries:
        legend(ax, entries)


def draw_interaction(pair: Interaction, ax: Axes, target: str) -> None:
    """Draw the prediction over two inputs as a surface of colour."""
    places = []
    for axis, name, kind, values in zip(
        (ax.xaxis, ax.yaxis), pair.names, pair.kinds, pair.values, strict=True
    ):
        axis.set_label_text(_input_label(name))
        places.append(np.arange(len(values)) if kind == "category" else coordinates(values))
        if kind == "category":
            turned: dict[str, Any] = (
                {"rotation": 40, "ha": "right"} if axis is ax.xaxis and len(values) > 3 else {}
            )
            axis.set_ticks(places[-1], _level_labels(values), size="small", **turned)
        else:
            few_ticks(axis)
    ax.grid(False)
    mesh = ax.pcolormesh(*places, pair.mean, shading="nearest", cmap="viridis", rasterized=True)
    label = plot_label(target if pair.label is None else f"Probability of {pair.label}", 28)
    ax.figure.colorbar(
        mesh, ax=ax, label=label, format=None if pair.label is None else PercentFormatter(1, 0)
    )


def _input_label(name: Hashable) -> str:
    return plot_label(f"x{name}" if isinstance(name, int) else name, 28)


def _level_labels(values: pd.Series) -> list[str]:
    names = [
        "(missing)" if pd.isna(each) else f"{each:.6g}" if isinstance(each, float) else str(each)
        for each in values
    ]
    return plot_labels(names, 20)


def _curves(effect: Effect, ax: Axes, colours: dict[int, str]) -> list[Artist]:
    x, lines = coordinates(effect.values), list[Artist]()
    for k, colour in colours.items():
        lines += ax.plot(x, effect.mean[:, k], color=colour, linewidth=2 if len(x) <= 100 else 1.2, zorder=4)
        if effect.lower is not None and effect.upper is not None:
            ax.fill_between(x, effect.lower[:, k], effect.upper[:, k], color=colour, alpha=0.16, linewidth=0)
    ax.set_xlim(x.min(), x.max())
    if effect.kind == "number":
        seen = np.sort(coordinates(effect.seen.dropna()))
        ticks = np.unique(seen[:: -(-len(seen) // _MOST_TICKS)])
        ax.vlines(ticks, 0, 0.03, transform=ax.get_xaxis_transform(), color=INK, linewidth=0.5, alpha=0.5)
        few_ticks(ax.xaxis)
    return lines


def _levels(effect: Effect, ax: Axes, colours: dict[int, str]) -> list[Artist]:
    places, points = np.arange(len(effect.values)), list[Artist]()
    for position, (k, colour) in enumerate(colours.items()):
        heights = places + 0.6 * ((position + 0.5) / len(colours) - 0.5)
        points += ax.plot(effect.mean[:, k], heights, "o", color=colour, markersize=5, zorder=4)
        if effect.lower is not None and effect.upper is not None:
            ax.hlines(heights, effect.lower[:, k], effect.upper[:, k], color=colour, linewidth=1.5, alpha=0.6)
    ax.set_yticks(places, _level_labels(effect.values), size="small")
    ax.set_ylim(len(places) - 0.4, -0.6)
    return points


def _forecast(effect: Effect, ax: Axes, level: float, y: ArrayLike | None) -> _Entries:
    seen = coordinates(effect.seen)
    entries: _Entries = [] if y is None else [(dots(ax, seen, y), "data")]
    if effect.lower is not None and not effect.labels:
        entries.append((ax.collections[-1], f"{level_text(level)} of new rows"))
    entries.append((ax.axvline(np.nanmax(seen), color=GREY, linestyle="--", linewidth=1), "last date seen"))
    date_ticks(ax.xaxis)
    return entries
