"""An RVM's terms, written out a second time. Which terms were on offer is taken from the solver."""

from typing import Any

import numpy as np
from scipy.special import expit

from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.response import Response
from bayes_prml.core.terms.effects import single_input_terms
from bayes_prml.core.terms.factors import LINE, LOG, ONE, STEP, WAVE, Factor, Term
from bayes_prml.estimators.rvm.base import read_dates, read_kinds

_SHAPES = {ONE: np.ones_like, LINE: np.asarray, STEP: lambda u: expit(2 * u), WAVE: np.sin, LOG: np.log}


def _offered(model: Any, X: Floats) -> list[Term]:
    if not (kinds := read_kinds(model.terms)):
        return []
    dates, products = read_dates(model.dates, X.shape[1]), model.record_.diagnostics.products
    singles = single_input_terms(
        np.unique(X, axis=0),
        kinds,
        dates,
        magnified=Response(model.record_.likelihood, model.record_.transform).magnified,
    )
    return singles + ([] if products is None else products.listed())


def _factor(factor: Factor, X: Floats) -> Floats:
    held = np.minimum(np.maximum(X[:, factor.column], factor.low), factor.high)
    return np.asarray(_SHAPES[factor.shape]((held - factor.location) / factor.scale))  # type: ignore[operator]


class Terms:
    """The terms on offer at the training rows, and which of them the model keeps."""

    def __init__(self, data: Training) -> None:
        model, self._X, self._weights = data.model, data.inputs(), data.weights
        self._centred, self._tried = bool(model.fit_intercept), data.tried
        self.offered = _offered(model, self._X) if self._tried is None else self._tried.terms.listed()
        own = model.term_functions_
        self.kept = self._find([] if own is None else own.listed())
        self.means = np.empty(0) if own is None else own.means

    def values(self, numbers: Ints, X: Floats | None = None) -> Floats:
        """Return these terms at X or the training rows, one to a column, less their means if there is a bias."""
        seen = self._uncentred(numbers, self._X)
        values = seen if X is None else self._uncentred(numbers, X)
        if self._tried is not None:  # A staged fit takes off the means of its sample.
            return values - self._tried.terms.means[numbers]
        return values - (self._weights @ seen / self._weights.sum() if self._centred else 0.0)

    def _uncentred(self, numbers: Ints, X: Floats) -> Floats:
        values = np.empty((len(X), len(numbers)))
        for place, (first, second) in enumerate(self.offered[number] for number in numbers):
            values[:, place] = _factor(first, X) * _factor(second, X)
        return values

    def _find(self, kept: list[Term]) -> Ints:
        offered, numbers = np.reshape(self.offered, (-1, 12)), list[int]()
        for term in np.reshape(kept, (-1, 12)):
            near = np.isclose(offered, term, rtol=1e-12, atol=1e-6 * np.repeat(np.abs(term[[3, 9]]), 6))
            whole = [0, 1, 6, 7]  # the columns and the shapes
            matches = np.flatnonzero(near.all(axis=1) & (offered[:, whole] == term[whole]).all(axis=1))
            if not len(unused := np.setdiff1d(matches, numbers)):
                raise OtherData("The model keeps a term that these rows do not give.")
            numbers.append(unused[0])
        return np.array(numbers, dtype=np.intp)
