"""An experiment: an SVM that is told that no input may lower the risk, which SMO could not be."""

import cvxpy as cp
import numpy as np

from bayes_prml.models.convex import soft_margin_primal

rng = np.random.default_rng(0)
truth = np.array([2, 1, 0.2, 0, 0, 0, 0, 0])
X = rng.normal(size=(2040, len(truth)))
t = np.sign(X @ truth + rng.normal(size=len(X)))
train, test = slice(40), slice(40, None)

plain = soft_margin_primal(X[train], t[train])
w, b = plain.var_dict["w"], plain.var_dict["b"]
signed = cp.Problem(plain.objective, [*plain.constraints, w >= 0])

weights = {}
for name, problem in (("plain", plain), ("w ≥ 0", signed)):
    problem.solve(solver="CLARABEL")
    weights[name] = w.value
    error = np.mean(np.sign(X[test] @ w.value + b.value) != t[test])
    print(f"{name}: test error {error:.1%}, w = {w.value.round(2) + 0.0}")
