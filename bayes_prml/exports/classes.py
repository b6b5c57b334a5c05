"""The formulas from a classifier's scores to its probabilities and its choice."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import Value


class Classes(NamedTuple):
    """What `decision_function` gives, and a rank for each class. The first of the highest is predicted."""

    scores: Value
    ranks: Value
    probabilities: Value | None = None


def by_sign(score: Value) -> Classes:
    score = score.step("score")
    return Classes(score, f.join(0.0, score))


def by_votes(pair_scores: Value, n_classes: int, *, per_class: bool, break_ties: bool) -> Classes:
    """Count the pairs that each class wins, as `pairs.tally` does."""
    signs = np.zeros((n_classes, pair_scores.size))
    for pair, (first, second) in enumerate(combinations(range(n_classes), 2)):
        signs[first, pair], signs[second, pair] = 1, -1
    wins = f.if_above(0, pair_scores, -0.5, 0.5).step("wins")
    votes = (f.times("signs", signs, wins) + (n_classes - 1) / 2).step(
        "votes", "The pairs that each class wins."
    )
    lead = f.times("signs", signs, pair_scores).step("lead")
    graded = (votes + lead / (3 * (f.absolute(lead) + 1))).step("graded_votes")
    return Classes(graded if per_class else pair_scores, graded if break_ties else votes)


def from_logits(logits: Value) -> Classes:
    """One logit is the second of two classes'. More are each class's against the rest, and are normalised."""
    logits = logits.step("logits")
    if logits.size > 1:
        return normalised(f.minimum(logits, 0) - f.log(1 + f.exp(-f.absolute(logits))))
    return by_sign(logits)._replace(probabilities=1 / (1 + f.exp(f.join(logits, -logits))))


def normalised(logs: Value) -> Classes:
    logs = logs.step("log_odds")
    scores = (logs - log_sum_exp(logs)).step("log_probabilities")
    return Classes(scores, scores, f.exp(scores))


def log_sum_exp(values: Value) -> Value:
    top = f.largest(values).step("top")
    return (top + f.log(f.total(f.exp(values - top)))).step("log_sum")


def moderated(mean: Value, variance: Value) -> Value:
    """Equations (4.154) and (4.155)."""
    return mean / f.sqrt(1 + np.pi / 8 * f.maximum(variance, 0))
