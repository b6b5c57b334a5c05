"""The pictures on each page, with captions that say what to look for."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayes_prml.evaluation.effects import MOST_LEVELS, Effect, Effects
from bayes_prml.evaluation.held_out import HeldOutClasses, HeldOutValues
from bayes_prml.evaluation.importance import Importance
from bayes_prml.report.class_plots import plot_confusion, plot_rejection, plot_reliability
from bayes_prml.report.content import ComparisonContent, FitContent
from bayes_prml.report.effect_plots import LEADING, draw_effect, draw_interaction
from bayes_prml.report.images import Picture, picture
from bayes_prml.report.model_plots import plot_boundary, plot_fit
from bayes_prml.report.regression_plots import draw_coverage, plot_predictions, plot_residuals
from bayes_prml.report.scene import drawable
from bayes_prml.report.summary_plots import MOST_BARS, plot_evidence, plot_importance, plot_scores
from bayes_prml.report.text import counted, level_text, listed, plot_label, quoted, sentence, shorten

_COVERAGE = (
    "Do the intervals hold as many rows as they promise? Below the dashed line they are too narrow, above it "
    "too wide. Chance alone moves the curve within the grey band."
)
_RELIABILITY = (
    "Of the rows given a probability of 80%, about 80% should come true, so the points should lie on the "
    "dashed line. The upright bars show how far chance can move them."
)
_REJECTION = "How the error rate changes if the least certain rows are passed to a person instead."
_CLASS_CURVES = [
    ("Reliability", _RELIABILITY, plot_reliability),
    ("Error against rejection", _REJECTION, plot_rejection),
]


def model_pictures(content: FitContent) -> list[Picture]:
    """The fit itself where it can be drawn, the inputs that matter, and a polynomial's evidence."""
    pictures = (
        [_fit(content)] if drawable(content.X) and not (_is_rate(content) or _is_series(content)) else []
    )
    if content.importance is not None and len(content.importance.names) > 1:
        pictures.append(_importance(content.importance))
    evidence = content.evidence_by_degree
    if np.isfinite(list(evidence.values())).sum() > 1:
        caption = (
            "The evidence rewards fit and charges for complexity, using the training rows alone. "
            "A lead of 3 makes a degree about 20 times as probable as another."
        )
        pictures.append(picture("Evidence by degree", caption, lambda ax: plot_evidence(evidence, ax=ax)))
    return pictures


def _is_series(content: FitContent) -> bool:
    """The effect of a lone date shows the fit of an amount, and its forecast too."""
    return isinstance(content.held_out, HeldOutValues) and [each.kind for each in content.X.dtypes] == ["M"]


def _is_rate(content: FitContent) -> bool:
    """The curves are then for one unit of exposure, and the targets do not belong beside them."""
    return getattr(content.model, "exposure_column_", None) is not None


def effect_pictures(content: FitContent) -> list[Picture]:
    """How each leading input moves the prediction. The fit itself shows that for a lone number."""
    if not isinstance(content.X, pd.DataFrame):
        return []
    effects, names, importance = Effects(content.model, content.X), list(content.X), content.importance
    if importance is not None and len(names) > 1:
        names = _leaders(importance, 0.02)[:LEADING]
    level = content.held_out.level if isinstance(content.held_out, HeldOutValues) else 0.95
    alone, pictures = content.X.shape[1] == 1 and not _is_rate(content), []
    target = content.run.target + " per exposure" * _is_rate(content)
    for effect in (effects.of(name, level) for name in names):
        if not (alone and effect.kind == "number"):
            draw = partial(draw_effect, effect, target=target, level=level, y=content.y if alone else None)
            height = max(2.0, 1.0 + 0.25 * len(effect.values)) if effect.kind == "category" else 3.0
            pictures.append(
                picture(shorten(str(effect.name)), _effect_caption(effect, level), draw, height=height)
            )
    if (pair := effects.strongest_interaction(names)) is not None:
        caption = (
            "Of these inputs, these two depend most on each other: the effect of one changes with the other."
        )
        pictures.append(
            picture(
                "The strongest interaction",
                caption,
                partial(draw_interaction, pair, target=target),
            )
        )
    return pictures


def _effect_caption(effect: Effect, level: float) -> str:
    if effect.kind == "date":
        return "Past the dashed line this is a forecast. It assumes that the pattern so far goes on."
    if effect.kind == "category":
        count: int = effect.seen.nunique(dropna=False)
        caption = f"These are the {MOST_LEVELS} commonest of {count:,} levels. " * (count > MOST_LEVELS)
        return caption + f"Each bar is a {level_text(level)} posterior interval." * (effect.lower is not None)
    band = f"The band is a {level_text(level)} posterior interval. " * (effect.lower is not None)
    return f"{band}The ticks show where the rows lie."


def _leaders(importance: Importance, share: float) -> list[str]:
    """The inputs that clearly matter, and at least this `share` as much as the first, from the first down."""
    increase = importance.increase
    clear = (increase > 2 * importance.std) & (increase > share * increase.max())
    return [importance.names[k] for k in np.argsort(-increase) if clear[k]]


def held_out_pictures(content: FitContent) -> list[Picture]:
    """How the predictions fare on rows that the model had not seen."""
    if isinstance(content.held_out, HeldOutValues):
        return _values(content.held_out, content.run.target)
    return _classes(content.held_out)


