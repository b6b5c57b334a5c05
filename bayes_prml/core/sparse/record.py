"""Lays a solver's posteriors out as a fitted record, in the caller's units."""

from dataclasses import replace

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask, consecutive_slices
from bayes_prml.core.families.base import Family, output_moments
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.dictionary import Dictionary


def record(name: str, problems: list[Family], posteriors: list[Posterior]) -> SparseModel:
    """Lay the posteriors out output by output, over the functions that any of them kept."""
    first, dictionary, has_bias = problems[0], problems[0].dictionary, problems[0].dictionary.has_bias
    numbers = np.concatenate([k * first.n_weights + each.design.numbers for k, each in enumerate(posteriors)])
    outputs, functions = np.divmod(numbers, dictionary.size)
    kept, columns = _kept_in_callers_order(dictionary, functions)
    units = first.scale / np.concatenate([[1.0], *(part.units for part in dictionary.parts)])[functions]

    shape, place = (len(problems) * first.n_outputs, 1 + sum(map(len, kept))), (outputs, columns[functions])
    alpha, mean = np.full(shape, np.inf), np.zeros(shape)
    alpha[place] = np.concatenate([each.beta * each.ridges for each in posteriors]) / units**2
    mean[place] = np.concatenate([each.mean for each in posteriors]) * units
    chosen = tuple(part.functions(own) for part, own in zip(dictionary.parts, kept, strict=True))
    weights = mean[:, 1:]
    return SparseModel(
        functions=chosen,
        likelihood=name,
        weights=weights,
        intercept=mean[:, 0] + first.offset - weights @ np.concatenate([each.means for each in chosen]),
        alpha=alpha[:, 0 if has_bias else 1 :],
        covariance=_covariance(posteriors, units, np.isfinite(alpha), place, has_bias),
        has_bias=has_bias,
        offset=first.offset,
        parameters=first.parameters(posteriors[0]),
        noise=noise_record(first),
    )


def noise_record(likelihood: Family) -> SparseModel | None:
    """Return the record of a noise that varies."""
    if (found := likelihood.noise_model()) is None:
        return None
    # Steps in several inputs could add up to more, or less, than at any training row.
    means, variances = output_moments(found[1])
    bounds = float(means.min()), float(means.max()), min(float(variances.max()), 1.0)
    return replace(record("log_variance", [found[0]], [found[1]]), bounds=bounds)


def _kept_in_callers_order(dictionary: Dictionary, functions: Ints) -> tuple[list[Ints], Ints]:
    """Return each part's kept functions, sorted by label, and the column of the record for every function."""
    used = dictionary.by_part(np.unique(functions))
    kept = [own[np.argsort(part.labels[own])] for part, own in zip(dictionary.parts, used, strict=True)]
    order = np.concatenate([own + start for own, start in zip(kept, dictionary.starts, strict=False)])
    columns = np.zeros(dictionary.size, dtype=np.intp)
    columns[order] = np.arange(1, len(order) + 1)
    return kept, columns


def _covariance(
    posteriors: list[Posterior], units: Floats, active: Mask, place: tuple[Ints, Ints], has_bias: bool
) -> Floats:
    """Return the covariance of each output's bias and unpruned weights. A pruned bias gets a row of zeros."""
    covered = active.copy()
    covered[:, 0] = has_bias
    slots = (np.cumsum(covered) - 1).reshape(covered.shape)[place]
    covariance = np.zeros((covered.sum(), covered.sum()))
    runs = consecutive_slices(np.array([len(posterior.mean) for posterior in posteriors]))
    for posterior, own in zip(posteriors, runs, strict=True):
        covariance[np.ix_(slots[own], slots[own])] = posterior.covariance * np.outer(units[own], units[own])
    return covariance
