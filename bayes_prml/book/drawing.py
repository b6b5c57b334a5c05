"""The look of the figures, and the two kinds that recur: a fitted curve and a decision boundary."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from PIL import Image

from bayes_prml.book.samples import GRID, sine
from bayes_prml.core.arrays import Floats
from bayes_prml.report import canvas

INK, PALETTE = canvas.INK, canvas.PALETTE
BLUE, ORANGE, GREEN = PALETTE[:3]
_STYLE = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
}


def style() -> AbstractContextManager[None]:
    """Set aside the user's Matplotlib settings, so that the figures are the same everywhere."""
    return matplotlib.style.context(["default", _STYLE])


def panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    """Return a figure that fits a repository's web view, and its axes."""
    figure = Figure(figsize=(5.6 if columns == 1 else 8.8, 0.4 + 2.7 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def png(figure: Figure) -> bytes:
    """Render with a palette, which takes a third of the space of full colour."""
    full, small = BytesIO(), BytesIO()
    figure.savefig(full, format="png", dpi=100)
    image = Image.open(full).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        small, "png", optimize=True
    )
    return small.getvalue()


def curve(ax: Axes, X: Floats, t: Floats, model: Any, title: str, *, band: bool = False) -> None:
    """Draw the sine, its noisy sample and a fit, with one predictive deviation either side if `band`."""
    ax.plot(GRID, sine(GRID), color=GREEN, label="sin 2πx")
    ax.plot(X, t, "o", color=BLUE, markersize=4 if len(t) < 40 else 2.5)
    ax.plot(GRID, model.predict(GRID), color=ORANGE, label="fit")
    if band:
        mean, std = model.predict(GRID, return_std=True)
        ax.fill_between(
            GRID[:, 0], mean - std, mean + std, color=ORANGE, alpha=0.2, lw=0, label="±1 deviation"
        )
    ax.set(title=title, xlabel="x", ylabel="t", ylim=(-1.7, 1.7))


def classes(ax: Axes, X: Floats, labels: Any) -> None:
    """Draw rows of two inputs, by class."""
    for label, colour, marker in zip(np.unique(labels), PALETTE, "os^", strict=False):
        ax.plot(*X[labels == label].T, marker, color=colour, markersize=3, markeredgewidth=0)


def rings(ax: Axes, x: Any, y: Any) -> None:
    """Ring the rows that a model keeps."""
    ax.plot(x, y, "o", markerfacecolor="none", color=INK, markersize=8, markeredgewidth=0.7)


def over_plane(X: Floats, function: Callable[[Floats], Any]) -> tuple[Floats, Floats, Any]:
    """Evaluate a function on a grid that covers the rows."""
    pad = 0.08 * np.ptp(X, axis=0)
    first, second = np.meshgrid(*np.linspace(X.min(axis=0) - pad, X.max(axis=0) + pad, 140).T)
    values = function(np.column_stack([first.ravel(), second.ravel()]))
    return first, second, values.reshape(first.shape + values.shape[1:])


def boundary(ax: Axes, X: Floats, t: Any, model: Any, title: str) -> None:
    """Draw a two-class boundary, dashed lines where the decision function is ±1, and the model's vectors."""
    levels, dashes = [-1, 0, 1], ["dashed", "solid", "dashed"]
    plane = over_plane(X, model.decision_function)
    ax.contour(*plane, levels=levels, colors=INK, linestyles=dashes, linewidths=[0.6, 1.4, 0.6])
    classes(ax, X, t)
    rings(ax, *X[model.support_ if hasattr(model, "support_") else model.relevance_].T)
    ax.set(title=title, xlabel="$x_1$", ylabel="$x_2$")


def shade_classes(ax: Axes, X: Floats, model: Any) -> None:
    """Mix the classes' colours by their probabilities, in steps of a fifth, and draw the boundaries."""
    first, second, proba = over_plane(X, model.predict_proba)
    for k, colour in enumerate(PALETTE[: proba.shape[-1]]):
        shades = [(colour, opacity) for opacity in (0.0, 0.07, 0.14, 0.21, 0.28)]
        ax.contourf(first, second, proba[..., k], levels=np.linspace(0, 1, 6), colors=to_rgba_array(shades))
        lead = proba[..., k] - np.delete(proba, k, axis=-1).max(axis=-1)
        ax.contour(first, second, lead, levels=[0], colors=INK, linewidths=0.8)
    ax.set(xlabel="$x_1$", ylabel="$x_2$")
