"""The multiclass RVM, (7.120) to (7.122): probabilities from NUTS draws, against the moderated ones."""

import numpy as np
from scipy.special import softmax
from sklearn.datasets import make_blobs

from bayes_prml import RVC
from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import softmax_classifier

X, t = make_blobs(90, centers=3, cluster_std=1.2, random_state=0)
fast = RVC(fit_intercept=False).fit(X, t)
design = fast.kernel_matrix(X, fast.relevance_vectors_)

statement = softmax_classifier(design, t, weight_precision=fast.alpha_)
w = sample_statement(statement, draws=200, random_state=0).posterior["w"].values

# `w` holds only the weights of finite precision; put them back in their (class, basis) places.
weights = np.zeros((*w.shape[:2], *fast.alpha_.shape))
weights[..., np.isfinite(fast.alpha_)] = w
sampled = softmax(weights @ design.T, axis=-2).mean(axis=(0, 1)).T
change = np.abs(sampled - fast.predict_proba(X)).max()
print(f"largest change in a probability: {change:.3f}")
