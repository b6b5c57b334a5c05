"""The check of a model with tied precisions, against the same hierarchical model in PyMC.

The functions, the shape of a noise that varies, and what is added for unseen rows are taken as given. The weights, the
precisions, the family's own parameters, the evidence and the predictions are judged.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from bayes_prml.checks.bayesian import families, monte_carlo, nuts
from bayes_prml.checks.bayesian.cells import check_cells
from bayes_prml.checks.bayesian.density import Density, Peak
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.probes import Probes
from bayes_prml.checks.bayesian.procedure import LOOSEST_TOL, affordable, can_sample, check_posterior
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.term_draws import by_term
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.convex.monotone import check_monotone
from bayes_prml.checks.data import OtherData, Training, some
from bayes_prml.core.arrays import Floats, Ints, Mask, covariance_root
from bayes_prml.models.bayesian import TiedHyperprior

_ROWS, _MOVED = 200, 100
# A precision at twice this share of its weights' curvature is at the solver's bound, and cannot fall.
_LEAST_PRECISION = 1e-11


def tied_posterior(data: Training) -> FittedPosterior:
    """Read the posterior of the bias and of the terms' weights, output after output, before any constraints."""
    record, functions, X = data.record, data.record.functions[1], data.inputs()
    if any(term.kind == "groups" for term in functions.terms):
        X = np.column_stack([X, _group_numbers(data)])
    design = np.column_stack([np.ones(len(X)), functions.of_terms(functions.derived.values(X)).T])
    count, size = len(record.weights), design.shape[1]
    fitted, mean = _fitted(record), np.column_stack([record.intercept, record.weights])
    if record.monotone is not None:
        mean[0, :size] = record.monotone.free
    mean[:, 0] -= record.offset
    return FittedPosterior(
        families.stated(data),
        np.tile(design, count),
        alpha=record.alpha.ravel()[fitted],
        mean=mean.ravel()[fitted],
        covariance=_covariance(record)[np.ix_(fitted, fitted)],
        names=[str(number) for number in range(count * size)],
        owner=np.repeat(np.arange(count), size),
        source=np.tile(
            np.repeat(np.arange(-1, len(functions.terms)), [1, *(each.count for each in functions.terms)]),
            count,
        ),
        cancelled=abs(record.offset),
        n_outputs=count,
    )


def obstacle(data: Training) -> str | None:
    """Say why the model has no statement, if it has none."""
    if data.model.max_functions is not None:
        return "max_functions projects a posterior on fewer functions. Check the same model without it."
    if data.record.diagnostics.weighed_by_subject:
        return "The subjects were too many for an intercept each, and their weighing has no statement."
    return None


def check_tied(
    comparisons: Comparisons, data: Training, rng: np.random.Generator, hierarchical: bool
) -> None:
    record, tol = data.record, min(data.model.tol, LOOSEST_TOL)
    if reason := obstacle(data):
        comparisons.not_judged("the posterior", reason)
        return
    if not affordable(comparisons, len(record.weights) * (1 + record.functions[1].n_in_terms)):
        return
    posterior = tied_posterior(data)
    if (reference := check_posterior(comparisons, data, posterior)) is None:
        return
    comparisons.note(
        "The basis functions, the shape of any varying noise, the factor on the error bars, and the variances for "
        "gaps, new levels and far values were taken as given."
    )
    likelihood, at = posterior.likelihood, some(len(posterior.design), _ROWS, rng)
    if record.functions[1].terms:
        _check_precisions(comparisons, data, posterior, reference, tol)
    likelihood.check_own_parameters(comparisons, posterior, reference, tol, rng)
    check_cells(comparisons, data, posterior, reference, rng)
    check_monotone(comparisons, data, reference.peak.mode, reference.peak.root, rng)
    if record.balance is not None:
        totals = [
            data.weights @ each
            for each in (data.model.predict(data.inputs(), exposure=data.given.exposure), data.y)
        ]
        comparisons.compare(
            "total of the fitted means",
            totals[0],
            totals[1],
            1e-9 * totals[0] + (0 if data.y.any() else totals[0]),
        )
    likelihood.compare_predictions(comparisons, *_probes(data, posterior, reference, at, rng))
    comparisons.note(
        f"Predictions were compared at {len(at):,} of the rows, and at {_MOVED} with gaps or far values."
    )
    if not can_sample(comparisons, len(posterior.mean), judged=False):
        return
    if likelihood.exact:
        run = monte_carlo.check_exact(comparisons, posterior, reference, at, rng)
    else:
        at_mode = likelihood.response(posterior.outputs(reference.peak.mode, at), at)
        run = monte_carlo.measure_laplace(comparisons, posterior, reference, at, at_mode, rng)
    comparisons.idata = by_term(data, posterior, run.points, rng, run.statistics)
    if hierarchical and record.functions[1].terms:
        _measure_full_bayes(comparisons, data, posterior, reference, at, rng)


