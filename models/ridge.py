"""Least squares and ridge regression, (1.2) and (1.4), as one CVXPY problem with λ as its parameter."""

import numpy as np

from bayes_prml import PolynomialRegressor
from bayes_prml.models.convex import ridge

rng = np.random.default_rng(0)
x = np.linspace(0, 1, 15)
t = np.sin(2 * np.pi * x) + rng.normal(0, 0.3, len(x))

problem = ridge(np.vander(x, 6, increasing=True), t)

for penalty in (0.0, 1e-4, 1.0):
    problem.param_dict["penalty"].value = penalty
    problem.solve(solver="CLARABEL")
    stated = problem.var_dict["w"].value
    fast = PolynomialRegressor(5, penalty=penalty, penalize_intercept=True).fit(x[:, None], t).coef_
    print(f"λ = {penalty:<6g} CVXPY {stated.round(2)}\n{'':10} solver {fast.round(2)}")
