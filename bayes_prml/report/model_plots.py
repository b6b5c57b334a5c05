"""Plots of a fitted model itself, over one or two inputs."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Distribution, Normal
from bayes_prml.report.canvas import (
    INK,
    ORANGE,
    PALETTE,
    axes_or_new,
    class_numbers,
    dots,
    legend,
    name_of,
    rings,
)
from bayes_prml.report.scene import Scene
from bayes_prml.report.text import counted, level_text, plot_label, plot_labels

_Entries = list[tuple[Artist, str]]
_MARKERS = "os^DvP<X>"
# More names than this would cover the regions that they name.
_MOST_NAMED_CLASSES = 20


def plot_fit(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    vectors: ArrayLike | None = None,
    margin: float = 0.05,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw a regressor over its data: its curve and band for one input, its surface for two.

    Parameters
    ----------
    model : fitted regressor
        The band comes from its `predict_distribution`, or else is Gaussian if its `predict` takes `return_std`.
    X : array-like or DataFrame of shape (n, 1) or (n, 2)
        Numbers or dates. Rows with a gap are left out.
    y : array-like of shape (n,)
    vectors : array-like of int, optional
        Row numbers to ring. By default the model's own relevance or support vectors, if `X` is what it was
        fitted on. For a pipeline, pass those of its last step.
    margin : float, default=0.05
        How far to draw beyond the data, as a share of its range.
    level : float, default=0.95
        The share of new rows that the band should hold.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    if is_classifier(model):
        raise ValueError("plot_fit draws regressors. Use plot_boundary for a classifier.")
    scene = Scene.of(model, X, y, vectors)
    grid = scene.grid(margin)
    ax = axes_or_new(ax)
    draw = partial(_curve, level=level) if scene.n_inputs == 1 else _surface
    entries = draw(ax, model, scene, grid, plot_label(name_of(y, "y"), 28))
    _finish(ax, scene, grid, scene.y, entries)
    return ax


def plot_boundary(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    vectors: ArrayLike | None = None,
    margin: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """Draw a classifier over its data: its regions for two inputs, each class's probability for one.

    With two classes and two inputs, dashed lines mark the probabilities 0.1 and 0.9, or an SVM's margin.
    Past 8 classes the names stand in the plot instead of a legend, and past 20 they are left out.

    Parameters
    ----------
    model : fitted classifier
    X : array-like or DataFrame of shape (n, 1) or (n, 2)
        Numbers or dates. Rows with a gap are left out.
    y : array-like of shape (n,)
    vectors : array-like of int, optional
        Row numbers to ring, as for `plot_fit`.
    margin : float, default=0.05
        How far to draw beyond the data, as a share of its range.
    ax : Axes, optional
        Where to draw; by default a new pyplot figure. The axes are returned.
    """
    if not hasattr(model, "classes_"):
        raise ValueError("plot_boundary draws fitted classifiers. Use plot_fit for a regressor.")
    scene = Scene.of(model, X, y, vectors)
    observed = class_numbers(scene.y, model.classes_)
    grid = scene.grid(margin)
    ax = axes_or_new(ax)
    if scene.n_inputs == 1:
        heights = _probabilities(ax, model, scene, grid, observed)
    else:
        heights = _regions(ax, model, scene, grid)
    _finish(ax, scene, grid, heights, _classes(ax, model.classes_, scene, heights, observed))
    return ax


def _curve(ax: Axes, model: Any, scene: Scene, grid: list[Floats], name: str, level: float) -> _Entries:
    inputs = scene.inputs(grid)
    distribution = _distribution(model, inputs)
    mean = model.predict(inputs) if distribution is None else distribution.mean()
    (line,) = ax.plot(grid[0], mean, color=ORANGE, linewidth=2, zorder=5)
    entries: _Entries = [(dots(ax, scene.points[:, 0], scene.y), "data"), (line, "fit")]
    if distribution is not None:
        band = ax.fill_between(grid[0], *distribution.interval(level), color=ORANGE, alpha=0.16, lw=0)
        entries.append((band, f"{level_text(level)} band"))
    # A polynomial can leave the data so fast that the data would shrink to a line.
    (bottom, top), reach = ax.get_ylim(), np.ptp(scene.y)
    if reach > 0:
        ax.set_ylim(max(bottom, scene.y.min() - reach), min(top, scene.y.max() + reach))
    ax.set_ylabel(name)
    return entries


def _distribution(model: Any, inputs: Any) -> Distribution | None:
    if isinstance(model, Pipeline):
        return _distribution(model[-1], model[:-1].transform(inputs) if len(model) > 1 else inputs)
    if hasattr(model, "predict_distribution"):
        found: Distribution = model.predict_distribution(inputs)
        return found
    try:
        return Normal(*model.predict(inputs, return_std=True))
    except TypeError as error:  # A wrapper does not show in its signature what it will accept.
        if "return_std" not in str(error):
            raise
        return None


def _surface(ax: Axes, model: Any, scene: Scene, grid: list[Floats], name: str) -> _Entries:
    mean = np.reshape(model.predict(scene.inputs(grid)), grid[0].shape)
    scale = Normalize(scene.y.min(), scene.y.max())
    surface = ax.pcolormesh(*grid, mean, norm=scale, cmap="viridis", shading="gouraud", rasterized=True)
    size = float(np.clip(400 / len(scene.y) ** 0.5, 2, 28))
    first, second = scene.points.T
    ax.scatter(first, second, s=size, c=scene.y, norm=scale, cmap="viridis", rasterized=True).set(
        edgecolor="white", linewidth=size / 50 if len(scene.y) < 2000 else 0
    )
    ax.figure.colorbar(surface, ax=ax, label=name)
    ax.grid(visible=False)
    return []


def _probabilities(ax: Axes, model: Any, scene: Scene, grid: list[Floats], observed: Ints) -> Floats:
    """Draw each class's curve, and return the heights of the rows: a strip below for each class."""
    inputs, n_classes = scene.inputs(grid), len(model.classes_)
    if hasattr(model, "predict_proba"):
        curves, name = model.predict_proba(inputs), "Probability"
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        curves, name = _chosen(model, inputs), "Chosen (1) or not (0)"
    for k, curve in enumerate(curves.T):
        ax.plot(grid[0], curve, color=PALETTE[k % len(PALETTE)], linewidth=2)
    ax.set_yticks(np.linspace(0, 1, 5))
    ax.set_ylabel(name)
    return -0.03 - (observed + 1) * min(0.09, 0.6 / n_classes)


