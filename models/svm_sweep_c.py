"""An experiment: sweep C through one problem, and watch the margin narrow and the slack shrink."""

import numpy as np
from sklearn.datasets import make_blobs

from bayes_prml.models.convex import constraint, soft_margin_primal

X, labels = make_blobs(100, centers=[(-1, -1), (1, 1)], random_state=0)
problem = soft_margin_primal(X, 2 * labels - 1)

margins, slacks = [], []
print("      C  margin  slack  support vectors")
for C in np.logspace(-2, 2, 5):
    problem.param_dict["C"].value = C  # CVXPY reuses the problem that it built the first time
    problem.solve(solver="CLARABEL")
    margins.append(1 / np.linalg.norm(problem.var_dict["w"].value))
    slacks.append(problem.var_dict["xi"].value.sum())
    support = np.sum(constraint(problem, "margin").dual_value > 1e-4 * C)
    print(f"{C:7g}{margins[-1]:8.3f}{slacks[-1]:7.1f}{support:5}")
