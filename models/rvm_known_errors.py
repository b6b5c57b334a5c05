"""Each row's known error is added to the learned noise, so that precise rows count for more."""

import numpy as np

from bayes_prml import RVR
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import Hyperprior, gaussian_regression

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (150, 1))
y_std = rng.choice([0.05, 2.0], len(X))
t = rng.normal(np.sin(X[:, 0]), np.hypot(y_std, 0.2))
fast = RVR(gamma=0.3, fit_intercept=False).fit(X, t, y_std=y_std)

design = fast.kernel_matrix(X, fast.relevance_vectors_)
statement = gaussian_regression(
    design, t, weight_precision=fast.alpha_, noise_precision=Hyperprior(100.0), y_std=y_std
)
posterior = sample_statement(statement, draws=150, random_state=0).posterior

noise = posterior["beta"] ** -0.5
print(f"further noise: fast {fast.noise_precision_**-0.5:.2f}, NUTS {noise.mean():.2f} ± {noise.std():.2f}")