def hierarchical_statement(data: Training, posterior: FittedPosterior, centring: Floats | float = 1.0) -> Any:
    """State the model with its precisions free."""
    terms, mine = data.record.functions[1].terms, posterior.owner == np.arange(posterior.n_outputs)[:, None]
    prior = TiedHyperprior(
        np.where(mine, posterior.alpha, np.inf) if posterior.n_outputs > 1 else posterior.alpha,
        terms=posterior.source,
        typical=[term.typical for term in terms],
        kinds=[term.kind for term in terms],
        centring=centring,
    )
    model = posterior.likelihood.statement(posterior, prior, slice(None), False)
    model.check_bounds = False
    return model


def full_bayes(
    data: Training, posterior: FittedPosterior, rng: np.random.Generator, draws: int
) -> tuple[nuts.Chains, Floats, Floats]:
    """Run NUTS over the precisions too. Return the run, and its draws of the weights and of each term's −ln α."""
    members, logs = _members(posterior), _log_variances(posterior)
    centring = (1 - posterior.alpha * posterior.covariance.diagonal()) @ members / members.sum(axis=0)
    centring = np.clip(centring, 0.0, 0.999)
    density, powers = Density(hierarchical_statement(data, posterior, centring)), members * (1 - centring) / 2
    # The fit only suggests where to start and how far to step, which changes nothing that the chains converge to.
    start, root, units = density.start.copy(), np.eye(len(density.start)), np.exp(-powers @ logs)
    z, variances = density.place("z"), density.place("log_variance")
    start[z], start[variances] = posterior.mean * units, logs
    root[z, z] = units[:, None] * covariance_root(posterior.covariance)
    run = nuts.sample(
        density, Peak(start, root, density.value(start), True), rng, draws=draws, target_accept=0.85
    )
    return run, run.points[..., z] * np.exp(run.points[..., variances] @ powers.T), run.points[..., variances]


