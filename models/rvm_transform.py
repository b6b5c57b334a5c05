"""A transform is the Gaussian model of ln y or √y. With its Jacobian, the evidence compares the three scales."""

import numpy as np

from bayes_prml import RVR
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import gaussian_regression

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (150, 1))
y = rng.lognormal(1.5 * np.sin(X[:, 0]), 0.4)
fits = {name: RVR(gamma=0.3, fit_intercept=False, transform=name).fit(X, y) for name in (None, "sqrt", "log")}
evidence = {name: round(fit.log_evidence_, 1) for name, fit in fits.items()}
print("log evidence", evidence)

fast = fits["log"]
design = fast.kernel_matrix(X, fast.relevance_vectors_)
statement = gaussian_regression(
    design, np.log(y), weight_precision=fast.alpha_, noise_precision=fast.noise_precision_
)
w = sample_statement(statement, draws=200, random_state=0).posterior["w"].values.reshape(-1, design.shape[1])

# The mean of y is not the exponential of the mean of ln y, since the noise adds half its variance.
sampled = np.exp(w @ design.T + 0.5 / fast.noise_precision_).mean(axis=0)
print("mean of y, fast   ", fast.predict(X[:4]).round(2))
print("mean of y, by NUTS", sampled[:4].round(2))
