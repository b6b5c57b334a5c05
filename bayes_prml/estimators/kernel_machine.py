"""What the kernel estimators share: turning their arguments into a kernel, and evaluating it."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats
from bayes_prml.core.kernels.settings import NAMES, KernelSettings
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.estimators.base import IterativeEstimator
from bayes_prml.estimators.validation import require_choice, require_number
from bayes_prml.resources import working

KernelSpec = str | Callable[[Floats, Floats], ArrayLike]
GammaSpec = str | float | ArrayLike


class KernelMachine(IterativeEstimator):
    """A model of the form Σ cᵢ k(x, xᵢ) + b over a few training rows."""

    kernel: Any  # a KernelSpec, or None for an RVM that has only terms
    gamma: GammaSpec
    degree: int
    coef0: float
    gamma_: float | Floats

    _GAMMA_RULES: ClassVar[tuple[str, ...]] = ("scale", "auto")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    def kernel_matrix(self, X: ArrayLike, Y: ArrayLike) -> Floats:
        """Return the fitted kernel between the rows of X and of Y, shape (len(X), len(Y))."""
        check_is_fitted(self)
        if self._precomputed:
            raise ValueError("With kernel='precomputed' the model knows no kernel function.")
        left, right = (check_array(rows, "csr", dtype=np.float64, ensure_min_samples=0) for rows in (X, Y))
        if not left.shape[1] == right.shape[1] == self.n_features_in_:
            raise ValueError(f"X and Y must both have {self.n_features_in_} columns.")
        with working(self.memory_mb) as workers:
            return kernels.matrix(*self._kernel_settings(self.gamma_).between(left, right), workers)

    def _needs_dense(self) -> str | None:
        return f"kernel={self.kernel!r}" if self.kernel in ("spline", "precomputed") else None

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _training_data(
        self, X: ArrayLike, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> tuple[Floats, NDArray[Any], Floats]:
        if not (callable(self.kernel) or (self.kernel is None and hasattr(self, "terms"))):
            require_choice("kernel", self.kernel, NAMES)
        require_number("degree", self.degree, at_least=0, whole=True)
        require_number("coef0", self.coef0)
        inputs, targets, weights = super()._training_data(X, y, sample_weight)
        if self._precomputed and inputs.shape[0] != inputs.shape[1]:
            raise ValueError(
                f"A precomputed kernel matrix must be square; this one has shape {inputs.shape}."
            )
        return inputs, targets, weights

    def _fixed_gamma(self, X: Floats, weights: Floats | None = None) -> float | Floats:
        """Resolve `gamma`. A rule other than "auto" gives the value of "scale"."""
        if not isinstance(self.gamma, str):
            gamma = np.array(self.gamma)
            numeric = gamma.dtype.kind in "iuf" and gamma.shape in ((), X.shape[1:])
            if not (numeric and np.isfinite(gamma).all() and (gamma >= 0).all()):
                raise ValueError(
                    f"gamma must be a number of at least 0, one such per input ({X.shape[1]}), or one of "
                    f"{', '.join(map(repr, self._GAMMA_RULES))}; not {self.gamma!r}."
                )
            return gamma.astype(np.float64) if gamma.ndim else float(gamma)
        require_choice("gamma", self.gamma, self._GAMMA_RULES)
        if self.gamma == "auto" or self._precomputed:
            return float(1 / X.shape[1])
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(X, SparseRows):
                variance = X.pooled_variance(weights)
            else:
                variance = X.var() if weights is None else self._pooled_variance(X, weights)
        if not np.isfinite(variance):
            raise ValueError("The inputs are so large that their variance overflows. Scale them.")
        return float(1 / (X.shape[1] * variance)) if variance > 1e-300 else 1.0

    @staticmethod
    def _pooled_variance(X: Floats, weights: Floats) -> float:
        """Return scikit-learn's `X.var()` for rows with frequencies, with constant columns counting for nothing."""
        varying = X[:, np.ptp(X, axis=0) > 0]
        if not varying.size:
            return 0.0
        share = weights / weights.sum()
        return float((share @ (varying - (share @ varying).mean()) ** 2).sum() / X.shape[1])

    def _kernel_settings(self, gamma: float | Floats) -> KernelSettings:
        return KernelSettings(self.kernel, gamma, self.degree, self.coef0)

    def _linear_coef(self, weights: Floats, vectors: Floats) -> Floats:
        if not (isinstance(self.kernel, str) and self.kernel == "linear"):
            raise AttributeError("coef_ exists only for kernel='linear'.")
        return weights @ vectors
