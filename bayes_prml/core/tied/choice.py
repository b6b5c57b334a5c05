"""Chooses an amount's scale and family, by the evidence of an additive model and by the rows that it leaves out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.families.base import Outputs
from bayes_prml.core.families.censored import Censored
from bayes_prml.core.families.response import Response, look_like_counts, piles
from bayes_prml.core.families.student import Student
from bayes_prml.core.outliers import wild
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.tied.additive import additive_fit, scaled_sample
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.held_out import left_out
from bayes_prml.core.tied.sample import SampledTable, sampled
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.table import Table
from bayes_prml.core.transforms import TRANSFORMS, Limited
from bayes_prml.core.workers import Workers

_SHARES = (np.arange(20) + 0.5) / 20
# Student's t predicts a median, so it is tried only past this kurtosis, and must then have the smaller errors too.
_HEAVY_TAILS = 8.0
_MARGIN_OF_STUDENT = 0.97
# In nats. Under these the noise cannot vary freely and held-out rows do not scale it, so they lose a close call.
_MARGIN_OF_LOG_LINKS = 10.0
_MARGIN_OF_COUNTS = 1.02  # Whole numbers get whole intervals, unless that costs more than this.
# A scale whose errors are so many times the least is out, however likely it makes the small targets.
_FAR_WORSE = 1.3
_FEWEST_ROWS_FOR_VARYING_NOISE, _PILE = 20, 0.15


class Trial(NamedTuple):
    """The scores are of left-out rows, in y's own units."""

    response: Response
    log_evidence: float
    crps: float  # the continuous ranked probability score, which judges the error bars too
    rms_error: float
    kurtosis: float
    below_zero: bool  # whether some interval reached under 0
    # The final fit goes on from these.
    data: Data | SampledTable
    table: Table
    climb: Climb


def compare_responses(
    spec: TiedSpec, data: Data | LargeTable, fixed: Mapping[str, Any], workers: Workers
) -> tuple[list[Trial], Trial]:
    """Return the trials of all that suits the targets and agrees with what is `fixed`, and the best of them."""
    spec = replace(spec, response=Response(**fixed, count_copies_once=True))
    table = Table.of(spec, sample := sampled(spec, data, workers))
    y, given = table.observed.y, table.observed.given
    rows = {"y_std": given.y_std is not None, "exposure": given.exposure is not None}
    # Targets that pile up at their least value are met exactly, and would draw a noise that varies down to nothing.
    piled = np.average(y == y.min(), weights=table.observed.weights) > _PILE
    varies = table.n_rows >= _FEWEST_ROWS_FOR_VARYING_NOISE and not piled and "noise" not in fixed
    plain = replace(spec.response, censored=given.censored is not None)
    if rows["exposure"] and not {"likelihood", "transform"} & fixed.keys():
        plain = replace(plain, likelihood=_of_a_rate(y))
    if "limits" not in fixed and not (cut := replace(plain, limits=piles(table.observed))).conflict(**rows):
        plain = cut
    plain.require_amounts(table.observed)

    def tried(**choices: Any) -> Iterator[Trial]:
        response = replace(plain, **choices)
        if varies and "noise" not in response.family.refuses:
            response = replace(response, noise="varying")
        if not (choices.keys() & fixed.keys() or response.conflict(**rows)):
            announce(f"Trying {response.transform or response.likelihood}")
            yield _trial(replace(spec, response=response), sample, table, workers)

    trials = [*tried()]
    if y.min() >= 0 and y.max() > 1.5 * y.min():
        trials += [*tried(transform="sqrt"), *(tried(transform="log") if y.min() > 0 else ())]
    best = _best(trials, y)
    # A family whose only point mass is at 0 cannot stand in for any other limit.
    if plain.limits in (None, (0.0, np.inf)) and not rows["exposure"]:
        lifted = {"limits": None} if plain.limits else {}
        skewed = "tweedie" if plain.limits else "gamma" if y.min() > 0 and best.response.transform else None
        for other in tried(likelihood=skewed, **lifted) if skewed else ():
            trials.append(other)
            likelier = other.log_evidence > best.log_evidence + _MARGIN_OF_LOG_LINKS
            best = other if likelier and other.crps < _MARGIN_OF_COUNTS * best.crps else best
        for counts in tried(likelihood="negative_binomial", **lifted) if look_like_counts(y) else ():
            trials.append(counts)
            best = counts if counts.crps < _MARGIN_OF_COUNTS * best.crps else best
    if best.kurtosis > _HEAVY_TAILS or wild(y).any():
        for robust in tried(likelihood="student"):
            trials.append(robust)
            if robust.crps < _MARGIN_OF_STUDENT * best.crps and robust.rms_error < 1.01 * best.rms_error:
                best = robust
    return trials, best


