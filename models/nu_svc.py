"""The ν-SVM: the dual (7.38), its primal and SMO. ν lies between the shares of margin errors and of support vectors."""

import numpy as np
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel

from bayes_prml import NuSVC
from bayes_prml.models.convex import kernel_features, nu_svc_dual, nu_svc_primal

X, labels = make_moons(80, noise=0.3, random_state=0)
gram, t = rbf_kernel(X, gamma=1.0), 2 * labels - 1
primal, dual = nu_svc_primal(kernel_features(gram), t), nu_svc_dual(gram, t)

for nu in (0.2, 0.4, 0.6):
    primal.param_dict["nu"].value = dual.param_dict["nu"].value = nu
    fast = NuSVC(nu=nu, gamma=1.0, tol=1e-6).fit(X, t)
    # The estimator divides w by the margin ρ = 1 / C_, so that its margins lie at ±1.
    optima = [
        primal.solve(solver="CLARABEL"),
        dual.solve(solver="CLARABEL"),
        -((fast.C_ * fast.margin_) ** -2) / 2,
    ]
    errors, vectors = np.mean(fast.slack_ > 1e-4), len(fast.support_) / len(t)
    print(f"primal, dual and SMO {np.round(optima, 4)}; shares {errors:.2f} ≤ {nu} ≤ {vectors:.2f}")