def _regions(ax: Axes, model: Any, scene: Scene, grid: list[Floats]) -> Floats:
    """Shade where each class leads, and return the heights of the rows."""
    scores, dashed = _scores(model, scene.inputs(grid))
    winner = scores.argmax(axis=1)
    second, first = np.sort(scores, axis=1)[:, -2:].T
    for k in np.unique(winner):
        # A class's lead crosses zero smoothly at its border, where its number would jump in grid steps.
        lead = (scores[:, k] - np.where(winner == k, second, first)).reshape(grid[0].shape)
        ax.contourf(*grid, lead, levels=[0, np.inf], colors=[PALETTE[k % len(PALETTE)]], alpha=0.13)
        _contour(ax, grid, lead, [0], linewidths=1.1)
    if scores.shape[1] == 2:
        _contour(ax, grid, scores[:, 1].reshape(grid[0].shape), dashed, linewidths=0.7, linestyles="dashed")
    ax.grid(visible=False)
    return scene.points[:, 1]


def _contour(ax: Axes, grid: list[Floats], values: Floats, levels: list[float], **style: Any) -> None:
    if crossed := [level for level in levels if values.min() < level < values.max()]:
        ax.contour(*grid, values, levels=crossed, colors=INK, zorder=3, **style)


def _scores(model: Any, inputs: Any) -> tuple[Floats, list[float]]:
    """A score per class whose largest wins, and the levels of the second class's score that are dashed."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(inputs), [0.1, 0.9]
    if len(model.classes_) == 2 and hasattr(model, "decision_function"):
        return np.outer(model.decision_function(inputs), [-1.0, 1.0]), [-1, 1]
    return _chosen(model, inputs), []


def _chosen(model: Any, inputs: Any) -> Floats:
    return np.eye(len(model.classes_))[class_numbers(model.predict(inputs), model.classes_)]


def _classes(ax: Axes, classes: NDArray[Any], scene: Scene, heights: Floats, observed: Ints) -> _Entries:
    entries: _Entries = []
    names = plot_labels(classes, 14)
    for k in np.unique(observed):
        x, y = scene.points[observed == k, 0], heights[observed == k]
        colour, marker = PALETTE[k % len(PALETTE)], _MARKERS[k % len(_MARKERS)]
        line = dots(ax, x, y, colour=colour, marker=marker, among=len(observed))
        if len(classes) <= len(PALETTE):
            entries.append((line, names[k]))
        elif len(classes) <= _MOST_NAMED_CLASSES:
            box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
            centre = float(np.median(x)), float(np.median(y))
            ax.text(
                *centre, names[k], size="x-small", ha="center", va="center", bbox=box, zorder=6, clip_on=True
            )
    return entries


def _finish(ax: Axes, scene: Scene, grid: list[Floats], heights: Floats, entries: _Entries) -> None:
    """Ring the vectors, and add the legend and the inputs' names."""
    if scene.is_vector.any():
        x, y = scene.points[:, 0], heights if scene.n_inputs == 1 else scene.points[:, 1]
        ringed = rings(ax, x[scene.is_vector], y[scene.is_vector])
        entries = [*entries, (ringed, counted(int(scene.is_vector.sum()), "vector"))]
    if entries:
        legend(ax, entries)
    scene.frame(ax, grid)
