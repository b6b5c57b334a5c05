"""An experiment: give the RVM Student-t noise, and see it ignore outliers that bend the Gaussian fit."""

import numpy as np
import pymc as pm

from bayes_prml import RVR
from bayes_prml.checks import sample_statement

rng = np.random.default_rng(0)
X = np.linspace(-10, 10, 80)[:, None]
truth = np.sinc(X[:, 0] / np.pi)
t = truth + rng.normal(0, 0.05, len(X))
t[rng.choice(len(t), 8, replace=False)] += 1.5
gaussian = RVR(gamma=0.1, fit_intercept=False).fit(X, t)

# The outliers also spoil the choice of vectors, so the basis is an even grid, with a precision for each.
design = gaussian.kernel_matrix(X, X[4::8])
with pm.Model(coords={"basis": range(design.shape[1])}) as statement:
    alpha = pm.Exponential("alpha", scale=10.0, dims="basis")
    w = pm.Normal("w", 0, alpha**-0.5, dims="basis")
    pm.StudentT("t", nu=3, mu=design @ w, sigma=pm.HalfNormal("scale", 0.5), observed=t)

posterior = sample_statement(statement, draws=50, target_accept=0.8, random_state=0).posterior
robust = design @ posterior["w"].mean(("chain", "draw")).values

errors = [np.sqrt(np.mean((curve - truth) ** 2)) for curve in (gaussian.predict(X), robust)]
print("RMS error from the true curve: Gaussian noise {:.3f}, Student-t noise {:.3f}".format(*errors))
