"""The first stage of a fit: each input's own terms, without any interaction."""

from dataclasses import replace

import numpy as np
from scipy.special import binom

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.tied.climb import Climb, no_terms
from bayes_prml.core.tied.evidence import determined
from bayes_prml.core.tied.held_out import left_out
from bayes_prml.core.tied.likelihood import log_unit, problems_of, rough_outputs
from bayes_prml.core.tied.noise import vary_noise
from bayes_prml.core.tied.passes import scaled
from bayes_prml.core.tied.screening import forward_selection, most_promising
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.table import Table
from bayes_prml.core.workers import Workers

ROUGH = 0.5  # nats; a stage that only prepares the next stops at steps this small
_LINES, _CURVES = ("linear", "logarithm"), ("smooth", "rough")
_MOST_LINES = 1200
_FUNCTIONS_FOR_CURVES, _ROWS_FOR_ONE_MORE = 200, 8


def additive_fit(spec: TiedSpec, table: Table, workers: Workers) -> Climb:
    """Return a rough fit of the table's sample."""
    response, sample = one_against_the_rest(spec.response), scaled_sample(spec, table)
    problems = problems_of(response, sample, workers)
    climb = Climb(problems, table.Z, no_terms(log_unit(response, sample, problems[0])), workers)
    # At the mean, the parabola of a far smaller amount is too flat to guide a step.
    if problems[0].link == "log":
        climb.outputs = [rough_outputs(response, sample, problems[0])[None]]
    if table.copies == 1:  # Otherwise a row's repeats are copies, and are left out together.
        climb.one_of_each = np.minimum(1 / sample.totals, 1.0)
    lines = [block for block in table.offer.blocks if block.kind in _LINES]
    curves = [block for block in table.offer.blocks if block.kind in _CURVES]
    if len(lines) > _MOST_LINES:
        climb.ascend(ROUGH, 4)
    climb.add(most_promising(climb, lines, _MOST_LINES))
    if climb.blocks and not sample.n_classes:
        _start_the_lines(climb, rough_outputs(response, sample, problems[0]), wide=table.is_wide)
    climb.add([block for block in table.offer.blocks if block.kind not in _LINES + _CURVES])
    room = _FUNCTIONS_FOR_CURVES + len(table.Z) // _ROWS_FOR_ONE_MORE
    if sum(len(block.gains) for block in curves) > room:
        climb.ascend(ROUGH, 5)
    # Of a wide table's many curves some would gain by chance, and then take up the noise.
    climb.add(most_promising(climb, curves, room, np.log(1 + len(curves)) if table.is_wide else -np.inf))
    climb.ascend(ROUGH, 4)
    if response.noise == "varying":
        vary_noise(climb, left_out(climb), table.X, table.columns[:0], spec)
    climb.prune()
    climb.ascend(ROUGH, 8)
    return climb


def scaled_sample(spec: TiedSpec, table: Table) -> Observations:
    return scaled(spec.response, table.observed, table.copies)[table.sampled]


def weighed_by_subject(table: Table, climb: Climb) -> Table:
    """Divide each row's weight by Kish's design effect, 1 + (the subject's other rows) × their errors' correlation."""
    observed, subjects = table.observed, table.sampled_subjects
    assert table.subjects is not None
    assert subjects is not None
    errors = np.array([each.at_rows.slopes[0] for each in climb.posteriors])
    errors /= np.sqrt([each.at_rows.curvatures[0, 0] for each in climb.posteriors])
    sizes, squares = np.bincount(subjects), float(np.square(errors).sum()) or 1.0
    within = sum(float(np.square(np.bincount(subjects, each)).sum()) for each in errors) - squares
    correlation = np.clip(within / max(int(sizes @ (sizes - 1)), 1) / (squares / sizes.sum()), 0.0, 1.0)
    effects = 1 + (np.bincount(table.subjects) - 1) * correlation
    return replace(
        table,
        observed=replace(observed, weights=observed.weights / effects[table.subjects][observed.row]),
        correlation=float(correlation),
    )


def tempered(table: Table, climb: Climb) -> Table:
    """Divide the weights by how much more the rows scatter than their likelihood says, as a quasi-likelihood does.

    Real amounts have longer tails than a Gamma's, and the fit would take each large one for a sign of structure.
    """
    at = climb.posteriors[0].at_rows
    # Pearson's statistic, over the share of the rows that the weights have not used up.
    left = 1 - float(determined(climb.posteriors[0]).sum()) / max(table.n_rows, 1.0)
    excess = float(np.square(at.slopes).sum() / at.curvatures.sum()) / max(left, 0.5)
    return replace(table, copies=table.copies * max(excess, 1.0))


def one_against_the_rest(response: Response) -> Response:
    """The terms of a softmax are chosen with each class against the rest, which is far quicker."""
    return replace(response, likelihood="ovr") if response.likelihood == "softmax" else response


def _start_the_lines(climb: Climb, targets: Floats, *, wide: bool) -> None:
    """The evidence of many lines has several peaks, so start near the best of two kinds.

    All may matter alike, as in a spectrum, whose peak lies at a far greater variance than the nearest. Or a few of a
    wide table's may be all that matter, and then the others would only take up the noise.
    """
    lines, targets = climb.phi[1:], targets - targets.mean()
    shared, misfit = _all_alike(lines, targets)
    few, misfit_of_few = _a_few(lines, targets) if wide else (np.empty(0, np.intp), np.inf)
    if misfit_of_few < misfit:
        climb.keep(np.isin(np.arange(len(lines)), few))
    else:
        climb.variances = replace(climb.variances, logs=np.maximum(climb.variances.logs, shared))


def _a_few(lines: Floats, targets: Floats) -> tuple[Ints, float]:
    """Return the lines that forward selection keeps, and their extended BIC (Chen and Chen 2008)."""
    n, floor = len(targets), 1e-12 * len(targets)
    picked = forward_selection(lines, targets[None], np.ones(n), n // 3, floor)
    explained = np.cumsum(np.r_[0.0, targets @ np.linalg.qr(lines[picked].T)[0]] ** 2)
    counts = np.arange(len(explained))
    misfits = n * np.log(np.maximum(targets @ targets - explained, floor) / n) + counts * np.log(n)
    misfits += 2 * np.log(binom(len(lines), counts))
    return picked[: misfits.argmin()], float(misfits.min())


def _all_alike(lines: Floats, targets: Floats) -> tuple[float, float]:
    """Return the best ln(1/α) for all the lines together, and minus twice its log evidence but for a constant."""
    ratios = np.exp(np.arange(-8.0, 14.0))[:, None]
    _, singular, axes = np.linalg.svd(lines, full_matrices=False)
    shrunk = ratios * singular**2
    noise = np.maximum(targets @ targets - shrunk / (1 + shrunk) @ (axes @ targets) ** 2, 1e-12) / len(
        targets
    )
    best = np.argmin(misfits := len(targets) * np.log(noise) + np.log1p(shrunk).sum(axis=1))
    return float(np.log(ratios[best, 0] * noise[best])), float(misfits[best])
