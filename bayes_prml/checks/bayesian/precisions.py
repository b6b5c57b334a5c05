"""Whether a sparse model's functions and their precisions are a local optimum."""

import numpy as np

from bayes_prml.checks.bayesian.bases import Bases
from bayes_prml.checks.bayesian.candidates import least_alpha, nominate
from bayes_prml.checks.bayesian.evidence import Evidence, StoppingRule, check_optimum, check_pruned
from bayes_prml.checks.bayesian.penalties import check_kept
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import some
from bayes_prml.core.progress import announce

_UNTRIED = 500


def check_precisions(
    comparisons: Comparisons,
    bases: Bases,
    posterior: FittedPosterior,
    reference: Reference,
    penalty: float,
    tol: float,
    rng: np.random.Generator,
) -> Evidence:
    """Judge that no re-estimate, addition or deletion gains `tol` nats, and return the evidence that was stated."""
    nominees = nominate(bases, posterior, reference.peak, penalty)
    announce("Check: maximising the evidence in PyMC")
    evidence = Evidence(posterior, reference, nominees)
    least = np.maximum(least_alpha(posterior, reference.peak), bases.floors(posterior.source))
    if bases.min_alpha:
        shortfall = np.maximum(bases.floors(posterior.source) - posterior.alpha, 0.0)
        comparisons.compare("precisions below min_alpha", shortfall, 0.0, ROUNDING * bases.min_alpha)
    rule = StoppingRule(tol, least, posterior.likelihood.greatest_beta)
    check_optimum(comparisons, posterior, reference, evidence, rule, rng)
    check_pruned(comparisons, reference, evidence, nominees, tol)
    if bases.data.tried is not None:
        _report_the_untried(comparisons, bases, posterior, reference, penalty, rng)
    if penalty:
        comparisons.note(
            f"Adding a basis other than the bias had a penalty of {penalty:.3g} nats, which deleting one saved."
        )
        check_kept(comparisons, posterior, reference, penalty, bases.min_alpha, tol)
    return evidence


def _report_the_untried(
    comparisons: Comparisons,
    bases: Bases,
    posterior: FittedPosterior,
    reference: Reference,
    penalty: float,
    rng: np.random.Generator,
) -> None:
    """Measure what a staged fit gave up, on a sample of the rows that its last stage did not try as vectors."""
    data, tried = bases.data, bases.candidates()[0]
    untried = np.setdiff1d(data.rows[:0] if data.model.kernel is None else data.rows, tried)
    others = untried[some(len(untried), _UNTRIED, rng)]
    note = f"The fit was staged, so it is judged as an optimum among the {len(tried):,} candidates that it tried last."
    if len(others):
        nominees = nominate(bases, posterior, reference.peak, penalty, others)
        gain = Evidence(posterior, reference, nominees).best_gain(nominees)
        comparisons.report("evidence gained by adding a basis that was not tried", 0.0, gain)
        note += f" Of {len(others):,} other rows, taken at random, the best would add {gain:.2g} nats."
    comparisons.note(note)
