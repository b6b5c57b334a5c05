"""The Bayesian polynomial with fixed precisions, (1.61) and (1.65): NUTS against the closed form."""

import numpy as np

from bayes_prml import BayesianPolynomialRegressor
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import gaussian_regression

rng = np.random.default_rng(0)
x = np.linspace(0, 1, 10)
t = np.sin(2 * np.pi * x) + rng.normal(0, 0.3, len(x))
precisions = {"weight_precision": 5e-3, "noise_precision": 11.1}  # those of figure 1.17

statement = gaussian_regression(np.vander(x, 10, increasing=True), t, **precisions)
w = sample_statement(statement, draws=250, random_state=0).posterior["w"]

fast = BayesianPolynomialRegressor(9, standardize=False, **precisions).fit(x[:, None], t)
print("NUTS mean  ", w.mean(("chain", "draw")).values.round(1))
print("closed form", fast.coef_.round(1))
