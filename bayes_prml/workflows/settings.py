"""What a fit chose or learned, as values and in words."""

from typing import Any

import numpy as np

from bayes_prml.core.families.response import TEMPERED
from bayes_prml.errors import counted
from bayes_prml.estimators.rvm.linear import SparseLinearModel
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.report.text import shorten
from bayes_prml.tables.model import EncodedModel

_DEPARTURES = {
    "log": "on a log scale",
    "sqrt": "on a square-root scale",
    "student": "Student-t",
    "poisson": "Poisson counts",
    "negative_binomial": "negative binomial counts",
    "gamma": "Gamma amounts",
    "tweedie": "Tweedie amounts",
    "little": "little noise",
    "varying": "noise that varies",
}
_SCALES = {"log": "ln {}", "sqrt": "square root of {}", None: "{} as it is"}


def machine_of(model: EncodedModel) -> Any:
    """The fitted estimator, without any Platt scaling around it."""
    estimator = getattr(model, "estimator_", model)  # A model of sparse rows has no table around it.
    return estimator.estimator_ if isinstance(estimator, PlattScaling) else estimator


def is_tied(model: EncodedModel) -> bool:
    return bool(getattr(machine_of(model), "precisions", None) == "tied")


def settings(model: EncodedModel) -> dict[str, Any]:
    """What the fit chose or learned. Kernel widths refer to the standardised inputs."""
    machine = machine_of(model)
    found: dict[str, Any] = {}
    if hasattr(machine, "degree_"):
        found["degree"] = int(machine.degree_)
    elif isinstance(machine, SparseLinearModel):
        found["sparsity"] = machine.sparsity_
    elif is_tied(model):
        found |= {
            "precisions": "tied",
            "kernel": machine.kernel or "none",
            "max_functions": machine.max_functions,
        }
        found |= {"error_scale": machine.record_.error_scale, "nonnegative": machine.record_.nonnegative}
    else:
        found["kernel"] = machine.kernel
        widths = np.ravel(machine.gamma_).tolist()
        found["gamma"] = (
            widths[0]
            if len(set(widths)) == 1
            else dict(zip(model.encoder_.get_feature_names_out(), widths, strict=True))
        )
    found |= {name: float(getattr(machine, name)) for name in ("C", "epsilon") if hasattr(machine, name)}
    if hasattr(machine, "likelihood_"):
        found |= {"likelihood": machine.likelihood_, "noise": machine.noise, "transform": machine.transform_}
    if hasattr(machine, "noise_precision_"):
        found["noise_std"] = machine.noise_precision_ and float(machine.noise_precision_**-0.5)
    for name in ("degrees_of_freedom", "dispersion", "power"):
        if (value := getattr(machine, f"{name}_", None)) is not None:
            found[name] = float(value)
    if hasattr(machine, "log_evidence_") and found.get("likelihood") not in TEMPERED:
        found["log_evidence"] = float(machine.log_evidence_)
    return found


def noise_in_words(
    found: dict[str, Any], names: tuple[str, ...] = ("transform", "likelihood", "noise")
) -> str:
    """Say how a model with these `settings` departs from Gaussian noise of one size, if it does."""
    return "; ".join(_DEPARTURES[value] for name in names if (value := found.get(name)) in _DEPARTURES)


def choice_in_words(model: EncodedModel) -> str | None:
    """Say in a line what a model with tied precisions came to. Other models have nothing to say."""
    if not is_tied(model):
        return None
    found, parts = settings(model), []
    if found.get("likelihood") == "gaussian":
        parts.append(_SCALES[found["transform"]].format(shorten(str(model.target))))
    terms = model.terms_
    size = (
        f"{counted(len(terms), 'term')} with {terms['freedom'].sum():,.0f} degrees of freedom"
        if len(terms)
        else "a constant"
    )
    return "; ".join(filter(None, [*parts, noise_in_words(found, ("likelihood", "noise")), size]))
