"""Chooses the width of an RVM's kernel."""


def choose_gamma(model, X, rows, group, y, weights):
    import numpy as np

    return model._fixed_gamma(X[rows] if not model._precomputed else X, np.bincount(group, weights))
