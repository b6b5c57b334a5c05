"""Opens the files of earlier format versions."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.polynomial.basis import OrthonormalBasis
from bayes_prml.core.polynomial.model import PolynomialModel
from bayes_prml.core.sparse.diagnostics import Diagnostics
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.novelty import Coverage
from bayes_prml.core.svm.model import SupportVectorModel
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.tables.parsing.categories import UNSEEN

Values = dict[str, Any]


def record_from_version_2(name: str, values: Values) -> Values:
    """Version 2 had a field for each parameter of any family, and "" for a category that is unseen."""
    if name == "Indicators":
        return values | {"levels": tuple(UNSEEN if level == "" else level for level in values["levels"])}
    if name != "SparseModel":
        return values
    own = {each: values.pop(each, None) for each in ("noise_precision", "degrees_of_freedom", "dispersion")}
    return values | {"parameters": {each: value for each, value in own.items() if value is not None}}


def arguments_from_version_2(name: str, parameters: Values) -> Values:
    """The linear model had only the book's error bars."""
    return parameters | {"variance": "book"} if name == "SparseBayesRegressor" else parameters


def from_version_2(record: Any, attributes: Values) -> tuple[Any, Values]:
    """Move a sparse model's diagnostics into its record. Any attribute that a user had added is left over."""
    if not isinstance(record, SparseModel):
        return record, attributes
    diagnostics = Diagnostics(
        **{name: attributes.pop(f"{name}_") for name in ("log_evidence", "sparsity", "n_iter", "converged")},
        copies=attributes.pop("copies_", 1.0),
        products=attributes.pop("screened_products_", None),
        tried=attributes.pop("tried_", None),
    )
    return replace(record, diagnostics=diagnostics), attributes


def from_version_1(name: str, parameters: Values, state: Values) -> tuple[Any, Values]:
    """Split an estimator's `state`, which was all its attributes, into its record and the attributes left over.

    Version 1 also kept any attribute that a user had added, such as `note_`. Those are left over too.
    """
    if not state or name not in _RECORDS:
        return None, state
    return _RECORDS[name](parameters, state), state


def _kernels(parameters: Values, state: Values, prefix: str) -> KernelFunctions:
    kernel = KernelSettings(
        parameters["kernel"], state.pop("gamma_"), parameters["degree"], parameters["coef0"]
    )
    return KernelFunctions(kernel, state.pop(f"{prefix}_"), state.pop(f"{prefix}_vectors_"))


def _relevance(parameters: Values, state: Values, likelihood: str, /, **others: Any) -> SparseModel:
    state["sparsity_"] = 0.0
    return SparseModel(
        functions=(_kernels(parameters, state, "relevance"),),
        likelihood=likelihood,
        weights=np.atleast_2d(state.pop("dual_coef_")),
        intercept=np.atleast_1d(state.pop("intercept_")),
        alpha=np.atleast_2d(state.pop("alpha_")),
        covariance=state.pop("sigma_"),
        has_bias=bool(parameters["fit_intercept"]),
        **others,
    )


def _rvr(parameters: Values, state: Values) -> SparseModel:
    centres, gamma, whitener, usual = (
        state.pop(f"_coverage_{part}_") for part in ("centres", "gamma", "whitener", "usual")
    )
    coverage = Coverage(centres, gamma, whitener, usual, state.pop("_far_variance_"))
    return _relevance(
        parameters,
        state,
        "gaussian",
        offset=state.pop("y_offset_"),
        parameters={"noise_precision": state.pop("noise_precision_")},
        coverage=coverage if len(centres) else None,
    )


def _rvc(parameters: Values, state: Values) -> SparseModel:
    return _relevance(
        parameters, state, "bernoulli" if len(state["classes_"]) == 2 else parameters["multi_class"]
    )


def _svm(parameters: Values, state: Values) -> SupportVectorModel:
    arrays = (state.pop(name) for name in ("dual_coef_", "intercept_", "n_support_"))
    return SupportVectorModel(_kernels(parameters, state, "support"), *arrays)


def _polynomial(parameters: Values, state: Values) -> PolynomialModel:
    return PolynomialModel(
        basis=OrthonormalBasis(
            *(state.pop(f"_{part}_") for part in ("centre", "scale", "a", "b", "highest"))
        ),
        powers=state.pop("powers_"),
        used=state.pop("_used_"),
        weights=state.pop("_mean_"),
        covariance_root=state.pop("_root_"),
        offset=state.pop("y_offset_"),
        noise_precision=state.pop("noise_precision_"),
        standardised=state.pop("_standardized_", False),
    )


_RECORDS = {
    "RVR": _rvr,
    "RVC": _rvc,
    "SVR": _svm,
    "SVC": _svm,
    "PolynomialRegressor": _polynomial,
    "BayesianPolynomialRegressor": _polynomial,
}
