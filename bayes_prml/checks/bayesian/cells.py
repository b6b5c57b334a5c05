"""The check of a large table's terms of cells. Each is a regression, to which the terms before it are an offset."""

import numpy as np

from bayes_prml.checks.bayesian.density import Density, find_peak
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import CEILING, Reference
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import Training, some
from bayes_prml.models import bayesian

_CELLS = 20


def check_cells(
    comparisons: Comparisons,
    data: Training,
    posterior: FittedPosterior,
    reference: Reference,
    rng: np.random.Generator,
) -> None:
    """Hold some of each term's effects and deviations against PyMC's."""
    if not (terms := data.record.functions[1].cells):
        return
    X, likelihood = data.inputs(), posterior.likelihood
    outputs = posterior.outputs(reference.peak.mode)[:, 0]
    for number, term in enumerate(terms, 1):
        _, first, cells = np.unique(X[:, term.inputs], axis=0, return_index=True, return_inverse=True)
        means, variances = term.moments(X[first])
        fitted = np.flatnonzero(variances < term.prior)
        rows = np.isin(cells, chosen := fitted[some(len(fitted), _CELLS, rng)])
        design, t = cells[rows, None] == chosen, likelihood.t[rows]
        if data.record.likelihood == "bernoulli":
            weights = likelihood.weights[rows] / term.design_effect
            statement = bayesian.bernoulli_classifier(
                design, t, weight_precision=1 / term.prior, offset=outputs[rows], sample_weight=weights
            )
        else:
            precisions = likelihood.precisions[rows] / (term.noise_left * term.design_effect)
            statement = bayesian.gaussian_regression(
                design, t - outputs[rows], weight_precision=1 / term.prior, noise_precision=precisions
            )
        peak = find_peak(Density(statement), np.zeros(len(chosen)))
        deviations = np.linalg.norm(peak.root, axis=1)
        comparisons.compare(
            f"cells of term {number}: effects and deviations",
            np.array([means[chosen], np.sqrt(variances[chosen])]),
            np.array([peak.mode, deviations]),
            reference.mean_tolerance * deviations,
            ceiling=CEILING * deviations,
        )
        outputs = outputs + means[cells]
    comparisons.note(
        f"Up to {_CELLS} cells of each term were compared. Their inputs, their prior and the size of any noise were "
        "taken as given."
    )
