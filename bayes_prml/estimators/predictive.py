"""What every Bayesian regressor offers beyond its mean: each row's distribution, their covariance, and samples."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bayes_prml.arguments import require_flag, require_number
from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import LEAST_SHARE, Distribution, Seed, generator
from bayes_prml.estimators.validation import known_errors


class PredictiveMixin:
    """A subclass gives each row's distribution, and says how its curve is correlated between the rows."""

    if TYPE_CHECKING:

        def _inputs(self, X: ArrayLike) -> Floats: ...

    def predict_distribution(
        self,
        X: ArrayLike,
        *,
        include_noise: bool = True,
        y_std: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Distribution:
        """Return each row's predictive distribution, which behaves like a frozen one of SciPy's.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_inputs)
        include_noise : bool
            False gives the distribution of the curve itself, which is the target's mean at that row.
        y_std : float or array-like of shape (n_rows,), optional
            The known measurement error of these rows, to be added to the learned noise.
        exposure : float or array-like of shape (n_rows,), optional
            Under a log link, what each row's mean is in proportion to. By default it is 1.
        """
        require_flag("include_noise", include_noise)
        inputs = self._inputs(X)
        errors = known_errors(y_std, len(inputs))
        return self._distribution(inputs, bool(include_noise), errors, **self._exposed(exposure, len(inputs)))

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: Seed = 0, *, exposure: ArrayLike | None = None
    ) -> Floats:
        """Draw targets for all rows jointly, with their noise; the shape is (n_rows, n_samples)."""
        inputs = self._inputs(X)
        total = self._distribution(inputs, True, None, **self._exposed(exposure, len(inputs)))
        shares = ndtr(self._scores(inputs, n_samples, generator(random_state), exposure))
        return np.asarray(total.ppf(np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE)).T)

    def sample_scores(self, X: ArrayLike, n_samples: int, rng: np.random.Generator) -> Floats:
        """Draw the standard Gaussian values behind `sample_y`, of shape (n_samples, n_rows)."""
        return self._scores(self._inputs(X), n_samples, rng, None)

    def _scores(
        self, inputs: Floats, n_samples: int, rng: np.random.Generator, exposure: ArrayLike | None
    ) -> Floats:
        require_number("n_samples", n_samples, at_least=1, whole=True)
        total: Any = self._distribution(
            inputs, True, None, **(exposed := self._exposed(exposure, len(inputs)))
        )
        curve: Any = self._distribution(inputs, False, None, **exposed)
        # Correlated Gaussian scores go through each row's own quantiles. For Gaussian noise that is exact.
        shared = (
            curve.scale / total.scale
            if type(curve) is type(total) and hasattr(total, "scale")
            else curve.std() / np.maximum(total.std(), 1e-300)
        )
        root = shared[:, None] * self._correlation_root(inputs)
        scores = rng.standard_normal((n_samples, root.shape[1])) @ root.T
        scores += np.sqrt(np.maximum(1 - np.square(root).sum(axis=1), 0.0)) * rng.standard_normal(
            scores.shape
        )
        return np.asarray(scores)

    def _distribution(self, inputs: Floats, include_noise: bool, y_std: Floats | None) -> Distribution:
        raise NotImplementedError

    def _exposed(self, exposure: ArrayLike | None, n_rows: int) -> dict[str, Floats]:
        """Return the further arguments of `_distribution`."""
        if exposure is not None:
            raise ValueError("exposure is for a model with a log link, and this one has none.")
        return {}

    def _output_root(self, inputs: Floats) -> tuple[Floats, Floats | float]:
        """Return R and v, with RRᵀ + diag(v) the covariance of the model's output between the rows."""
        raise NotImplementedError

    def _mean_with_spread(
        self, inputs: Floats, return_std: bool, return_cov: bool, **exposed: Floats
    ) -> tuple[Floats, Floats]:
        """Return the mean with the deviation, or with the covariance, whose diagonal includes the noise."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        total = self._distribution(inputs, True, None, **exposed)
        if return_std:
            return total.mean(), total.std()
        root = self._distribution(inputs, False, None, **exposed).std()[:, None] * self._correlation_root(
            inputs
        )
        covariance = root @ root.T
        np.fill_diagonal(covariance, total.var())
        return total.mean(), covariance

    def _correlation_root(self, inputs: Floats) -> Floats:
        """Return R, with RRᵀ the correlation between different rows' outputs."""
        root, own = self._output_root(inputs)
        lengths = np.sqrt(np.square(root).sum(axis=1) + own)[:, None]
        return np.asarray(root / np.where(lengths > 0, lengths, 1.0))
