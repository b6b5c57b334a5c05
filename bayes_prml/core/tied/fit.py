"""One whole fit with tied precisions: from a spec and the rows to the same record that the book's RVM has."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.families.base import Own
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import TEMPERED
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.bands import exponential_bounds
from bayes_prml.core.sparse.diagnostics import Diagnostics
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.staged.rows import LocalRows, Total
from bayes_prml.core.sparse.staged.rows import Rows as StoredRows
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.tied.additive import ROUGH, additive_fit, tempered, weighed_by_subject
from bayes_prml.core.tied.calibration import error_scale, scatter_of_subjects
from bayes_prml.core.tied.choice import Trial
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.close import MOST_CENTRES, close_fit, left_out_error
from bayes_prml.core.tied.crossing import with_cells
from bayes_prml.core.tied.held_out import left_out
from bayes_prml.core.tied.likelihood import is_gaussian, problems_of, rough_outputs
from bayes_prml.core.tied.monotone import constrained
from bayes_prml.core.tied.noise import VaryingNoise, vary_noise
from bayes_prml.core.tied.passes import Pass, Summit, over_all_rows, scaled
from bayes_prml.core.tied.record import functions_of, recorded
from bayes_prml.core.tied.reduction import reduced
from bayes_prml.core.tied.roster import Roster
from bayes_prml.core.tied.sample import sampled
from bayes_prml.core.tied.screening import add_products, most_promising
from bayes_prml.core.tied.shares import overview
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.table import Table
from bayes_prml.core.tied.terms import pairs, ridge
from bayes_prml.core.tied.unseen import with_unseen
from bayes_prml.core.tied.widths import Widths
from bayes_prml.core.workers import OneBlock, Workers

_MOST_STEPS = 200
# Without a date, a logarithm or a root is predicted at most this share of its range above the largest target.
_ABOVE = 0.1
_CENTRES, _MOST_CENTRES = 250, 700  # for a thousand rows, and for any number
_MOST_PARTNERS, _FUNCTIONS_FOR_PAIRS = 24, 150
_RUNS_FOR_A_WIDTH = 5
# Rows that only look like one subject's, as when a column is computed from two others, have errors no more alike.
_UNRELATED = 0.02
MOST_SOFTMAX_WEIGHTS = 6000


def fit_tied(
    spec: TiedSpec, data: Data | LargeTable, workers: Workers, trial: Trial | None = None
) -> SparseModel:
    """Maximise the evidence times the hyperprior of the precisions. A `trial` of the same rows has made a start."""
    response, continuous = spec.response, spec.response.likelihood in TEMPERED
    data = sampled(spec, data, workers) if trial is None else trial.data
    table = unweighed = Table.of(spec, data) if trial is None else trial.table
    announce("Fitting each input's terms")
    climb = (
        trial.climb
        if trial and trial.response.limits == response.limits
        else additive_fit(spec, table, workers)
    )
    if table.too_many_subjects:
        climb = additive_fit(spec, table := weighed_by_subject(table, climb), workers)
    n_cases = table.n_rows if isinstance(data, Data) else round(data.weight / table.copies)
    if continuous:
        climb = additive_fit(spec, table := tempered(table, climb), workers)
    observed = scaled(response, table.observed, table.copies)
    sample = observed[table.sampled]
    announce("Fitting the interactions")
    n_rows = len(observed.first) if isinstance(data, Data) else data.n_rows
    if response.noise == "little":
        (climb, widths), noise = close_fit(table, climb), None
    else:
        widths, noise = _interactions(spec, table, climb, n_rows)
    converged = climb.ascend(spec.tol, spec.max_iter or _MOST_STEPS)
    refit = partial(fit_tied, workers=workers)
    scale = spec.bands.error_scale * error_scale(spec, table, sample, climb, widths, noise, refit)
    error = (
        left_out_error(climb, widths, sample, response.transform) if len(table.Z) <= MOST_CENTRES else None
    )
    if (
        response.noise == "little"
    ):  # The widths rest on few runs each, and are less sure than a first order shows.
        scale = max(scale, spec.bands.error_scale) * float(
            np.sqrt(1 + _RUNS_FOR_A_WIDTH * len(table.columns) / table.n_rows)
        )
    of_subjects = scatter_of_subjects(spec, table, climb, scale)
    if response.likelihood == "softmax":
        converged = _as_softmax(spec, climb, sample)
    converged &= climb.find_mode()
    summit = Summit(
        climb.posteriors, climb.variances, climb.log_evidence() + observed.log_jacobian, converged
    )
    if not table.is_whole or isinstance(data, LargeTable):
        summit = _on_all_rows(spec, table, data, climb, noise)

    model = replace(
        recorded(climb, summit.posteriors, summit.variances, table.offer, response.likelihood),
        transform=response.transform,
        error_scale=scale,
        nonnegative=spec.bands.nonnegative and not (response.magnified or response.limits),
        limits=response.limits,
        has_exposure=observed.given.exposure is not None,
        noise=None if noise is None else noise.model,
        pilot=None if noise is None else noise.pilot,
        bounds=_bounds(spec, observed),
        diagnostics=Diagnostics(
            summit.log_evidence,
            0.0,
            climb.n_iter,
            summit.converged,
            table.copies,
            weighed_by_subject=table.too_many_subjects,
            left_out_error=error,
        ),
    )
    model, lost = constrained(model, spec.monotone, table.X) if spec.monotone else (model, 0.0)
    # With no interactions, a class's log odds must be the plain sum of the curves.
    if spec.monotone or (sample.n_classes and spec.kernel is None and "products" not in spec.kinds):
        model = replace(model, steady=_usual_uncertainty(model, climb, summit, table.X))
    first, errors = climb.problems[0], None
    if not sample.n_classes:
        errors = first.scale * (rough_outputs(response, sample, first) - climb.outputs[0][0])
    model = with_unseen(
        model, spec, table.X, float(np.exp(climb.variances.unit)) * first.scale**2, errors, of_subjects, lost
    )
    model = model if spec.max_functions is None else reduced(model, table.X, spec.max_functions)
    if _may_have_cells(spec, table, climb):
        model = with_cells(model, spec, unweighed, _all_rows(unweighed, data, workers), workers)
    if model.has_exposure or continuous:
        rows = data.rows if isinstance(data, LargeTable) else LocalRows(data, workers)
        model = replace(model, balance=_balance(model, rows))
    seen = overview(model, table.X, sample.totals, n_cases)
    return replace(model, diagnostics=replace(model.diagnostics, overview=seen))


def _usual_uncertainty(model: SparseModel, climb: Climb, summit: Summit, X: Floats) -> tuple[float, float]:
    """Return the mean variance of the outputs at the rows X, and their mean factor of the noise."""
    variances = [
        np.square(each.whitener[:, : len(climb.phi)] @ climb.phi).sum(axis=0) for each in summit.posteriors
    ]
    return float(np.mean(variances)) * climb.problems[0].scale ** 2, float(
        np.mean(model.noise_factors(X, climb.phi.T))
    )


def _balance(model: SparseModel, rows: StoredRows) -> float:
    """Only under Poisson's likelihood do the fitted means add up to the targets by themselves."""
    seen, predicted = rows.reduce(partial(_totals, model), add).value
    return float(np.log(seen / predicted)) if seen else 0.0


