"""A sparse Bayesian model of an amount, whatever its candidate functions and its likelihood are."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Distribution
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.estimators.predictive import PredictiveMixin
from bayes_prml.estimators.rvm.sparse_bayes import SparseEstimator
from bayes_prml.estimators.validation import require_number, warn_unless_frequencies
from bayes_prml.resources import working

# With fewer rows than this even a sound model may need half as many parameters.
_FEWEST_ROWS_TO_JUDGE = 20


class SparseRegressor(PredictiveMixin, RegressorMixin, SparseEstimator):
    noise_precision: float | None
    noise_precision_: Any

    _REMEDY_FOR_MEMORISING: ClassVar[str] = "Raise sparsity, or give noise_precision."

    @property
    def _likelihood(self) -> str:
        return "gaussian"

    def _likelihood_fields(self) -> dict[str, Any]:
        return {
            **super()._likelihood_fields(),
            "offset": self.y_offset_,
            "noise_precision": self.noise_precision_,
        }

    def _restore(self, model: SparseModel) -> None:
        super()._restore(model)
        self.y_offset_, self.noise_precision_ = model.offset, model.noise_precision

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.noise_precision is not None:
            require_number("noise_precision", self.noise_precision, above=0)

    def _observe(self, row: Ints, y: Floats, weights: Floats, y_std: Floats | None) -> Observations:
        """Pair the targets of positive weight with their distinct rows."""
        used = weights > 0
        y, weights, known = y[used], weights[used], None if y_std is None else y_std[used] ** 2
        if np.abs(y).max() > 1e100 or 0 < np.ptp(y) < 1e-100:
            raise ValueError("y is too large or too small for its variance to be held. Change its units.")
        copies = self._copies(Observations(row, y, weights))
        if copies == 1:
            warn_unless_frequencies(weights)
        return Observations(row, y, weights / copies, known)

    def _copies(self, observed: Observations) -> float:
        """Return how many repeats of a row are to count as one observation."""
        return 1.0

    def _warn_of_memorising(self, model: SparseModel, observed: Observations) -> None:
        """Warn if the functions take up most of the freedom in the targets, leaving little to measure the noise by.

        They were picked for fitting these very targets, so even that little understates it.
        """
        alpha, variances = model.alpha[model.in_covariance], model.covariance.diagonal()
        determined = np.sum(1 - alpha[variances > 0] * variances[variances > 0])  # Σγ of (7.89)
        learned = self.noise_precision is None and model.noise_precision is not None
        if not learned or 2 * determined <= len(observed.totals):
            return
        count = observed.n_cases()  # Copies tell nothing of noise.
        if count >= _FEWEST_ROWS_TO_JUDGE and 2 * determined > count:
            warn(
                f"The model keeps {model.weights.size:,} functions for {count:,} different rows, so it has memorised "
                "them. Unless the targets are free of noise, it understates the noise, and its error bars are far too "
                "narrow.",
                python=self._REMEDY_FOR_MEMORISING,
                shell="Leave --gamma out, or try --model linear, which finds the columns that matter.",
            )

    def _predict(self, X: ArrayLike, return_std: bool, return_cov: bool) -> Any:
        inputs = self._inputs(X)
        if return_std or return_cov:
            return self._mean_with_spread(inputs, return_std, return_cov)
        with working(self.memory_mb) as workers:
            return self._record().mean(inputs, workers)

    def _distribution(self, inputs: Floats, include_noise: bool, y_std: Floats | None) -> Distribution:
        with working(self.memory_mb) as workers:
            found: Distribution = self._record().predictive(
                inputs, workers, include_noise=include_noise, y_std=y_std
            )
        return found

    def _output_root(self, inputs: Floats) -> Floats:
        with working(self.memory_mb) as workers:
            return self._record().output_root(inputs, workers)
