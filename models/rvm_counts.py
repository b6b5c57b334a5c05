"""Counts under the Poisson and the negative binomial. The second finds the scatter that the first has no room for."""

import numpy as np

from bayes_prml import RVR
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import Hyperprior, negative_binomial_regression, poisson_regression

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (200, 1))
t = rng.poisson(rng.gamma(2.0, np.exp(2 + np.sin(X[:, 0])) / 2))  # a dispersion of 1/2

poisson = RVR(gamma=0.3, fit_intercept=False, likelihood="poisson").fit(X, t)
design = poisson.kernel_matrix(X, poisson.relevance_vectors_)
statement = poisson_regression(design, t, weight_precision=poisson.alpha_)
w = sample_statement(statement, draws=200, random_state=0).posterior["w"]

fast = RVR(gamma=0.3, fit_intercept=False, likelihood="negative_binomial").fit(X, t)
design = fast.kernel_matrix(X, fast.relevance_vectors_)
statement = negative_binomial_regression(design, t, weight_precision=fast.alpha_, dispersion=Hyperprior(1.0))
dispersion = sample_statement(statement, draws=150, random_state=0).posterior["phi"]

print(f"log evidence: Poisson {poisson.log_evidence_:.1f}, negative binomial {fast.log_evidence_:.1f}")
print(f"dispersion: fast {fast.dispersion_:.2f}, NUTS {dispersion.mean():.2f} ± {dispersion.std():.2f}")