def _totals(model: SparseModel, block: Data) -> Total:
    means = np.exp(np.clip(model.output(block.X, OneBlock()), *(model.bounds or ())[:2]))
    return Total(
        block.weights
        @ np.column_stack([block.y, means * (1.0 if block.exposure is None else block.exposure)])
    )


def _interactions(
    spec: TiedSpec, table: Table, climb: Climb, n_rows: int
) -> tuple[Widths | None, VaryingNoise | None]:
    """Add the surface, the products that it leaves a need for, and a noise that varies."""
    used = climb.shares()
    # In a wide table, an input without any term of its own would let the surface fit the noise.
    coordinates = [each for each in table.offer.coordinates if not table.is_wide or each.inputs[0] in used]
    widths = None if spec.kernel is None else Widths.start(climb, coordinates, spec.kernel, _CENTRES)

    def ascend(most: int) -> None:
        if widths is None:
            climb.ascend(ROUGH, most)
            return
        climb.settle()
        for _ in range(most):
            if widths.step() < ROUGH:
                break

    ascend(3)
    if spec.monotone and spec.kernel is not None:
        _add_pairs(spec, table, climb)
        ascend(3)
    for _ in range(2 if "products" in spec.kinds else 0):
        if not add_products(climb, table.offer.steps):
            break
        ascend(2)
    climb.prune()
    ascend(6)
    if widths is not None:
        widths.try_the_smoothest()
        widths.recentre(min(int(_CENTRES * max(n_rows / 1000, 1) ** 0.4), _MOST_CENTRES), n_rows)
        ascend(1)
    if spec.response.noise != "varying":
        return widths, None
    return widths, vary_noise(climb, left_out(climb, widths), table.X, table.columns, spec)


