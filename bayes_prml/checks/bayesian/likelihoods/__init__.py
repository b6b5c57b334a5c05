"""The likelihoods as the checks restate them. Each file is named after one, and gives its class as `LIKELIHOOD`."""

from bayes_prml.checks.bayesian.likelihood import Likelihood
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.plugins import module_named


def named(name: str, data: Training) -> Likelihood:
    """Return the likelihood of this name for these rows. An unknown one raises a ValueError."""
    module = module_named(__name__, name, "The check has no likelihood")
    if (fitted := getattr(data.model, "likelihood_", name)) != name:
        raise OtherData(
            f"The model was fitted under the {fitted} likelihood, and not the {name}.", "Fit it again."
        )
    likelihood: Likelihood = module.LIKELIHOOD(data)
    return likelihood
