"""ν-regression: the dual (7.70), its primal and SMO. The tube's width is learned, and follows the noise."""

import numpy as np

from bayes_prml import NuSVR
from bayes_prml.models.convex import constraint, kernel_features, nu_svr_dual, nu_svr_primal

rng = np.random.default_rng(0)
X = np.linspace(-10, 10, 60)[:, None]
gram = np.exp(-0.1 * (X - X.T) ** 2)

for noise in (0.05, 0.2):
    t = np.sinc(X[:, 0] / np.pi) + rng.normal(0, noise, len(X))
    primal, dual = nu_svr_primal(kernel_features(gram), t, nu=0.3), nu_svr_dual(gram, t, nu=0.3)
    primal.solve(solver="CLARABEL")
    dual.solve(solver="CLARABEL")
    fast = NuSVR(nu=0.3, gamma=0.1, tol=1e-6).fit(X, t)
    tubes = [
        float(primal.var_dict["epsilon"].value),
        float(constraint(dual, "budget").dual_value),
        fast.epsilon_,
    ]
    print(f"noise {noise}: ε in the primal, as the dual's multiplier, and by SMO {np.round(tubes, 4)}")