def _add_pairs(spec: TiedSpec, table: Table, climb: Climb) -> None:
    """A monotone input is not on the surface, so it meets the others along one ridge, and one at a time."""
    shares, lines = climb.shares(), [block.inputs[0] for block in climb.blocks if block.kind == "linear"]
    # Without its line, a monotone input would have nothing to outweigh a pair's fall with.
    ranked = sorted((k for k in shares if k in lines or k not in spec.monotone), key=lambda k: -shares[k])
    offered = pairs(table.offer, ranked[:_MOST_PARTNERS], spec.monotone, table.Z)
    if (found := ridge(table.offer, climb.blocks, climb.Z, climb.outputs[0][0], spec.monotone)) is not None:
        climb.Z = np.column_stack([climb.Z, table.offer.parts[-1].values(climb.Z)])
        climb.add([found.standardised(climb.Z)])
        climb.ascend(ROUGH, 3)
    climb.add(most_promising(climb, offered, _FUNCTIONS_FOR_PAIRS, 0.0))


def _as_softmax(spec: TiedSpec, climb: Climb, sample: Observations) -> bool:
    if (count := sample.n_classes * len(climb.phi)) > MOST_SOFTMAX_WEIGHTS:
        raise ValueError(
            f"A softmax of {sample.n_classes} classes would have {count:,} weights here, and the limit is "
            f"{MOST_SOFTMAX_WEIGHTS:,}. Use multi_class='ovr'."
        )
    outputs = np.vstack(climb.outputs)
    climb.problems, climb.outputs = (
        problems_of(spec.response, sample, climb.workers),
        [outputs - outputs.mean(axis=0)],
    )
    return climb.ascend(spec.tol, spec.max_iter or _MOST_STEPS)


def _may_have_cells(spec: TiedSpec, table: Table, climb: Climb) -> bool:
    """Cells are judged on rows that are left out one by one, which says nothing of new subjects or of later times."""
    observed, response = table.observed, spec.response
    by_row = spec.folds is None and observed.given.groups is None and table.correlation < _UNRELATED
    learned = response.noise != "little" and response.noise_precision is None and observed.known is None
    free = "products" in spec.kinds and not spec.monotone and spec.max_functions is None
    return (
        by_row and learned and free and (is_gaussian(climb.problems[0]) or response.likelihood == "bernoulli")
    )


def _all_rows(table: Table, data: Data | LargeTable, workers: Workers) -> StoredRows:
    return data.rows if isinstance(data, LargeTable) else LocalRows(table.observed.as_data(), workers)


def _on_all_rows(
    spec: TiedSpec, table: Table, data: Data | LargeTable, climb: Climb, noise: VaryingNoise | None
) -> Summit:
    rows, y = _all_rows(table, data, climb.workers), table.observed.y
    first, weights = climb.problems[0], np.array([each.mean for each in climb.posteriors])
    task = Pass(
        functions_of(climb, table.offer, climb.weights(), climb.variances.typical),
        spec.response,
        Own(first.offset, first.scale, first.parameters(climb.posteriors[0])),
        noise,
        table.copies,
        float(y.min(where=y > 0, initial=np.inf)) if spec.response.transform == "sqrt" else np.inf,
        weights,
        Roster.of(table, rows) if isinstance(data, LargeTable) else None,
    )
    return over_all_rows(climb, rows, task, spec.tol, known_errors=table.observed.known is not None)


def _bounds(spec: TiedSpec, observed: Observations) -> tuple[float, float, float] | None:
    """An exponential or a square would turn one far row into a prediction that outweighs all other errors."""
    if not spec.response.magnified:
        return None
    rough: Floats = spec.response.rough_outputs(observed)
    variance, reach = float(np.var(rough)), 4 * float(np.ptp(rough)) or 1.0
    if spec.response.exponential:
        least, greatest, widest = exponential_bounds(rough, 2 * variance)
    else:
        least, greatest, widest = float(rough.min()) - reach, float(rough.max()) + reach, (reach / 4) ** 2
    # The truth of a row that was cut off may lie far above every target, and so may a simulator's corner.
    if spec.response.noise == "little" or (observed.sides is not None and observed.sides.max() > 0):
        return least, max(greatest, float(rough.max()) + reach / 4), widest
    return least, greatest if spec.dates else min(greatest, float(rough.max()) + _ABOVE * reach / 4), widest
