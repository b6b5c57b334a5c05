"""The families as the checks restate them, under the names that `core.families` gives them."""

from collections.abc import Callable

from sklearn.base import is_classifier

from bayes_prml.checks.bayesian.families.bernoulli import Bernoulli
from bayes_prml.checks.bayesian.families.censored import Censored
from bayes_prml.checks.bayesian.families.gamma import Gamma
from bayes_prml.checks.bayesian.families.gaussian import gaussian
from bayes_prml.checks.bayesian.families.negative_binomial import NegativeBinomial
from bayes_prml.checks.bayesian.families.ordinal import Ordinal
from bayes_prml.checks.bayesian.families.ovr import OneAgainstRest
from bayes_prml.checks.bayesian.families.poisson import Poisson
from bayes_prml.checks.bayesian.families.softmax import Softmax
from bayes_prml.checks.bayesian.families.student import Student
from bayes_prml.checks.bayesian.families.tweedie import Tweedie
from bayes_prml.checks.bayesian.likelihood import Likelihood
from bayes_prml.checks.data import OtherData, Training

FAMILIES: dict[str, Callable[[Training], Likelihood]] = {
    "gaussian": gaussian,
    "student": Student,
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "gamma": Gamma,
    "tweedie": Tweedie,
    "ordinal": Ordinal,
    "bernoulli": Bernoulli,
    "softmax": Softmax,
    "ovr": OneAgainstRest,
}


def stated(data: Training) -> Likelihood:
    """Return the likelihood that the estimator's arguments name. An unknown one raises a ValueError."""
    model, name = data.model, getattr(data.model, "likelihood", "gaussian")
    if is_classifier(model):
        name = "bernoulli" if len(model.classes_) == 2 else getattr(model, "multi_class", "softmax")
        # An order may have come with the training targets, and not as an argument.
        if len(model.classes_) > 2 and (
            getattr(model, "order", None) is not None or data.record.likelihood == "ordinal"
        ):
            name = "ordinal"
    if name not in FAMILIES:
        raise ValueError(
            f"The check has no likelihood named {name!r}, only {', '.join(map(repr, FAMILIES))}."
        )
    if (fitted := getattr(data.record, "likelihood", "gaussian")) != name:
        raise OtherData(
            f"The model was fitted under the {fitted} likelihood, and not the {name}.", "Fit it again."
        )
    if getattr(data.record, "has_exposure", False) != (data.given.exposure is not None):
        raise OtherData("The fit and the check must both have an exposure, or neither.")
    if (
        data.given.censored is not None
        or getattr(model, "limits", None)
        or getattr(data.record, "limits", None)
    ):
        if name != "gaussian" or not data.tied:
            raise OtherData("Only a Gaussian model with tied precisions takes censored targets.")
        return Censored(data)
    return FAMILIES[name](data)
