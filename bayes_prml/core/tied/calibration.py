"""Scales the error bars, or the log odds, so that they suit rows that were held out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.families.bernoulli import Bernoulli, moderated_logit
from bayes_prml.core.families.censored import Censored
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.student import Student
from bayes_prml.core.sparse.calibration import factor_on_errors
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.spec import Bands
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.held_out import HeldOut, in_folds, left_out
from bayes_prml.core.tied.noise import VaryingNoise
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.table import FOLDS, Table
from bayes_prml.core.tied.widths import Widths
from bayes_prml.core.workers import Workers

Refit = Callable[[TiedSpec, Data], SparseModel]

_DEVIATION_OF_SHARPNESS = 0.15  # of the logarithm of what the log odds are divided by
_FEWEST_ROWS_TO_REFIT = 15


def error_scale(
    spec: TiedSpec,
    table: Table,
    sample: Observations,
    climb: Climb,
    widths: Widths | None,
    noise: VaryingNoise | None,
    refit: Refit,
) -> float:
    """Return the factor on an amount's deviations, or what log odds are divided by. Other families have none."""
    problem = climb.problems[0]
    if not (spec.calibrated and isinstance(problem, Bernoulli | Student | Censored)):
        return 1.0
    by_subject = sample.given.groups is not None or table.too_many_subjects
    if isinstance(problem, Student) and table.is_wide and len(table.Z) >= _FEWEST_ROWS_TO_REFIT:
        folds = table.folds(replace(spec, folds=FOLDS) if spec.folds is None else spec, by_subject=by_subject)
        if folds := [fold for fold in folds if len(fold[0]) > 1]:
            return factor_on_errors(
                *_errors_of_refits(spec, table, sample, folds, refit), problem.own.freedom
            )
    folds = table.folds(spec, by_subject=by_subject)
    held_out = in_folds(climb, folds) if folds else left_out(climb, widths)
    if isinstance(problem, Censored):
        return _of_censored(problem, held_out)
    if not isinstance(problem, Student):
        return _of_log_odds(held_out, sample.class_counts()[:, held_out.rows])
    place = np.full(len(table.Z), -1)
    place[held_out.rows] = np.arange(len(held_out.rows))
    seen = np.flatnonzero(place[sample.row] >= 0)
    rows, own = sample.row[seen], problem.own
    variances = held_out.variances[0, place[rows]] + own.variances[seen] * (
        1.0 if noise is None else noise.ratios[rows]
    )
    y = own.observed.y
    errors = (y[seen] - held_out.without(place[rows], y[seen] - sample.means(y)[rows])) / np.sqrt(variances)
    return factor_on_errors(errors, sample.weights[seen], own.freedom)


def _of_censored(problem: Censored, held_out: HeldOut) -> float:
    """A censored row has no error to measure, so the factor is the one that makes the held-out rows most likely."""
    observed = problem.observed
    rows = observed[np.flatnonzero(np.isin(observed.row, held_out.rows))]
    means, variances = (each[0, np.unique(held_out.rows, return_index=True)[1]] for each in held_out[1:3])
    spreads = problem.scale**2 * variances[rows.row] + (0.0 if rows.known is None else rows.known)

    def loss(log_factor: float) -> float:
        widened = replace(rows, known=np.exp(2 * log_factor) * spreads)
        other = Censored(
            problem.dictionary, widened, problem.offset, problem.scale, problem.level + 2 * log_factor
        )
        return -other.log_density(means[None])[0]

    return float(
        np.exp(minimize_scalar(loss, bounds=(0.0, 1.5), method="bounded", options={"xatol": 1e-9}).x)
    )


def _errors_of_refits(
    spec: TiedSpec, table: Table, sample: Observations, folds: list[tuple[Ints, Ints]], refit: Refit
) -> tuple[Floats, Floats]:
    """Do the whole fit again on each fold. Return the errors over their stated scales, and their weights."""
    plain = replace(
        spec, folds=None, calibrated=False, bands=Bands(), max_functions=None, tol=max(spec.tol, 0.1)
    )
    data, errors, weights = replace(table.observed[table.sampled].as_data(), X=table.X[sample.row]), [], []
    for train, test in folds:
        model, new = refit(plain, data[np.isin(sample.row, train)]), np.isin(sample.row, test)
        y_std = None if sample.known is None else np.sqrt(sample.known[new])
        stated = replace(model, transform=None).predictive(data.X[new], Workers(), y_std=y_std)
        errors.append((sample.y[new] - stated.loc) / stated.scale)
        weights.append(sample.weights[new])
    return np.concatenate(errors), np.concatenate(weights)


def _of_log_odds(held_out: HeldOut, counts: Floats) -> float:
    """The mode of a logistic posterior lies nearer to 0 than its mean, so moderated outputs are often too timid."""
    successes = counts[-len(held_out.means) :]
    failures = counts.sum(axis=0) - successes
    shares, chances = successes / counts.sum(axis=0), expit(held_out.means)
    reach = held_out.pulls / np.maximum(chances * (1 - chances), 1e-12)
    of_successes, of_failures = (
        moderated_logit(held_out.means - reach * (target - shares), held_out.variances) for target in (1, 0)
    )
    return divisor_of_log_odds(of_successes, of_failures, successes, failures)


def divisor_of_log_odds(
    of_successes: Floats, of_failures: Floats, successes: Floats, failures: Floats
) -> float:
    """Return the one that makes so many successes and failures most likely, given the log odds stated for each."""

    def loss(log_scale: float) -> float:
        scale = np.exp(log_scale)
        misfit = np.vdot(successes, np.logaddexp(0, -of_successes / scale)) + np.vdot(
            failures, np.logaddexp(0, of_failures / scale)
        )
        return float(misfit + (log_scale / _DEVIATION_OF_SHARPNESS) ** 2 / 2)

    return float(
        np.exp(minimize_scalar(loss, bounds=(-0.5, 1.5), method="bounded", options={"xatol": 1e-9}).x)
    )


def scatter_of_subjects(spec: TiedSpec, table: Table, climb: Climb, error_scale: float) -> float:
    """Return the variance that a new subject needs, to account for the errors of subjects that were held out."""
    problem, kinds = climb.problems[0], [block.kind for block in climb.blocks]
    if "subjects" not in kinds or not isinstance(problem, Student):
        return 0.0
    if not (folds := table.folds(replace(spec, folds=None), by_subject=True)):
        return 0.0
    held_out = in_folds(climb, folds)
    errors = climb.outputs[0][0, held_out.rows] - held_out.means[0]
    unexplained = np.mean((errors / error_scale) ** 2 - held_out.variances[0])
    return float(np.exp(climb.variances.logs[kinds.index("subjects")]) + unexplained) * problem.scale**2