def comparison_pictures(content: ComparisonContent) -> list[Picture]:
    """The models' errors side by side, and their curves on shared axes."""
    results = {sentence(contender.name): contender.held_out for contender in content.ranked}
    leading = {name: held_out.leading for name, held_out in results.items()}
    title = f"Held-out {content.ranked[0].held_out.leading.name}"
    caption = "Lower is better. The dashed line is the baseline; each black line is a 95% interval."
    pictures = [picture(title, caption, lambda ax: plot_scores(leading, ax))]
    intervals, odds = {}, {}
    for name, held_out in results.items():
        if isinstance(held_out, HeldOutValues) and held_out.distribution is not None:
            intervals[name] = partial(draw_coverage, held_out)
        elif isinstance(held_out, HeldOutClasses) and held_out.proba is not None:
            odds[name] = held_out
    if intervals:
        pictures.append(_overlay("Interval coverage", _COVERAGE, intervals))
    if odds:
        for title, caption, plot in _CLASS_CURVES:
            pictures.append(
                _overlay(title, caption, {name: _on(plot, one, one.proba) for name, one in odds.items()})
            )
    return pictures


def _overlay(title: str, caption: str, curves: Mapping[str, Callable[..., Axes]]) -> Picture:
    def draw(ax: Axes) -> None:
        for name, plot in curves.items():
            plot(label=name, ax=ax)

    return picture(title, caption, draw, height=4.1)


def _fit(content: FitContent) -> Picture:
    model, X = content.model, content.X
    y = pd.Series(content.y, name=content.run.target)
    vectors = np.empty(0, dtype=np.intp) if content.vectors is None else content.vectors
    plot: Callable[..., Axes]
    if isinstance(content.held_out, HeldOutValues):
        plot, title = partial(plot_fit, level=content.held_out.level), "The fit"
        band = f" The band should hold {level_text(content.held_out.level)} of new rows." * (
            content.held_out.distribution is not None
        )
        caption = f"The prediction, over the rows that it was fitted on.{band}"
        if X.shape[1] == 2:
            caption = "The background is the prediction, and each dot has its observed value's colour."
    elif X.shape[1] == 1:
        plot, title = plot_boundary, "The fit"
        caption = "One curve for each class. The strips below show where each class's rows lie."
    else:
        plot, title = plot_boundary, "The decision boundary"
        caption = "Each region has the colour of the class predicted there."
        if len(model.classes_) == 2 and hasattr(model, "predict_proba"):
            caption += " Between the dashed lines the model is less than 90% sure."
    if len(X) < content.run.n_rows:
        caption += f" Only a sample of {counted(len(X), 'row')} is drawn."
    if len(vectors):
        caption += " Rings mark the vectors, the rows that the model keeps."
    if gaps := int(X.isna().any(axis=1).sum()):
        caption += f" Not drawn: {counted(gaps, 'row')} with a gap."
    return picture(title, caption, lambda ax: plot(model, X, y, vectors=vectors, ax=ax), height=4)


def _importance(importance: Importance) -> Picture:
    names, increase = importance.names, importance.increase

    def draw(ax: Axes) -> None:
        plot_importance(names, increase, spread=importance.std, ax=ax)
        ax.set_xlabel(f"Rise in {plot_label(importance.measure)}")

    leaders = listed([quoted(name) for name in _leaders(importance, 0.1)[:3]])
    caption = (
        f"The model leans most on {leaders}. " if leaders else "No single input clearly matters. "
    ) + "Each bar is the harm done by shuffling that input in held-out rows. It shows use, not cause."
    if len(names) > MOST_BARS:
        caption += f" These are the first {MOST_BARS} of {len(names):,} inputs."
    height = max(2.0, 0.9 + 0.27 * min(len(names), MOST_BARS))
    return picture("Which inputs matter", caption, draw, height=height)


def _values(held_out: HeldOutValues, target: str) -> list[Picture]:
    observed, predicted = pd.Series(held_out.observed, name=target), held_out.predicted
    pictures = [
        picture(
            "Predicted against observed",
            "Perfect predictions would lie on the dashed line.",
            lambda ax: plot_predictions(observed, predicted, ax=ax),
        ),
        picture(
            "Residuals",
            "A curve in this cloud means that a pattern was missed. A funnel means that the noise varies, and then "
            "the error bars must vary with it.",
            lambda ax: plot_residuals(observed, predicted, ax=ax),
        ),
    ]
    if held_out.distribution is not None:
        pictures.append(picture("Interval coverage", _COVERAGE, lambda ax: draw_coverage(held_out, ax=ax)))
    return pictures


def _classes(held_out: HeldOutClasses) -> list[Picture]:
    classes = held_out.classes
    confusion = picture(
        "Confusion matrix",
        "Right answers lie on the diagonal. The shade is the cell's share of its observed class.",
        _on(plot_confusion, held_out, classes[held_out.predicted]),
        height=3.6 if sum(len(str(name)) + 4 for name in classes) <= 36 else 4.6,
    )
    curves = [] if held_out.proba is None else _CLASS_CURVES
    return [
        confusion,
        *(picture(title, text, _on(plot, held_out, held_out.proba)) for title, text, plot in curves),
    ]


def _on(plot: Callable[..., Axes], held_out: HeldOutClasses, predictions: Any) -> Callable[..., Axes]:
    """Give a plot of a classifier all its arguments but the axes and the label."""
    classes, weights = held_out.classes, held_out.sample.weights
    return lambda ax, **label: plot(
        classes[held_out.observed], predictions, classes=classes, sample_weight=weights, ax=ax, **label
    )
