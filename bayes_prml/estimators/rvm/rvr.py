"""Relevance vector regression, section 7.2.1."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self, cast

import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayes_prml.arguments import require_choice, require_flag, require_number
from bayes_prml.cautions import warn
from bayes_prml.core import families
from bayes_prml.core.families.response import Response
from bayes_prml.core.sparse.spec import Bands
from bayes_prml.core.tied.choice import compare_responses
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.estimators.base import view
from bayes_prml.estimators.kernel_machine import GammaSpec, KernelSpec
from bayes_prml.estimators.rvm.base import RelevanceVectorMachine
from bayes_prml.estimators.rvm.responses import (
    choice_table,
    chosen_arguments,
    read_fixed,
    read_limits,
    require_amount_options,
)
from bayes_prml.estimators.rvm.sparse_bayes import SparseRegressor
from bayes_prml.resources import working

_VARIANCES = ("auto", "augmented", "book")  # Each adds to the next.
# With fewer rows than this even a sound model may need half as many parameters.
_FEWEST_ROWS_TO_JUDGE = 20


class RVR(SparseRegressor, RelevanceVectorMachine):
    """Fit t = Σ wᵢ k(x, xᵢ) + b + noise, with wᵢ ~ N(0, 1/αᵢ) and the α that maximise the evidence (7.85).

    Most precisions go to infinity. The rows whose weights remain are the relevance vectors.

    Parameters
    ----------
    kernel : str, callable or None
        "rbf", "linear", "poly", "sigmoid", "laplacian", "spline", "precomputed", or a function of two
        matrices. It need not be positive definite, or symmetric. With None the model has only its `terms`.
    gamma : "scale", "auto", "learn", "learn_per_input", float or array of shape (n_inputs,)
        The kernel's inverse squared width. The two "learn" rules choose it by held-out prediction, for "rbf"
        and "laplacian".
    degree, coef0
        Of the "poly" and "sigmoid" kernels.
    fit_intercept : bool
        Offer a bias, which may be pruned like any weight. Without one, y is not centred either.
    center_y : bool
        Model y less its mean. False is the book's model.
    noise_precision : float or None
        β, or None to choose it by the evidence too.
    variance : "auto", "augmented" or "book"
        "book" is (7.91), which shrinks to the noise far from the data. "augmented" grows there to the variance of y.
        "auto" does so too, unless the kernel is precomputed. Where the rows are few for the functions that are kept,
        it also widens the deviations to suit held-out rows, which takes up to five more fits. The curve is the same.
    solver : "sequential", "staged" or "reestimate"
        The fast solver of section 7.2.2, which costs N²; a solver for large tables and Dask arrays, which costs N but
        tries only some rows as vectors; or the loop of (7.87) and (7.88), which costs N³.
    tol : float
        Stop when no single addition, deletion or re-estimate gains this many nats.
    max_iter : int or None
        The most rounds, or sweeps of the loop. None allows 1,000 and 50,000.
    memory_mb : float
        No larger block of the kernel matrix is held. The columns of the kept vectors, and of about 100 others, may
        take this much or 1,024 MB, whichever is more.
    n_jobs : int or None
        Processes for the search of a learned width, as in joblib.
    sparsity : float or "auto"
        The penalty in nats for each kept vector, as for `SparseBayesRegressor`. 0 is the book's model.
    cv : int, splitter or None
        The folds of the search for a learned width, as in scikit-learn. None takes five of a small table and
        fewer of a large one, and keeps the `groups` of `fit` together.
    likelihood : "gaussian", "student", "poisson", "negative_binomial", "gamma" or "tweedie"
        Student-t noise lets the curve pass outliers by. Under the others the kernels add up to the logarithm of the
        mean: of counts, of positive amounts, or of amounts that may be 0.
    noise : "constant", "varying" or "little"
        "varying" fits a second sparse model, of the logarithm of the noise variance. "little", with tied precisions,
        is for a simulator's runs: it starts from no noise, and gives the surface a centre at every row.
    transform : None, "log" or "sqrt"
        Model ln y or √y. Predictions are still in y's own units.
    terms : sequence of "linear", "additive", "products" and "seasons"
        Further candidates beside the kernels: each input itself, smooth steps and bends in it, products of two
        inputs, and the harmonics of the day, week and year in each of `dates`.
    dates : dict or None
        From the position of each input that is a date to the days in one unit of it. A date's line is a trend,
        which goes on beyond the training rows.
    error_scale : float
        Multiplies every predictive deviation, on the scale of the transform. For counts, only the log rate's.
        `error_scale_` is this times any factor from held-out rows.
    nonnegative : bool
        Predict max(t, 0) in place of t, under Gaussian noise without a transform.
    precisions : "each" or "tied"
        "each" is the book's model. "tied" gives each term one precision: an input's line, its curve, the levels of a
        category, and a joint surface whose `kernel` is "rbf", "matern" or None. X may then have gaps, `terms` left
        empty offers every kind, and the deviations are scaled to suit the rows that `cv` holds out.
    categories : sequence of int or None
        With tied precisions, the positions of the inputs whose values are labels. Each label gets a random intercept.
    max_functions : int or None
        With tied precisions, end by fitting a sparse model of at most this many functions to the full one's outputs.
    monotonic_cst : dict, array of shape (n_inputs,) or None
        With tied precisions: 1 for each input with which the prediction must never fall, and −1 for never rise.
    limits : (floor, ceiling) or None
        With tied precisions, where the target is cut off. Either may be None. Each has a probability of its own.

    Attributes
    ----------
    relevance_, relevance_vectors_ : arrays of shape (m,) and (m, n_inputs)
        Row numbers of the relevance vectors, and those rows.
    dual_coef_ : array of shape (m,)
    intercept_ : float
        The bias plus `y_offset_`, so that the curve is K @ dual_coef_ + intercept_, plus any terms.
    terms_ : DataFrame
        The kept terms by name, with each one's coefficient in the inputs' own units.
    term_coef_, term_functions_
        The weights of those terms, and their record or None.
    coef_ : array of shape (n_inputs,)
        Only under a linear kernel.
    alpha_, sigma_ : arrays of shape (1 + m,) and (1 + m, 1 + m)
        Prior precisions and posterior covariance, the bias first. A pruned bias has precision inf and
        variance 0; with `fit_intercept=False` it has no place. Any kept terms follow the kernels.
    copies_ : float
        What the sample weights were divided by. It is 1, unless the width and the noise are both learned and repeated
        rows never differ in their target. Then it is the mean number of repeats, so that copies count once.
    noise_precision_ : float or None
        One over the squared scale of the learned noise, on the scale of the transform. Noise that varies has this
        as its geometric mean. Counts have none.
    degrees_of_freedom_, dispersion_, power_ : float or None
        Student's ν; and φ and p, in the negative binomial's variance μ + φμ², the Gamma's φμ² or the Tweedie's φμᵖ.
    noise_model_ : record or None
        The model of a noise that varies.
    tried_ : record
        Only after a staged fit of a large table: the `rows` and the `terms` among which the model is an optimum.
    log_evidence_ : float
        For y in its own units, so that transforms can be compared.
    likelihood_, transform_, error_scale_, nonnegative_, y_offset_, gamma_, sparsity_, n_iter_, converged_
    """

    likelihood_ = view(lambda record: record.likelihood)
    transform_ = view(lambda record: record.transform)
    nonnegative_ = view(lambda record: record.nonnegative)
    noise_model_ = view(lambda record: record.noise)
    degrees_of_freedom_ = view(lambda record: record.parameters.get("degrees_of_freedom"))
    dispersion_ = view(lambda record: record.parameters.get("dispersion"))
    power_ = view(lambda record: record.parameters.get("power"))
    copies_ = view(lambda record: record.diagnostics.copies)

    def __init__(
        self,
        *,
        kernel: KernelSpec | None = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        center_y: bool = True,
        noise_precision: float | None = None,
        variance: str = "auto",
        solver: str = "sequential",
        tol: float = 1e-3,
        max_iter: int | None = None,
        memory_mb: float = 1024,
        n_jobs: int | None = None,
        sparsity: float | str = 0.0,
        cv: Any = None,
        likelihood: str = "gaussian",
        noise: str = "constant",
        transform: str | None = None,
        terms: Sequence[str] = (),
        dates: Mapping[int, float] | None = None,
        error_scale: float = 1.0,
        nonnegative: bool = False,
        precisions: str = "each",
        categories: Sequence[int] | None = None,
        max_functions: int | None = None,
        monotonic_cst: Any = None,
        limits: tuple[float | None, float | None] | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.center_y = center_y
        self.noise_precision = noise_precision
        self.variance = variance
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.memory_mb = memory_mb
        self.n_jobs = n_jobs
        self.sparsity = sparsity
        self.cv = cv
        self.likelihood = likelihood
        self.noise = noise
        self.transform = transform
        self.terms = terms
        self.dates = dates
        self.error_scale = error_scale
        self.nonnegative = nonnegative
        self.precisions = precisions
        self.categories = categories
        self.max_functions = max_functions
        self.monotonic_cst = monotonic_cst
        self.limits = limits

    @property
    def transform(self) -> str | None:
        """The argument. While it is None it is hidden, or scikit-learn would take every RVR for a transformer."""
        if self._transform is None:
            raise AttributeError(
                "An RVR is no transformer, and its transform argument is None; see get_params()."
            )
        return self._transform

    @transform.setter
    def transform(self, value: str | None) -> None:
        self.__dict__["transform"] = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments, as in scikit-learn."""
        visible = copy(self)
        visible.transform = ""
        found = BaseEstimator.get_params(visible, deep)
        return {name: self._transform if name == "transform" else value for name, value in found.items()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        log_link = self.likelihood in families.of_amounts() and families.named(self.likelihood).link == "log"
        tags.target_tags.positive_only = log_link or self._transform is not None
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,).

        Sample weights are frequencies. `groups` go to `cv`, and with tied precisions each gets a random intercept.
        `y_std` is each row's known measurement error, in y's units, whose variance is added to that of the noise.
        Under a log link the mean is in proportion to `exposure`. With tied precisions, `censored` is 1 where the truth
        is at least y, −1 where it is at most y, and 0 where it is y.
        """
        response, bands = self._own_response(censored=censored is not None), self._bands()
        spec, data = self._pose(
            X, y, sample_weight, groups, y_std=y_std, exposure=exposure, censored=censored
        )
        self._fit(replace(spec, response=response, bands=bands), data)
        if not (self._tied or self._learns_width or bands.calibrated):
            self._warn_of_memorising()
        return self

    def choose_and_fit(
        self, X: Any, y: Any, fixed: Any, sample_weight: Any = None, groups: Any = None, **per_row: Any
    ) -> pd.DataFrame:
        """For `AutoRVR`: set the scale, family and noise that suit y, fit, and return all that were compared."""
        fixed = read_fixed(fixed)
        if issparse(X):
            raise TypeError("An automatic model needs dense inputs, and X is sparse. Pass X.toarray().")
        spec, data = self._pose(X, y, sample_weight, groups, **per_row)
        with working(self.memory_mb) as workers:
            trials, best = compare_responses(cast(TiedSpec, spec), data, fixed, workers)
            choices = choice_table(trials, best)
            del trials  # Each holds its functions at the sample.
            self.set_params(**chosen_arguments(best, fixed))
            response = self._own_response(censored=best.response.censored)
            self._fit(replace(spec, response=response, bands=self._bands()), data, best)
        return choices

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        *,
        return_cov: bool = False,
        variance: str | None = None,
        exposure: ArrayLike | None = None,
    ) -> Any:
        """Return the predictive mean (7.90) and, if asked, the deviation or the covariance, with the noise.

        `variance` leaves out what the fit added to that variance, so "book" gives (7.91) from any model. The mean is
        in proportion to `exposure`, which is 1 by default.
        """
        check_is_fitted(self)
        if variance is not None:
            require_choice("variance", variance, _VARIANCES)
        if variance is None or self._tied:
            return self._predict(X, return_std, return_cov, exposure)
        if (return_std or return_cov) and _VARIANCES.index(variance) < _VARIANCES.index(self.variance):
            raise ValueError(f"This variance needs a model that was fitted with variance={variance!r}.")
        plainer = copy(self)
        if variance != "auto":
            coverage = None if variance == "book" else self.record_.coverage
            plainer.record_ = replace(self.record_, coverage=coverage, error_scale=float(self.error_scale))
        return plainer.predict(X, return_std, return_cov=return_cov, exposure=exposure)

    @property
    def _transform(self) -> str | None:
        return vars(self).get("transform")

    def _warn_of_memorising(self) -> None:
        """Warn if the functions take up most of the freedom in the targets, leaving little to measure the noise by."""
        model, count = self.record_, self.record_.diagnostics.n_cases or 0  # Copies tell nothing of noise.
        learned = self.noise_precision is None and model.noise_precision is not None
        if learned and _FEWEST_ROWS_TO_JUDGE <= count < 2 * model.effective_parameters:
            warn(
                f"The model keeps {model.weights.size:,} functions for {count:,} different rows. Unless the targets "
                f"are free of noise, the error bars of variance={self.variance!r} are then far too narrow.",
                python="Leave variance out, and they will suit held-out rows.",
                shell="Leave --gamma out.",
            )

    def _own_response(self, *, censored: bool) -> Response:
        if censored and not self._tied:
            raise ValueError("censored needs precisions='tied'.")
        require_amount_options(self.likelihood, self.noise, self._transform)
        return self._response(
            likelihood=self.likelihood,
            transform=self._transform,
            noise=self.noise,
            centre=bool(self.fit_intercept and self.center_y),
            count_copies_once=(self._tied or self._learns_width) and self.noise_precision is None,
            limits=read_limits(self.limits),
            censored=censored,
        )

    def _bands(self) -> Bands:
        require_choice("variance", self.variance, _VARIANCES)
        require_number("error_scale", self.error_scale, above=0)
        require_flag("nonnegative", self.nonnegative)
        if self.nonnegative and self.likelihood == "student":
            raise ValueError(
                "nonnegative=True is for Gaussian noise, so it cannot be combined with likelihood='student'."
            )
        for name, value in (("variance", "augmented"), ("noise", "varying")):
            if self._precomputed and getattr(self, name) == value:
                raise ValueError(
                    f"{name}={value!r} needs the inputs, which kernel='precomputed' does not give."
                )
        return Bands(
            augmented=self.variance != "book" and not self._precomputed,
            calibrated=self.variance == "auto",
            error_scale=float(self.error_scale),
            nonnegative=bool(self.nonnegative),
        )
