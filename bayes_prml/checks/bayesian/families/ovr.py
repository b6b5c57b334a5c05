"""Several classes, each against the rest."""

from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax

from bayes_prml.checks.bayesian.families.bernoulli import Bernoulli
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian


class OneAgainstRest(Bernoulli):
    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.softmax_classifier(
            posterior.design[at],
            self.t[at],
            weight_precision=alpha,
            one_against_rest=True,
            sample_weight=self.weights[at],
        )

    def log_probabilities(self, outputs: Floats) -> Floats:
        return np.asarray(log_softmax(log_expit(outputs), axis=-1))
