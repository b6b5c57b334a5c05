"""The RVM given its precisions, (7.79) and (7.80): NUTS against the posterior (7.82) and (7.83)."""

import numpy as np

from bayes_prml import RVR
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import gaussian_regression

rng = np.random.default_rng(0)
X = np.linspace(-10, 10, 100)[:, None]
t = np.sinc(X[:, 0] / np.pi) + rng.normal(0, 0.1, len(X))
fast = RVR(gamma=0.1, fit_intercept=False).fit(X, t)

statement = gaussian_regression(
    fast.kernel_matrix(X, fast.relevance_vectors_),
    t,
    weight_precision=fast.alpha_,
    noise_precision=fast.noise_precision_,
    names=[f"row {row}" for row in fast.relevance_],
)
w = sample_statement(statement, draws=250, random_state=0).posterior["w"]

print("NUTS deviations", w.std(("chain", "draw")).values.round(3))
print("closed form    ", np.sqrt(np.diag(fast.sigma_)).round(3))
