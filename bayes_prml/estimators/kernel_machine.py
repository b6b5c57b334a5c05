"""What the kernel estimators share: turning their arguments into a kernel, and evaluating it."""

from collections.abc import Callable, Collection
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from bayes_prml.arguments import require_choice, require_number
from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.kernels.settings import NAMES
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.units import in_units
from bayes_prml.estimators.base import Estimator
from bayes_prml.resources import working

KernelSpec = str | Callable[[Floats, Floats], ArrayLike]
GammaSpec = str | float | ArrayLike


class KernelMachine(Estimator):
    """A model of the form Σ cᵢ k(x, xᵢ) + b over a few training rows."""

    kernel: Any  # a KernelSpec, or None for an RVM that has only terms
    gamma: GammaSpec
    degree: int
    coef0: float
    tol: float
    memory_mb: float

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
            return kernels.matrix(*self._kernel_functions().kernel.between(left, right), workers)

    def _needs_dense(self) -> str | None:
        return f"kernel={self.kernel!r}" if self.kernel in ("spline", "precomputed") else None

    @property
    def _kernel_names(self) -> Collection[str]:
        return NAMES

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    @property
    def gamma_(self) -> float | Floats:
        return self._kernel_functions().kernel.plain_gamma

    def _kernel_functions(self) -> KernelFunctions:
        raise NotImplementedError

    def _data(
        self, X: ArrayLike, y: ArrayLike | None, sample_weight: ArrayLike | None, **per_row: Any
    ) -> Data:
        if not (callable(self.kernel) or (self.kernel is None and hasattr(self, "terms"))):
            require_choice("kernel", self.kernel, self._kernel_names)
        require_number("degree", self.degree, at_least=0, whole=True)
        require_number("coef0", self.coef0)
        require_number("tol", self.tol, above=0)
        require_number("memory_mb", self.memory_mb, above=0)
        data = super()._data(X, y, sample_weight, **per_row)
        if self._precomputed and data.X.shape[0] != data.X.shape[1]:
            raise ValueError(
                f"A precomputed kernel matrix must be square; this one has shape {data.X.shape}."
            )
        return data

    def _checked_gamma(self, n_inputs: int) -> float | Floats | str:
        if isinstance(self.gamma, str):
            require_choice("gamma", self.gamma, self._GAMMA_RULES)
            return self.gamma
        gamma = np.array(self.gamma)
        numeric = gamma.dtype.kind in "iuf" and gamma.shape in ((), (n_inputs,))
        if not (numeric and np.isfinite(gamma).all() and (gamma >= 0).all()):
            raise ValueError(
                f"gamma must be a number of at least 0, one such per input ({n_inputs}), or one of "
                f"{', '.join(map(repr, self._GAMMA_RULES))}; not {self.gamma!r}."
            )
        return gamma.astype(np.float64) if gamma.ndim else float(gamma)

    def _linear_coef(self, weights: Floats, vectors: Floats) -> Floats:
        if not (isinstance(self.kernel, str) and self.kernel == "linear"):
            raise AttributeError("coef_ exists only for kernel='linear'.")
        unit = self._kernel_functions().kernel.unit
        return np.asarray(weights @ in_units(vectors, unit) / unit)
