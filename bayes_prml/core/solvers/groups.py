"""Looks for groups of functions that are worth their penalties together, although none is alone.

Twenty equal effects in a hundred rows each explain a twentieth of the variance, which chance does too. Only with
most of them in the model does the noise fall far enough for each to stand out. So the penalties are lifted, and
then brought back by degrees.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.solvers.scores import Scores, score
from bayes_prml.core.solvers.working_set import WorkingSet

# Under a lower penalty than this, single moves already let in nearly all that lifting it would.
_LEAST_PENALTY = 0.25
# The share of the penalties at each stage.
_SHARES = (0.0, 0.25, 0.5, 1.0)
# Meanwhile β stays under this multiple of the settled model's. Otherwise the first stage would interpolate a wide
# table, and every function would look worth keeping. Values from 16 to 100 recover about as many generated tables.
_NOISE_RATIO = 30.0
# Where signal seems to be left, the first stage is repeated this often, each time with newcomers from a fresh scan.
_WIDENINGS = 3
_TOLERANCE = 0.1
_NEWCOMERS = 100


def with_a_group(objective: Objective, posterior: Posterior, scores: Scores) -> Posterior | None:
    """Return a better posterior than the settled one whose `scores` are given, or None if none is found."""
    likelihood = objective.likelihood
    if objective.penalties.max() < _LEAST_PENALTY or _is_clear_cut(objective, scores):
        return None
    stages = [(share, _NOISE_RATIO * posterior.beta) for share in _SHARES]
    found: Posterior | None = likelihood.jointly_likely(_NOISE_RATIO * posterior.beta) or posterior
    for _ in range(_WIDENINGS if _signal_left(scores) > 1 else 0):
        if found := found and _working_set(objective, found, scores).climb_in_stages(
            found, stages[:1], _TOLERANCE
        ):
            scores = score(replace(objective, penalties=0 * objective.penalties), found, scores.numbers)
    found = found and _working_set(objective, found, scores).climb_in_stages(found, stages, _TOLERANCE)
    if found is None or objective(found) < objective(posterior) + _TOLERANCE:
        return None
    n_weights = likelihood.n_weights
    return (
        found if _corrected_evidence(found, n_weights) > _corrected_evidence(posterior, n_weights) else None
    )


def _is_clear_cut(objective: Objective, scores: Scores) -> bool:
    """Say whether every kept function stands far above its threshold, and the pruned ones look like noise.

    The search would then nearly always come back to the same model, at twice the time.
    """
    penalties = objective.penalties[scores.numbers]
    kept = scores.active & (penalties > 0)
    return bool(
        kept.any()
        and np.all(scores.ratios[kept] > 3 * (1 + 2 * penalties[kept]))
        and _signal_left(scores) < 1
    )


def _signal_left(scores: Scores) -> float:
    """Return by how many standard errors the pruned functions fit the residuals better than they would fit noise."""
    ratios = scores.ratios[~scores.active]
    return float((ratios.sum() - len(ratios)) / np.sqrt(2 * len(ratios) + 1))


def _working_set(objective: Objective, start: Posterior, scores: Scores) -> WorkingSet:
    """Return the weights of `start`, those that were active for `scores`, and the most promising others."""
    outside = ~np.isin(scores.numbers, start.design.numbers)
    ranking = np.argsort(-np.where(scores.active, np.inf, scores.priority)[outside])
    members = np.union1d(start.design.numbers, scores.numbers[outside][ranking[:_NEWCOMERS]])
    return WorkingSet.at(objective, start, objective.likelihood.design(members))


def _corrected_evidence(posterior: Posterior, n_weights: int) -> float:
    """Return the log evidence less what so wide a search can gain by chance, whatever the penalties are.

    That is the log of the number of models of this size, and a nat for each precision. With a dozen rows and a
    hundred columns, some group fits any targets well enough to pay its penalties.
    """
    size = len(posterior.mean)
    return posterior.log_evidence - size + float(gammaln(size + 1) + gammaln(n_weights - size + 1))
