"""Reads a `decision_function` that gives a logit for two classes and log probabilities for more."""

import numpy as np
from scipy.special import expit

from bayes_prml.core.arrays import Floats, Ints


def probabilities(scores: Floats) -> Floats:
    return np.asarray(expit(np.column_stack([-scores, scores])) if scores.ndim == 1 else np.exp(scores))


def most_probable(scores: Floats) -> Ints:
    return np.asarray((scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1))
