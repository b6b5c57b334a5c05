"""What the four kernel estimators share: turning their arguments into a kernel, and evaluating it."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.estimators.resources import working
from bayes_prml.estimators.validation import frequencies, require_choice, require_number

KernelSpec = str | Callable[[Floats, Floats], ArrayLike]
GammaSpec = str | float | ArrayLike
ClassWeight = str | dict[Any, float] | None

_KERNELS = ("rbf", "linear", "poly", "sigmoid", "laplacian", "spline", "precomputed")


class KernelMachine(BaseEstimator):
    """A model of the form Σ cᵢ k(x, xᵢ) + b over a few training rows."""

    kernel: KernelSpec
    gamma: GammaSpec
    degree: int
    coef0: float
    tol: float
    memory_mb: float
    gamma_: float | Floats

    _GAMMA_RULES: ClassVar[tuple[str, ...]] = ("scale", "auto")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def kernel_matrix(self, X: ArrayLike, Y: ArrayLike) -> Floats:
        """Return the fitted kernel between the rows of X and of Y, shape (len(X), len(Y))."""
        check_is_fitted(self)
        if self._precomputed:
            raise ValueError("With kernel='precomputed' the model knows no kernel function.")
        left, right = (check_array(rows, dtype=np.float64, ensure_min_samples=0) for rows in (X, Y))
        if not left.shape[1] == right.shape[1] == self.n_features_in_:
            raise ValueError(f"X and Y must both have {self.n_features_in_} columns.")
        kernel = self._kernel(self.gamma_, right)
        with working(self.memory_mb) as workers:
            return kernels.matrix(kernel, kernel.prepare(left), kernel.prepare(right), workers)

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _training_data(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, numeric: bool
    ) -> tuple[Floats, NDArray[Any], Floats]:
        if not callable(self.kernel):
            require_choice("kernel", self.kernel, _KERNELS)
        require_number("degree", self.degree, at_least=0, whole=True)
        require_number("coef0", self.coef0)
        require_number("tol", self.tol, above=0)
        require_number("memory_mb", self.memory_mb, above=0)
        inputs, targets = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=numeric)
        if self._precomputed and inputs.shape[0] != inputs.shape[1]:
            raise ValueError(
                f"A precomputed kernel matrix must be square; this one has shape {inputs.shape}."
            )
        if numeric:
            targets = targets.astype(np.float64)
        return inputs, targets, frequencies(sample_weight, len(inputs))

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

    def _kernel(self, gamma: float | Floats, near: Floats) -> kernels.Kernel:
        """Return the kernel function, for use on rows like `near`."""
        if callable(self.kernel):
            return kernels.Custom(self.kernel)
        match self.kernel:
            case "rbf":
                return kernels.Gaussian(gamma, near[0] if len(near) else 0.0)
            case "laplacian":
                return kernels.Laplacian(gamma)
            case "poly":
                return kernels.Polynomial(gamma, self.coef0, int(self.degree))
            case "sigmoid":
                return kernels.Sigmoid(gamma, self.coef0)
            case "spline":
                return kernels.Spline()
        require_choice("kernel", self.kernel, ("linear",))
        return kernels.Linear()

    def _training_kernel(self, gamma: float | Floats, X: Floats, rows: Ints) -> tuple[kernels.Kernel, Floats]:
        """Return the kernel, and the points that stand for these training rows."""
        if self._precomputed:
            return kernels.Lookup(X), kernels.numbered(len(X))[rows]
        chosen = X[rows]
        kernel = self._kernel(gamma, chosen)
        return kernel, kernel.prepare(chosen)

    def _vectors(self, X: Floats, rows: Ints) -> Floats:
        """Return the rows to keep. Those of a precomputed matrix are of no use later."""
        return np.empty((0, 0)) if self._precomputed else X[rows]

    def _inputs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        inputs: Floats = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return inputs

    def _against(self, X: Floats, rows: Ints, vectors: Floats) -> tuple[kernels.Kernel, Floats, Floats]:
        """Return k(vector, x) as a kernel, with the points of the kept vectors and those of X."""
        if self._precomputed:
            return kernels.Lookup(X.T), kernels.numbered(X.shape[1])[rows], kernels.numbered(len(X))
        kernel = self._kernel(self.gamma_, vectors).transposed()
        return kernel, kernel.prepare(vectors), kernel.prepare(X)

    def _linear_coef(self, weights: Floats, vectors: Floats) -> Floats:
        if not (isinstance(self.kernel, str) and self.kernel == "linear"):
            raise AttributeError("coef_ exists only for kernel='linear'.")
        return weights @ vectors


def encode_classes(
    y: NDArray[Any], weights: Floats, class_weight: ClassWeight
) -> tuple[NDArray[Any], Ints, Floats]:
    """Return the classes that have weight, each row's class number, and each class's weight.

    The number given to a row of weight 0 means nothing.
    """
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    used = weights > 0
    classes, labels = np.unique(y[used]), np.zeros(len(y), dtype=np.intp)
    labels[used] = np.searchsorted(classes, y[used])
    if len(classes) < 2:
        raise ValueError("A classifier needs at least two classes of positive weight; y has only one class.")
    factors = np.ones(len(classes))
    if class_weight is not None:
        factors = compute_class_weight(class_weight, classes=classes, y=y[used], sample_weight=weights[used])
    if not (np.isfinite(factors).all() and factors.min() > 0):
        raise ValueError(f"Every class weight must be finite and above 0, not {class_weight!r}.")
    return classes, labels, factors
