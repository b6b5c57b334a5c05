"""The hinge (7.44) against the logistic loss (7.47): alike boundaries, but only the hinge ignores rows."""

import numpy as np
from scipy.special import expit
from sklearn.datasets import make_blobs

from bayes_prml.models.convex import hinge_loss, logistic_loss

X, labels = make_blobs(100, centers=[(-1, -1), (1, 1)], random_state=0)
t = 2 * labels - 1

# A row's pull on w is the slope of its loss at z = ty.
losses = {"hinge": (hinge_loss, lambda z: z < 1 + 1e-6), "logistic": (logistic_loss, lambda z: expit(-z))}
pulling = {}
for name, (state, slope) in losses.items():
    problem = state(X, t)
    problem.solve(solver="CLARABEL")
    w, b = problem.var_dict["w"].value, problem.var_dict["b"].value
    pulling[name] = np.count_nonzero(slope(t * (X @ w + b)))
    print(f"{name:9}direction {(w / np.linalg.norm(w)).round(3)}, {pulling[name]} rows pull on it")
