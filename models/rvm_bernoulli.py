"""The two-class RVM (7.109): how far is the true posterior from Laplace's approximation (7.112)?"""

import numpy as np
from sklearn.datasets import make_moons

from bayes_prml import RVC
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import bernoulli_classifier

X, t = make_moons(100, noise=0.3, random_state=0)
fast = RVC(fit_intercept=False).fit(X, t)

statement = bernoulli_classifier(
    fast.kernel_matrix(X, fast.relevance_vectors_), t, weight_precision=fast.alpha_
)
w = sample_statement(statement, draws=200, random_state=0).posterior["w"]

# The posterior is skewed away from zero, so its mean lies beyond its mode.
shift = (w.mean(("chain", "draw")).values - fast.dual_coef_) / np.sqrt(np.diag(fast.sigma_))
print("mode                      ", fast.dual_coef_.round(2))
print("mean − mode, in deviations", shift.round(2))
