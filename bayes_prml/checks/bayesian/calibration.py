"""Holds the factor on a sparse model's deviations against held-out errors that are made afresh."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats
from sklearn.base import clone

from bayes_prml.cautions import quietly
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.calibration import dealt_cases
from bayes_prml.core.workers import Workers

_ROUGH = {"tol": 0.03, "max_iter": 30}
_PLAIN = {"likelihood": "gaussian", "noise": "constant", "transform": None}
_TOLERANCE = 1e-6


def check_error_scale(comparisons: Comparisons, data: Training) -> None:
    arguments = data.model.get_params()
    asked, name = arguments.get("error_scale", 1.0), "error_scale against the arguments"
    if arguments["variance"] != "auto" or arguments["noise_precision"] or data.tried is not None:
        comparisons.compare(name, data.record.error_scale, asked, 0.0)
        return
    factor = data.record.error_scale / asked
    comparisons.vanishes(name, 1 - factor, ROUNDING)
    learned = isinstance(gamma := arguments.get("gamma"), str) and gamma.startswith("learn")
    if learned or data.table.y_std is not None or any(arguments.get(k, v) != v for k, v in _PLAIN.items()):
        comparisons.note("The factor on the deviations that held-out rows asked for was taken as given.")
        return
    scores, weights = _held_out_scores(data)
    # The factor is the least that suffices, so the errors fill their intervals unless it is 1.
    excess = _reach(np.minimum(scores / factor, 5.0), weights) - 1 if len(scores) else 1 - factor
    comparisons.compare(
        "held-out errors against their intervals", excess * (excess > 0 or factor != 1), 0, _TOLERANCE
    )


def _held_out_scores(data: Training) -> tuple[Floats, Floats]:
    """Return each held-out case's error over its stated deviation, and its frequency. The folds are the fit's own."""
    observed = Observations.of(data.table, precomputed=data.precomputed)
    first, case, fold, shares = dealt_cases(data.record, observed, Workers())
    rival = clone(data.model).set_params(noise_precision=data.record.noise_precision, **_ROUGH)
    if hasattr(rival, "kernel"):
        rival.set_params(variance="book", solver="sequential", error_scale=1.0, nonnegative=False)
    scores, used = np.zeros(len(first)), np.zeros(len(first), dtype=bool)
    for k in range(fold.max() + 1):
        announce(f"Check: held-out errors, fold {k + 1} of {fold.max() + 1}")
        new, weights = fold == k, data.table.weights.copy()
        weights[data.rows] *= 1 - (shares * new)[case]
        with quietly():
            rival.fit(data.all_X, data.table.y, weights)
        mean, std = rival.predict(data.inputs(first[new]), return_std=True)
        scores[new] = np.abs(data.y[first[new]] - mean) / std
        used[new] = _keeps_up(rival, data, data.weights - weights[data.rows])
    return scores[used], np.asarray(np.bincount(case, data.weights)[used], dtype=np.float64)


def _keeps_up(rival: Any, data: Training, held_out: Floats) -> bool:
    """Say whether a fold's penalised evidence is near what the model's own functions attain on the fold's rows."""
    record = replace(data.record, coverage=None, error_scale=1.0, nonnegative=False)
    stated = record.predictive(data.inputs(new := np.flatnonzero(held_out)), Workers())
    densities = stats.norm.logpdf(data.y[new], stated.mean(), stated.std())
    whole, own = (
        each.log_evidence_ - each.sparsity_ * each.record_.weights.size for each in (data.model, rival)
    )
    return bool(whole - held_out[new] @ densities - own <= max(5, (data.weights - held_out).sum() / 5))


def _reach(scores: Floats, weights: Floats) -> float:
    """Blend the scores' own 95% point with Student's, which counts for 50 rows. Return it over the Gaussian one."""
    count, order = len(scores), np.argsort(scores)
    passed = np.cumsum(weights[order]) / weights.sum() >= min(0.95 * (count + 1) / count, 1.0) - 1e-9
    students = stats.t.ppf(0.975, max(count - 1, 1)) * np.sqrt(np.average(scores**2, weights=weights))
    return float(
        np.average([scores[order][passed][0], students], weights=[count, 50]) / stats.norm.ppf(0.975)
    )
