"""Student-t noise (2.159) lets the curve pass by outliers that bend a Gaussian fit."""

import numpy as np

from bayes_prml import RVR
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import student_regression

rng = np.random.default_rng(0)
X = np.linspace(-10, 10, 80)[:, None]
truth = np.sinc(X[:, 0] / np.pi)
t = truth + rng.normal(0, 0.05, len(X))
t[rng.choice(len(t), 8, replace=False)] += 1.5
gaussian = RVR(gamma=0.1, fit_intercept=False).fit(X, t)
fast = RVR(gamma=0.1, fit_intercept=False, likelihood="student").fit(X, t)

design = fast.kernel_matrix(X, fast.relevance_vectors_)
statement = student_regression(
    design,
    t,
    weight_precision=fast.alpha_,
    noise_precision=fast.noise_precision_,
    degrees_of_freedom=fast.degrees_of_freedom_,
)
w = sample_statement(statement, draws=200, random_state=0).posterior["w"]

curves = gaussian.predict(X), fast.predict(X), design @ w.mean(("chain", "draw")).values
errors = [np.sqrt(np.mean((curve - truth) ** 2)) for curve in curves]
print(
    "RMS error from the true curve: Gaussian {:.3f}, Student-t {:.3f}, Student-t by NUTS {:.3f}".format(
        *errors
    )
)
