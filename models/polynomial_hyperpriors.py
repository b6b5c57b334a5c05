"""The Bayesian polynomial with α and β sampled, against the evidence approximation of section 3.5."""

import numpy as np

from bayes_prml import BayesianPolynomialRegressor
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import Hyperprior, gaussian_regression

rng = np.random.default_rng(0)
X = rng.uniform(0, 1, (40, 1))
t = np.sin(2 * np.pi * X[:, 0]) + rng.normal(0, 0.3, len(X))
fast = BayesianPolynomialRegressor(4).fit(X, t)

# One number as the mean gives one α for all weights. Forty rows determine five weights well, hence `centred`.
statement = gaussian_regression(
    fast.design_matrix(X),
    t - fast.y_offset_,
    weight_precision=Hyperprior(10.0, centred=True),
    noise_precision=Hyperprior(100.0),
)
posterior = sample_statement(statement, draws=200, random_state=0).posterior

for name, chosen in (("alpha", fast.weight_precision_), ("beta", fast.noise_precision_)):
    low, high = np.quantile(posterior[name], [0.05, 0.95])
    print(f"{name}: the evidence picks {chosen:.1f}; 90% of the posterior is in {low:.1f} to {high:.1f}")
