"""Platt's sigmoid (7.43): a logistic regression on an SVM's held-out scores."""

import numpy as np
from sklearn.datasets import make_moons
from sklearn.model_selection import cross_val_predict

from bayes_prml import SVC, PlattScaling
from bayes_prml.models.convex import platt_sigmoid

X, labels = make_moons(150, noise=0.3, random_state=0)
scores = cross_val_predict(SVC(), X, labels, method="decision_function")

# Platt's targets stop short of 0 and 1, which keeps A finite when the scores separate the classes.
no, yes = np.bincount(labels)
problem = platt_sigmoid(scores, np.where(labels, (yes + 1) / (yes + 2), 1 / (no + 2)))
problem.solve(solver="CLARABEL")
A, B = (float(problem.var_dict[name].value) for name in "AB")

fast = PlattScaling(SVC()).fit(X, labels)
print(f"CVXPY A = {A:.3f}, B = {B:.3f}; solver A = {fast.slope_:.3f}, B = {fast.offset_:.3f}")