def _of_a_rate(y: Floats) -> str:
    """Name the family of a target that has an exposure. Sums of money may be whole too, but seldom 1, 2 or 3."""
    small, zeros = np.sum((y > 0) & (y <= 5)), np.sum(y == 0)
    if np.all(y == np.round(y)) and (
        small > min(zeros, len(y) - zeros) / 10 or 0 < y.min() <= y.max() < 1e4 or not y.any()
    ):
        return "negative_binomial"
    return "gamma" if y.min() > 0 else "tweedie"


def _best(trials: list[Trial], y: Floats) -> Trial:
    """The evidence is the steadier judge, but a root has no density at 0 unless that is a limit."""
    least = min(trial.rms_error for trial in trials)
    sound = [trial for trial in trials if trial.response.censored or not trial.rms_error > _FAR_WORSE * least]
    floor = trials[0].response.limits or (-np.inf,)
    by_evidence = y.min() > 0 or y.min() == floor[0] or trials[0].response.censored
    return min(sound, key=lambda trial: -trial.log_evidence if by_evidence else trial.crps)


def _trial(spec: TiedSpec, data: Data | SampledTable, table: Table, workers: Workers) -> Trial:
    response, y = spec.response, table.observed.y[table.sampled]
    sample, climb = scaled_sample(spec, table), additive_fit(spec, table, workers)
    (problem,), held_out, weights = climb.problems, left_out(climb), sample.weights
    exposure = sample.exposure[sample.row]
    departures = (sample.y - sample.means(sample.y)[sample.row]) / problem.scale
    if response.family.link == "log":
        departures /= np.exp(problem.offset + climb.outputs[0][0, sample.row]) * exposure
    means = problem.offset + problem.scale * held_out.without(sample.row, departures)
    variances, noise = problem.scale**2 * held_out.variances[0, sample.row], np.zeros(len(y))
    rough, kurtosis = response.rough_outputs(sample), 0.0
    if response.magnified:
        means = np.minimum(means, rough.max() + np.ptp(rough) / 4)
        variances = np.minimum(variances, max(float(np.var(rough)), 1e-12))
    if isinstance(problem, Student):
        noise = problem.scale**2 * problem.own.variances
        squares: Floats = (sample.y - means) ** 2 / (variances + noise)
        kurtosis = float(
            np.average(squares**2, weights=weights) / (np.average(squares, weights=weights) ** 2 or 1.0)
        )
    parameters, way = problem.parameters(climb.posteriors[0]), TRANSFORMS[response.transform]
    if isinstance(problem, Censored):
        noise = noise + 1 / parameters["noise_precision"]
    limited = Limited(response.transform, response.limits) if response.limits else way
    exact = weights if sample.sides is None else weights * (sample.sides == 0)
    stated = response.family.predictive(
        Outputs(
            (means + np.log(exposure))[:, None],
            variances[:, None, None],
            noise,
            True,
            parameters,
            limited,
            exposure,
        )
    )
    misses = y - stated.ppf(_SHARES[:, None])
    crps = 2 * np.maximum(_SHARES[:, None] * misses, (_SHARES[:, None] - 1) * misses).mean(axis=0)
    return Trial(
        response,
        climb.log_evidence() + float(exact @ way.log_slopes(y)),
        float(np.average(crps, weights=weights)),
        float(np.sqrt(np.average((y - stated.mean()) ** 2, weights=weights))),
        kurtosis,
        bool(np.any(misses[0] > y)),
        data,
        table,
        climb,
    )
