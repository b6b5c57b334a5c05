"""Decides whether the rows have so little noise that a close fit, as of a simulator, should replace the usual one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayes_prml.cautions import quietly
from bayes_prml.core.arrays import Floats
from bayes_prml.core.progress import announce
from bayes_prml.core.tied.close import MOST_CENTRES
from bayes_prml.core.transforms import TRANSFORMS
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.validation import is_lazy

_LITTLE = 0.01  # of the targets' variance
_MOST_INPUTS, _ROWS_FOR_AN_INPUT = 25, 40
# A fit's merit is its log evidence, less this many nats for each factor of e in its left-out error.
_WEIGHT_OF_THE_ERROR = 10.0
# With its freer widths, a close fit gains up to so much by chance where the error is this share of y's deviation.
_BY_CHANCE, _CLEARLY_NOISY = 12.0, 0.25


def with_little_noise(
    model: RVR, choices: pd.DataFrame, X: Any, y: Any, fixed: Any, **per_row: Any
) -> tuple[RVR, pd.DataFrame]:
    """Return the fitted `model` or a close fit, and the `choices` with any that were tried."""
    if is_lazy(X):
        return model, choices
    fixed, values = fixed or {}, np.asarray(y, dtype=float).ravel()
    open_question = "noise" not in fixed and fixed.get("likelihood", "gaussian") == "gaussian"
    if not (open_question and _may_be_exact(model, X, values, per_row)):
        return model, choices
    error = model.record_.diagnostics.left_out_error or _rms(model.predict(X, return_std=True)[1])
    chance = (
        0.0 if _fills_space(np.asarray(X, dtype=float)) else min(error / values.std() / _CLEARLY_NOISY, 1.0)
    )
    best, to_beat = model, _merit(model, error) + _BY_CHANCE * chance - _gain_of_varying(model, X) / 2
    skewed = values.min() > 0 and values.max() > 1.5 * values.min()
    for transform in [fixed["transform"]] if "transform" in fixed else [None, "log"][: 1 + skewed]:
        announce("Trying little noise")
        own = {"likelihood": "gaussian", "noise": "little", "transform": transform}
        with quietly():
            close = clone(model).set_params(**own, nonnegative=bool(values.min() >= 0)).fit(X, y, **per_row)
        merit = _merit(close, error := close.record_.diagnostics.left_out_error)
        little = close.noise_precision_ * np.var(TRANSFORMS[transform].forward(values)) * _LITTLE > 1
        if taken := bool(little and close.converged_ and merit > to_beat):
            # On a few rows a logarithm may win by chance too.
            best, to_beat, choices = close, merit + _BY_CHANCE, choices.assign(chosen=False)
        scores = {"transform": transform or "none", "log_evidence": close.log_evidence_, "rms_error": error}
        choices = pd.concat([choices, pd.DataFrame([own | scores | {"chosen": taken}])], ignore_index=True)
    return best, choices


def _merit(model: RVR, error: float) -> float:
    return float(model.log_evidence_ - _WEIGHT_OF_THE_ERROR * np.log(max(error, 1e-300)))


def _gain_of_varying(model: RVR, X: Any) -> float:
    """Return the nats that the noise gains by varying. It gains them too where it only excuses a steep part missed."""
    factors = model.record_.noise_factors(rows := np.asarray(X, dtype=float), model.record_.design(rows))
    return float(np.sum(np.log(factors.mean() / factors)) / 2)


def _may_be_exact(model: RVR, X: Any, y: Floats, per_row: Mapping[str, Any]) -> bool:
    """Either the fit leaves little over, or the rows are so few that it may have taken their detail for noise."""
    constrained = (
        model.limits or model.monotonic_cst or model.max_functions or model.dates or model.kernel is None
    )
    if constrained or any(values is not None for values in per_row.values()):
        return False
    if (
        len(y) > MOST_CENTRES
        or model.n_features_in_ > _MOST_INPUTS
        or np.isnan(np.asarray(X, dtype=float)).any()
    ):
        return False
    few = len(y) <= _ROWS_FOR_AN_INPUT * min(model.n_features_in_, 10) and len(np.unique(y)) > 0.9 * len(y)
    return bool(np.ptp(y) and (few or _rms(model.predict(X) - y) ** 2 < _LITTLE * np.var(y)))


def _fills_space(X: Floats) -> bool:
    """Say whether each input is spread as evenly as only a design for a simulator is, such as a Latin hypercube."""
    widest = np.diff(np.sort(X, axis=0), axis=0).max(axis=0) * (len(X) - 1)
    apart = len(np.unique(np.argsort(X, axis=0), axis=1).T) > 1
    return bool(apart and X.size >= 20 and np.all(widest < 2.2 * np.ptp(X, axis=0)))


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
