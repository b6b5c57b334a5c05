"""The first stage of a fit: each input's own terms, without any interaction."""

from dataclasses import replace

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.tied.climb import Climb, no_terms
from bayes_prml.core.tied.held_out import left_out
from bayes_prml.core.tied.likelihood import log_unit, problems_of, rough_outputs
from bayes_prml.core.tied.noise import vary_noise
from bayes_prml.core.tied.passes import scaled
from bayes_prml.core.tied.screening import most_promising
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.table import Table
from bayes_prml.core.workers import Workers

ROUGH = 0.5  # nats; a stage that only prepares the next stops at steps this small
_LINES, _CURVES = ("linear", "logarithm"), ("smooth", "rough")
_MOST_LINES = 1200
_FUNCTIONS_FOR_CURVES, _ROWS_FOR_ONE_MORE = 200, 8


def additive_fit(spec: TiedSpec, table: Table, sample: Observations, workers: Workers) -> Climb:
    """Return a rough fit of the `sample`, whose targets are on the model's scale."""
    response = one_against_the_rest(spec.response)
    problems = problems_of(response, sample, workers)
    climb = Climb(problems, table.Z, no_terms(log_unit(response, sample, problems[0])), workers)
    lines = [block for block in table.offer.blocks if block.kind in _LINES]
    curves = [block for block in table.offer.blocks if block.kind in _CURVES]
    if len(lines) > _MOST_LINES:
        climb.ascend(ROUGH, 4)
    climb.add(most_promising(climb, lines, _MOST_LINES))
    if climb.blocks and not sample.n_classes:
        shared = _shared_log_variance(climb.phi[1:], rough_outputs(response, sample, problems[0]))
        climb.variances = replace(climb.variances, logs=np.maximum(climb.variances.logs, shared))
    climb.add([block for block in table.offer.blocks if block.kind not in _LINES + _CURVES])
    room = _FUNCTIONS_FOR_CURVES + len(table.Z) // _ROWS_FOR_ONE_MORE
    if sum(len(block.gains) for block in curves) > room:
        climb.ascend(ROUGH, 5)
    climb.add(most_promising(climb, curves, room))
    climb.ascend(ROUGH, 4)
    if response.noise == "varying":
        vary_noise(climb, left_out(climb), table.X, table.columns[:0], spec)
    climb.prune()
    climb.ascend(ROUGH, 8)
    return climb


def weighed_by_subject(spec: TiedSpec, table: Table, workers: Workers) -> Table:
    """Divide each row's weight by Kish's design effect, 1 + (the subject's other rows) × their errors' correlation."""
    observed, subjects = table.observed, table.sampled_subjects
    assert table.subjects is not None
    assert subjects is not None
    climb = additive_fit(spec, table, scaled(spec.response, observed, table.copies)[table.sampled], workers)
    errors = np.array([each.at_rows.slopes[0] for each in climb.posteriors])
    errors /= np.sqrt([each.at_rows.curvatures[0, 0] for each in climb.posteriors])
    sizes, squares = np.bincount(subjects), float(np.square(errors).sum()) or 1.0
    within = sum(float(np.square(np.bincount(subjects, each)).sum()) for each in errors) - squares
    correlation = np.clip(within / max(int(sizes @ (sizes - 1)), 1) / (squares / sizes.sum()), 0.0, 1.0)
    effects = 1 + (np.bincount(table.subjects) - 1) * correlation
    return replace(
        table, observed=replace(observed, weights=observed.weights / effects[table.subjects][observed.row])
    )


def one_against_the_rest(response: Response) -> Response:
    """The terms of a softmax are chosen with each class against the rest, which is far quicker."""
    return replace(response, likelihood="ovr") if response.likelihood == "softmax" else response


def _shared_log_variance(lines: Floats, targets: Floats) -> float:
    """Return the best ln(1/α) for all the lines together, over every ratio of it to the noise.

    Where the inputs are nearly collinear, as a spectrum's are, the evidence has a far better peak than the nearest.
    """
    targets, ratios = targets - targets.mean(), np.exp(np.arange(-8.0, 14.0))[:, None]
    _, singular, axes = np.linalg.svd(lines, full_matrices=False)
    shrunk = ratios * singular**2
    noise = np.maximum(targets @ targets - shrunk / (1 + shrunk) @ (axes @ targets) ** 2, 1e-12) / len(
        targets
    )
    best = np.argmin(len(targets) * np.log(noise) + np.log1p(shrunk).sum(axis=1))
    return float(np.log(ratios[best, 0] * noise[best]))
