"""The RVM's marginal likelihood (7.85), maximised by PyMC over the precisions of the relevance vectors."""

import numpy as np
import pymc as pm
import pytensor

from bayes_prml import RVR
from bayes_prml.models.bayesian import marginal_likelihood

rng = np.random.default_rng(0)
X = np.linspace(-10, 10, 100)[:, None]
t = np.sinc(X[:, 0] / np.pi) + rng.normal(0, 0.1, len(X))
fast = RVR(gamma=0.1, fit_intercept=False).fit(X, t)

statement = marginal_likelihood(fast.kernel_matrix(X, fast.relevance_vectors_), t)

# The search starts from α = β = 1. The graph is too small to be worth compiling.
with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
    found, search = pm.find_MAP(model=statement, return_raw=True, progressbar=False)

print(f"log evidence: PyMC {-search.fun:.3f}, solver {fast.log_evidence_:.3f}")
print("ln α by PyMC  ", found["log_alpha"].round(2))
print("ln α by solver", np.log(fast.alpha_).round(2))
