"""The one-class SVM of section 7.1.3: its primal, its dual and SMO. About a share ν of the rows lie outside."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from bayes_prml import OneClassSVM
from bayes_prml.models.convex import kernel_features, one_class_dual, one_class_primal

X = np.random.default_rng(0).normal(size=(80, 2))
gram = rbf_kernel(X, gamma=0.2)
primal, dual = one_class_primal(kernel_features(gram), nu=0.2), one_class_dual(gram, nu=0.2)
fast = OneClassSVM(nu=0.2, gamma=0.2, tol=1e-6).fit(X)

optima = [primal.solve(solver="CLARABEL"), dual.solve(solver="CLARABEL"), fast.dual_objective_]
print(
    f"primal, dual and SMO {np.round(optima, 4)}; {np.mean(fast.slack_ > 1e-4):.0%} of the rows lie outside"
)
