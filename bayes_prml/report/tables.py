"""The tables on each page, as rows of text."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby

import numpy as np

from bayes_prml._version import __version__
from bayes_prml.checks import CheckResult
from bayes_prml.decision import decide
from bayes_prml.evaluation.coefficients import Coefficients
from bayes_prml.evaluation.coverage import THIRDS, coverage_table
from bayes_prml.evaluation.held_out import HeldOutClasses, HeldOutValues
from bayes_prml.evaluation.measures import confusion_counts
from bayes_prml.report.content import ComparisonContent, FitContent
from bayes_prml.report.scores import baseline_name, figures
from bayes_prml.report.text import duration, level_text, number, percent, sentence

_FITTING = ("numpy", "scipy", "numba", "scikit-learn", "pandas")
_CHECKING = ("pymc", "nutpie", "arviz", "cvxpy", "clarabel")
_SCORES = {"log_evidence": "Log evidence", "crps": "CRPS", "rms_error": "RMS error"}
_SCALES = {"none": "", "sqrt": ", on a square-root scale", "log": ", on a log scale"}


@dataclass(frozen=True)
class TextTable:
    """Column headings, and rows whose first cell names the row."""

    headings: list[str]
    rows: list[list[str]]


def settings_table(content: FitContent) -> dict[str, str]:
    """What was fitted, and what was chosen or learned on the way."""
    chosen = {
        name: value if isinstance(value, str) else number(value) for name, value in content.settings.items()
    }
    size = {"Rows": f"{content.run.n_rows:,}", "Inputs": f"{content.X.shape[1]:,}"}
    return {"Model": sentence(content.name), **size, **chosen, "Time to fit": duration(content.seconds)}


def coefficient_table(found: Coefficients) -> TextTable:
    """A linear model's coefficients and intercepts. Past two classes, each row names its class."""
    several = len(found.intercepts) > 1
    rows = []
    for label, intercept in found.intercepts.items():
        owner = [str(label)] * several
        rows += [
            [
                one.input,
                *owner,
                number(one.value),
                f"{number(one.lower)} to {number(one.upper)}",
                one.per or "–",
            ]
            for one in found.kept
            if one.label == label
        ]
        rows.append(["(intercept)", *owner, number(intercept), "–", "–"])
    return TextTable(
        ["Input", *["Class"] * several, "Coefficient", f"{level_text(found.level)} interval", "Per"], rows
    )


def summary_table(content: FitContent) -> TextTable | None:
    if content.summary is None:
        return None
    headings, *rows = content.summary.cells()
    return TextTable(headings, rows)


def term_table(content: FitContent) -> TextTable | None:
    """The terms, the largest first. Only those of one weight have a coefficient."""
    if content.terms is None or content.terms.empty:
        return None
    figures = ("size", "freedom", "coef", "std")
    rows = [
        [one["term"], one["kind"], *("" if np.isnan(one[name]) else number(one[name]) for name in figures)]
        for one in content.terms.to_dict("records")
    ]
    return TextTable(["Term", "Kind", "Size", "Freedom", "Coefficient", "Deviation"], rows)


def choice_table(content: FitContent) -> TextTable | None:
    """The scales and families that an automatic model compared, if there were several."""
    if content.choices is None or len(content.choices) < 2:
        return None
    rows = [
        [
            "Chosen: " * one["chosen"] + f"{one['likelihood'].replace('_', ' ')}{_SCALES[one['transform']]}",
            *(number(one[name]) for name in _SCORES),
        ]
        for one in content.choices.to_dict("records")
    ]
    return TextTable(["Family and scale", *_SCORES.values()], rows)


def interval_table(held_out: HeldOutValues) -> TextTable | None:
    """The share of rows inside intervals of several levels, in all and by third, and the intervals' size."""
    if (distribution := held_out.distribution) is None:
        return None
    rows = []
    for level, parts in groupby(coverage_table(held_out), lambda one: one.level):
        width = float(np.median(np.ptp(distribution.interval(level), axis=0)))
        rows.append([level_text(level), *(percent(one.share) for one in parts), number(width)])
    thirds = [f"{sentence(name)} third" for name in THIRDS] if len(rows[0]) > 3 else []
    return TextTable(["Stated level", "All rows", *thirds, "Median width"], rows)


def rejection_table(held_out: HeldOutClasses) -> TextTable | None:
    """Some points of the error-reject curve, with the thresholds that give them."""
    if held_out.proba is None:
        return None
    rows = []
    for threshold in (0.6, 0.7, 0.8, 0.9, 0.95, 0.99):
        choice, rejected = decide(held_out.proba, reject_below=threshold)
        wrong, sample = (choice != held_out.observed)[~rejected], held_out.sample
        error = percent(sample[~rejected].mean(wrong)) if wrong.size else "–"
        rows.append([f"{threshold:g}", percent(sample.mean(rejected)), error])
    return TextTable(["Reject below", "Rows rejected", "Error on the rest"], rows)


def class_table(held_out: HeldOutClasses) -> TextTable:
    """For each class, under its full name: how many of its rows are found, and what it is taken for."""
    counts = confusion_counts(
        held_out.observed, held_out.predicted, len(held_out.classes), held_out.sample.weights
    )
    mistakes = counts - np.diag(counts.diagonal())
    rows = []
    for k, name in enumerate(held_out.classes):
        right, observed, predicted, rival = (
            counts[k, k],
            counts[k].sum(),
            counts[:, k].sum(),
            mistakes[k].argmax(),
        )
        rows.append(
            [
                str(name),
                f"{observed:,}",
                percent(right / observed) if observed else "–",
                percent(right / predicted) if predicted else "–",
                f"{held_out.classes[rival]} ({mistakes[k, rival]:,})" if mistakes[k, rival] else "–",
            ]
        )
    return TextTable(
        ["Class", "Rows", "Found (recall)", "Right when named (precision)", "Most often taken for"], rows
    )


def check_table(check: CheckResult) -> TextTable:
    """The check's comparisons, with figures enough to show a difference."""
    rows = [
        [
            row.quantity,
            row.verdict,
            number(row.fitted, 6),
            number(row.reference, 6),
            number(row.tolerance),
        ]
        for row in check.table.itertuples()
    ]
    return TextTable(["Quantity", "Verdict", "Fitted", "Reference", "Tolerance"], rows)


def comparison_table(content: ComparisonContent) -> TextTable:
    """One row for each model, the best first, and one for the baseline."""
    ranked = content.ranked
    rows = [
        [
            sentence(contender.name),
            *(one.value for one in figures(contender.held_out)),
            "–" if contender.functions is None else number(contender.functions),
            duration(contender.seconds),
        ]
        for contender in ranked
    ]
    best = ranked[0].held_out
    rows.append(
        [f"Baseline: {baseline_name(best)}", *(one.baseline or "–" for one in figures(best)), "–", "–"]
    )
    return TextTable(["Model", *(one.name for one in figures(best)), "Functions", "Time per fit"], rows)


def versions(*, checked: bool) -> str:
    """The versions of all that bears on the numbers."""
    libraries = [f"{name} {version(name)}" for name in _FITTING + (_CHECKING if checked else ())]
    return ", ".join([f"bayes-prml {__version__}", f"Python {platform.python_version()}", *libraries])
