"""The hard margin: the primal (7.6), its dual (7.10), and the multipliers that join them."""

import numpy as np
from sklearn.datasets import make_blobs

from bayes_prml import SVC
from bayes_prml.models.convex import constraint, hard_margin_dual, hard_margin_primal

X, labels = make_blobs(40, centers=[(-2, -2), (2, 2)], random_state=0)
t = 2 * labels - 1

primal, dual = hard_margin_primal(X, t), hard_margin_dual(X @ X.T, t)
print(f"primal {primal.solve(solver='CLARABEL'):.5f}, dual {dual.solve(solver='CLARABEL'):.5f}")

a, multipliers = dual.var_dict["a"].value, constraint(primal, "margin").dual_value
print("support vectors", np.flatnonzero(a > 1e-6), "largest |a − multiplier|", np.abs(a - multipliers).max())

fast = SVC(kernel="linear", C=np.inf).fit(X, t)
print(f"margin: CVXPY {1 / np.linalg.norm(primal.var_dict['w'].value):.4f}, SMO {fast.margin_:.4f}")
