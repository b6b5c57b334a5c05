"""The RVM's marginal likelihood (7.85), maximised with PyMC's gradient over the precisions."""

import numpy as np
import pytensor
from scipy.optimize import minimize

from bayes_prml import RVR
from bayes_prml.models.bayesian import marginal_likelihood

rng = np.random.default_rng(0)
X = np.linspace(-10, 10, 100)[:, None]
t = np.sinc(X[:, 0] / np.pi) + rng.normal(0, 0.1, len(X))
fast = RVR(gamma=0.1, fit_intercept=False).fit(X, t)

statement = marginal_likelihood(fast.kernel_matrix(X, fast.relevance_vectors_), t)

# The graph is too small to be worth compiling.
with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
    evidence, gradient = statement.compile_logp(), statement.compile_dlogp()


def loss(x):
    point = {"log_alpha": x[:-1], "log_beta": x[-1]}
    return -evidence(point), -gradient(point)


search = minimize(loss, np.zeros(len(fast.alpha_) + 1), jac=True, method="L-BFGS-B")  # from α = β = 1

print(f"log evidence: PyMC {-search.fun:.3f}, solver {fast.log_evidence_:.3f}")
print("ln α by PyMC  ", search.x[:-1].round(2))
print("ln α by solver", np.log(fast.alpha_).round(2))
