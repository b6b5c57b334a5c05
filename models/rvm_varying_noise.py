"""Noise that varies has a sparse model of its own. The fit takes the two in turn; NUTS samples them together."""

import numpy as np

from bayes_prml import RVR
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import varying_noise_regression

rng = np.random.default_rng(0)
X = np.sort(rng.uniform(-3, 3, (200, 1)), axis=0)
true_noise = 0.3 + 0.25 * np.tanh(X[:, 0])
t = rng.normal(np.sin(X[:, 0]), true_noise)
fast = RVR(gamma=0.3, fit_intercept=False, noise="varying").fit(X, t)

steps = fast.noise_model_.functions[0].centred(X).T
statement = varying_noise_regression(
    fast.kernel_matrix(X, fast.relevance_vectors_),
    t,
    noise_design=steps,
    weight_precision=fast.alpha_,
    noise_weight_precision=fast.noise_model_.alpha[0],
    noise_precision=fast.noise_precision_,
)
u = sample_statement(statement, draws=150, random_state=0).posterior["u"].values.reshape(-1, steps.shape[1])

sampled = np.sqrt(np.exp(u @ steps.T).mean(axis=0) / fast.noise_precision_)
fitted = np.sqrt(fast.predict_distribution(X).var() - fast.predict_distribution(X, include_noise=False).var())
for name, noise in [("true", true_noise), ("fast", fitted), ("NUTS", sampled)]:
    print(name, "noise from left to right", noise[::49].round(2))
