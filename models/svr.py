"""Support vector regression: the primal (7.55), the dual (7.61) and SMO, for three widths of the tube."""

import numpy as np

from bayes_prml import SVR
from bayes_prml.models.convex import kernel_features, svr_dual, svr_primal

rng = np.random.default_rng(0)
X = np.linspace(-10, 10, 60)[:, None]
t = np.sinc(X[:, 0] / np.pi) + rng.normal(0, 0.1, len(X))
gram = np.exp(-0.1 * (X - X.T) ** 2)
primal, dual = svr_primal(kernel_features(gram), t), svr_dual(gram, t)

for epsilon in (0.01, 0.1, 0.3):
    primal.param_dict["epsilon"].value = dual.param_dict["epsilon"].value = epsilon
    fast = SVR(gamma=0.1, epsilon=epsilon).fit(X, t)
    optima = [primal.solve(solver="CLARABEL"), dual.solve(solver="CLARABEL"), fast.dual_objective_]
    print(f"ε = {epsilon:<5} primal, dual and SMO {np.round(optima, 4)}, {len(fast.support_)} vectors")
