"""The formulas from a classifier's scores to its probabilities and its choice."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayes_prml.core.distributions import Categorical
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import Value
from bayes_prml.exports.symbols import Symbols, formula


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


def from_distribution(distribution: Categorical) -> Classes:
    scores, probabilities = formula(distribution.scores), formula(distribution.probabilities())
    return Classes(scores, f.join(0.0, scores) if scores.size == 1 else scores, probabilities)


def from_logits(logits: Value) -> Classes:
    return from_distribution(Categorical.from_logits(Symbols.row(logits)))
