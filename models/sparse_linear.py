"""Sparse Bayesian learning on a table's own columns: (7.79) and (7.80), with the inputs as the basis functions."""

import numpy as np

from bayes_prml import SparseBayesRegressor
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import gaussian_regression

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 200))
t = 2 * X[:, 3] - X[:, 70] + 0.5 * X[:, 151] + rng.normal(0, 0.3, len(X))
fast = SparseBayesRegressor(fit_intercept=False).fit(X, t)

# Every column is in the statement. Those that the solver pruned have infinite precision, and so a weight of 0.
alpha = np.full(X.shape[1], np.inf)
alpha[fast.support_] = fast.alpha_
statement = gaussian_regression(X, t, weight_precision=alpha, noise_precision=fast.noise_precision_)
w = (
    sample_statement(statement, draws=300, random_state=0)
    .posterior["w"]
    .values.reshape(-1, len(fast.support_))
)

print("columns kept:", fast.support_)
print("NUTS:  ", w.mean(axis=0).round(2), "±", w.std(axis=0).round(2))
print("solver:", fast.coef_[fast.support_].round(2), "±", fast.coef_std_[fast.support_].round(2))
