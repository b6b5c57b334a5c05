"""The distribution of a class."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from scipy.special import expit, log_expit

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.tracing import step


@dataclass(frozen=True, eq=False)
class Categorical:
    """Classes. `scores` is the second class's logit (n,) for two, and the log probabilities (n, K) for more."""

    scores: Floats

    @classmethod
    def from_log_odds(cls, logs: Floats) -> Self:
        """Normalise the logarithms (n, K) of numbers in proportion to the probabilities."""
        logs = step(logs, "log_odds")
        logs = step(logs - np.max(logs, axis=1, keepdims=True), "below_best")
        total = step(np.log(np.sum(np.exp(logs), axis=1, keepdims=True)), "log_total")
        return cls(step(logs - total, "log_probabilities"))

    @classmethod
    def from_logits(cls, logits: Floats) -> Self:
        """One column is the second of two classes'. More are each class's against the rest, and are normalised."""
        logits = step(logits, "logits")
        return cls(logits[:, 0]) if logits.shape[1] == 1 else cls.from_log_odds(log_expit(logits))

    def probabilities(self) -> Floats:
        """Return each class's probability, shape (n, K)."""
        scores = self.scores
        return cast(Floats, expit(np.column_stack([-scores, scores]))) if scores.ndim == 1 else np.exp(scores)

    def mode(self) -> Ints:
        """Return the number of the most probable class."""
        scores = self.scores
        return np.asarray((scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1))


def log_sum_exp(values: Floats) -> Floats:
    """Reduce the last axis, which stays with the length 1."""
    top = step(np.max(values, axis=-1, keepdims=True), "top")
    return step(top + np.log(np.sum(np.exp(values - top), axis=-1, keepdims=True)), "log_sum")
