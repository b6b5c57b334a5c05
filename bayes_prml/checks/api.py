"""The public entry points. Each loads PyMC or CVXPY only when it needs to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bayes_prml.arguments import require_number
from bayes_prml.checks.bayesian.bases import bases_of
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, read_training
from bayes_prml.checks.result import CheckResult
from bayes_prml.core.distributions import Seed, generator
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.polynomial.least_squares import PolynomialRegressor
from bayes_prml.estimators.rvm.linear import SparseLinearModel
from bayes_prml.estimators.rvm.sparse_bayes import SparseEstimator
from bayes_prml.estimators.rvm.term_table import InputName
from bayes_prml.estimators.svm.base import SupportVectorMachine
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.estimators.targets import require_one_target
from bayes_prml.estimators.validation import in_memory
from bayes_prml.tables.model import EncodedModel

_BAYESIAN = (BayesianPolynomialRegressor, SparseEstimator)
_CHECKABLE = (*_BAYESIAN, PolynomialRegressor, SupportVectorMachine, PlattScaling)


def cross_check(
    fitted_estimator: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
    hierarchical: bool = False,
    groups: ArrayLike | None = None,
    y_std: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    censored: ArrayLike | None = None,
) -> CheckResult:
    """Hold a fitted estimator against an independent PyMC or CVXPY statement of its model.

    Parameters
    ----------
    fitted_estimator
        Any estimator of this package, a model loaded from the command line's file, or a scikit-learn pipeline
        that ends in one. It is left unchanged.
    X, y, sample_weight, y_std, exposure, censored
        Exactly what `fit` was given, in the same order. Other data fail the check. Only `OneClassSVM` needs no y.
    random_state : int, Generator, RandomState or None
        Seeds the sampler, the perturbed starts and the choice of rows.
    hierarchical : bool
        For a Bayesian model, also sample the precisions and report how much the error bars grow.
    groups
        What a `PlattScaling` or a model with tied precisions was fitted with.

    Returns
    -------
    CheckResult
    """
    comparisons, rng = Comparisons(), generator(random_state)
    per_row = in_memory(
        X=X,
        y=y,
        sample_weight=sample_weight,
        groups=groups,
        y_std=y_std,
        exposure=exposure,
        censored=censored,
    )
    X, y, sample_weight = (per_row.pop(name) for name in ("X", "y", "sample_weight"))
    model, inputs = _unwrap(fitted_estimator, X, _CHECKABLE, sample_weight)
    if inputs is not X:
        comparisons.note("The inputs were encoded by the model's own fitted steps, which are not checked.")
    try:
        _check(
            comparisons,
            model,
            inputs,
            y,
            sample_weight,
            per_row,
            rng,
            hierarchical,
            _described(fitted_estimator),
        )
    except OtherData as error:
        comparisons.compare("mismatches between the model and the data", 1, 0, 0)
        comparisons.note(str(error))
    return comparisons.result()


def draw_posterior(
    fitted_estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    draws: int = 1000,
    random_state: Seed = None,
    y_std: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Any:
    """Draw from a fitted posterior, without MCMC, into the same form as `cross_check(...).idata`.

    Parameters
    ----------
    fitted_estimator
        A Bayesian estimator of this package, or a pipeline ending in one. Unless the noise is Gaussian, its
        posterior is Laplace's approximation.
    X, y, sample_weight, y_std, exposure, censored, groups
        What `fit` was given.
    draws : int
        Independent draws in each of four chains.
    random_state : int, Generator, RandomState or None

    Returns
    -------
    InferenceData (ArviZ 0) or DataTree (ArviZ 1)
        Its posterior has the weights `w` or, for tied precisions, the intercept and one variable for each term.
    """
    require_number("draws", draws, at_least=1, whole=True)
    per_row = in_memory(
        X=X,
        y=y,
        sample_weight=sample_weight,
        groups=groups,
        y_std=y_std,
        exposure=exposure,
        censored=censored,
    )
    X, y, sample_weight = (per_row.pop(name) for name in ("X", "y", "sample_weight"))
    model, X = _unwrap(fitted_estimator, X, _BAYESIAN, sample_weight)
    data, rng = read_training(model, X, y, sample_weight, **per_row), generator(random_state)
    from bayes_prml.checks.bayesian.draws import closed_form_draws, inference_data
    from bayes_prml.checks.bayesian.reading import polynomial_posterior, sparse_posterior

    if data.tied:
        from bayes_prml.checks.bayesian.term_draws import by_term
        from bayes_prml.checks.bayesian.tied import tied_posterior

        data = replace(data, described=_described(fitted_estimator))
        posterior = tied_posterior(data)
        return by_term(data, posterior, closed_form_draws(posterior, (4, draws), rng), rng)
    posterior = (
        polynomial_posterior(data)
        if isinstance(model, BayesianPolynomialRegressor)
        else sparse_posterior(bases_of(data))
    )
    return inference_data(data, posterior, closed_form_draws(posterior, (4, draws), rng), rng)


def sample_statement(
    statement: Any, *, draws: int = 1000, target_accept: float = 0.9, random_state: Seed = None
) -> Any:
    """Run four chains of NUTS on a PyMC model as the checks do: with nothing to compile, on either PyMC.

    The model's Hessian at its mode is the first mass matrix, which kernel and polynomial posteriors need.
    The result has the groups `posterior`, `sample_stats` and, for `arviz.loo`, `log_likelihood`;
    read its diagnostics before trusting it.
    """
    require_number("draws", draws, at_least=4, whole=True)
    if not 0 < target_accept < 1:
        raise ValueError(f"target_accept must lie between 0 and 1, not {target_accept!r}.")
    from bayes_prml.checks.bayesian.nuts import sample_model

    return sample_model(statement, draws, target_accept, generator(random_state))


def _check(
    comparisons: Comparisons,
    model: Any,
    X: Any,
    y: Any,
    weights: Any,
    per_row: dict[str, Any],
    rng: np.random.Generator,
    hierarchical: bool,
    described: Sequence[InputName] = (),
) -> None:
    if isinstance(model, PlattScaling):
        from bayes_prml.checks.convex.sigmoid import check_sigmoid

        _check(
            comparisons,
            *_unwrap(model.estimator_, X, _CHECKABLE, weights),
            y,
            weights,
            per_row,
            rng,
            hierarchical,
        )
        check_sigmoid(comparisons, model, X, y, weights, per_row["groups"])
        return
    data = replace(read_training(model, X, y, weights, **per_row), described=described)
    record = data.record
    fitted = [record.weights, getattr(record, "intercept", 0.0), *getattr(record, "parameters", {}).values()]
    if broken := sum(np.count_nonzero(~np.isfinite(values)) for values in fitted):
        comparisons.compare("fitted values that are not finite", broken, 0, 0)
        return
    if not getattr(model, "converged_", True):
        comparisons.note("The estimator itself reports that it did not converge.")
    if isinstance(model, _BAYESIAN):
        from bayes_prml.checks.bayesian.procedure import check_polynomial, check_sparse
        from bayes_prml.checks.bayesian.tied import check_tied

        check = (
            check_tied
            if data.tied
            else check_sparse
            if isinstance(model, SparseEstimator)
            else check_polynomial
        )
        check(comparisons, data, rng, hierarchical)
        return
    if hierarchical:
        comparisons.note("This model has no precisions, so there is no hierarchical model to sample.")
    from bayes_prml.checks.convex.kkt import check_machine
    from bayes_prml.checks.convex.least_squares import check_least_squares

    (check_machine if isinstance(model, SupportVectorMachine) else check_least_squares)(
        comparisons, data, rng
    )


def _described(model: Any) -> Sequence[InputName]:
    """Return the inputs as the outermost model that knows them names them."""
    return _described(model[-1]) if isinstance(model, Pipeline) else getattr(model, "input_names", ())


def _unwrap(model: Any, X: Any, kinds: tuple[type, ...], weights: Any) -> tuple[Any, Any]:
    """Return the innermost estimator, and X as it sees it."""
    if isinstance(model, Pipeline):
        check_is_fitted(model)
        return _unwrap(model[-1], model[:-1].transform(X) if len(model) > 1 else X, kinds, weights)
    require_one_target(model)
    if isinstance(model, EncodedModel):
        encoded = model.encode_training(X, weights)
        # These models' weights are named after the columns.
        if isinstance(model.estimator_, BayesianPolynomialRegressor | SparseLinearModel):
            encoded = pd.DataFrame(encoded, columns=model.encoder_.get_feature_names_out())
        return _unwrap(model.estimator_, encoded, kinds, weights)
    if not isinstance(model, kinds):
        wanted = (
            "a BayesianPolynomialRegressor, a SparseBayesRegressor or SparseBayesClassifier, or an RVR or RVC"
            if kinds is _BAYESIAN
            else "an estimator of bayes_prml"
        )
        raise TypeError(f"Expected {wanted}, or a pipeline that ends in one, not {type(model).__name__}.")
    check_is_fitted(model)
    return model, X