def _measure_full_bayes(
    comparisons: Comparisons,
    data: Training,
    posterior: FittedPosterior,
    reference: Reference,
    at: Ints,
    rng: np.random.Generator,
) -> None:
    run, w, _ = full_bayes(data, posterior, rng, monte_carlo.DRAWS // 2)
    run.report(comparisons, "Hierarchical")
    fixed = np.linalg.norm(posterior.outputs(reference.peak.root.T, at), axis=0)
    ratio = posterior.outputs(w.reshape(-1, w.shape[-1]), at).std(axis=0) / fixed
    comparisons.report("Hierarchical: median ratio of the curve's deviations", 1.0, float(np.median(ratio)))
    comparisons.report("Hierarchical: largest ratio of the curve's deviations", 1.0, ratio.max())


def _check_precisions(
    comparisons: Comparisons, data: Training, posterior: FittedPosterior, reference: Reference, tol: float
) -> None:
    """Judge that the precisions are at a peak of the evidence times their hyperprior.

    By Fisher's identity its slope is that of the statement's density, averaged over the posterior of the weights. The
    prior depends on them only through their squares, so the average is the slope at their root mean squares.
    """
    members, logs, peak = _members(posterior), _log_variances(posterior), reference.peak
    tied = posterior.source >= 0
    comparisons.compare(
        "one precision for each term", -np.log(posterior.alpha[tied]), (members @ logs)[tied], 1e-9
    )
    density = Density(hierarchical_statement(data, posterior))
    point, place, covariance = density.start.copy(), density.place("log_variance"), peak.covariance
    point[density.place("w")], point[place] = np.sqrt(peak.mode**2 + covariance.diagonal()), logs
    slope = density(point)[1][place]
    curvatures = np.square(np.linalg.inv(peak.root)).sum(axis=0)
    slope[(slope > 0) & ((posterior.alpha < 2 * _LEAST_PRECISION * curvatures) @ members > 0)] = 0.0
    # The expected and the observed information, and the hyperprior's, which PyMC gives where the weights are 0.
    whitened, roots = peak.mode * np.sqrt(posterior.alpha), np.sqrt(posterior.alpha)
    known = np.eye(len(roots)) - covariance * roots * roots[:, None]
    point[density.place("w")] = 0.0
    information = members.T @ (known * (known + np.outer(whitened, whitened))) @ members / 2
    information += density.curvature(point, np.eye(len(point))[:, place])
    gain = float(slope @ np.linalg.solve(information, slope)) / 2
    comparisons.vanishes("nats gained by better precisions", gain, 2 * tol + reference.evidence_tolerance)


def _probes(
    data: Training, posterior: FittedPosterior, reference: Reference, at: Ints, rng: np.random.Generator
) -> tuple[Probes, Reference]:
    """Return some rows and some changed ones, with PyMC's posterior and the unseen functions' priors side by side."""
    record, seen = data.record, data.inputs()
    moved = rng.choice(seen, _MOVED)
    cells, spans = (
        (np.arange(_MOVED), rng.integers(seen.shape[1], size=_MOVED)),
        np.ptp(np.nan_to_num(seen), axis=0),
    )
    moved[cells] += np.where(rng.random(_MOVED) < 0.3, np.nan, rng.standard_normal(_MOVED) * spans[cells[1]])
    X = np.vstack([seen[at], moved])
    design = np.tile(
        np.column_stack([np.ones(len(X)), record.functions[1].centred(X).T]), posterior.n_outputs
    )
    fitted = _fitted(record)
    owner, weights = (
        np.repeat(np.arange(posterior.n_outputs), record.alpha.shape[1]),
        record.all_weights.ravel(),
    )
    root = block_diag(reference.peak.root, covariance_root(_covariance(record)[np.ix_(~fitted, ~fitted)]))
    # Monotone weights have been held against CVXPY's, which has fewer digits than a prediction.
    mode = (
        reference.peak.mode
        if record.monotone is None
        else weights[fitted] - record.offset * (posterior.source < 0)
    )
    peak = replace(reference.peak, mode=np.r_[mode, weights[~fitted]], root=root)
    order = np.argsort(~fitted, kind="stable")
    return Probes(X, replace(posterior, design=design[:, order], owner=owner[order])), replace(
        reference, peak=peak
    )


def _fitted(record: Any) -> Mask:
    """Mark the bias and the terms' weights of every output. The others keep their priors."""
    size = 1 + record.functions[1].n_in_terms
    return np.tile(np.arange(record.alpha.shape[1]) < size, len(record.weights))


def _covariance(record: Any) -> Floats:
    return np.asarray(record.covariance if record.covariance.ndim == 2 else block_diag(*record.covariance))


def _members(posterior: FittedPosterior) -> Floats:
    """Return 1 where a weight (row) belongs to a term (column)."""
    return np.asarray(posterior.source[:, None] == np.arange(posterior.source.max() + 1), dtype=np.float64)


def _log_variances(posterior: FittedPosterior) -> Floats:
    return np.asarray(-np.log(posterior.alpha[_members(posterior).argmax(axis=0)]))


def _group_numbers(data: Training) -> Ints:
    """The fit numbers the groups in the order of their labels."""
    if data.given.groups is None:
        raise OtherData(
            "The model has an intercept for each group.", "Pass the groups that it was fitted with."
        )
    return np.unique(np.asarray(data.table.groups)[data.table.weights > 0], return_inverse=True)[1]
