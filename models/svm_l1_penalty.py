"""An experiment: swap ½‖w‖² for ‖w‖₁, and the SVM becomes sparse in its inputs."""

import cvxpy as cp
import numpy as np

from bayes_prml.models.convex import soft_margin_primal

rng = np.random.default_rng(0)
X = rng.normal(size=(100, 20))
t = np.sign(X[:, 0] - X[:, 1] + rng.normal(0, 0.3, len(X)))

usual = soft_margin_primal(X, t, C=0.1)
w, xi, C = usual.var_dict["w"], usual.var_dict["xi"], usual.param_dict["C"]
sparse = cp.Problem(cp.Minimize(C * cp.sum(xi) + cp.norm1(w)), usual.constraints)

used = {}
for name, problem in (("L2", usual), ("L1", sparse)):
    problem.solve(solver="CLARABEL")
    used[name] = np.flatnonzero(np.abs(w.value) > 1e-5)
    print(f"{name} uses inputs {used[name]}")
