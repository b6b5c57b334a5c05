"""What the model would say of rows that it had not seen, in closed form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.terms.products import product, squared_lengths
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.likelihood import Rows
from bayes_prml.core.tied.widths import Widths

_STEPS_IN_A_FOLD = 3


class HeldOut(NamedTuple):
    """The mean and the variance of each output, shape (K, n), at these distinct `rows`."""

    rows: Ints
    means: Floats
    variances: Floats
    # A distinct row may have several targets. Without one that lies above their mean, the output is lower by this
    # share of the difference, on the output's scale.
    pulls: Floats

    def without(self, places: Ints, departures: Floats) -> Floats:
        """Return the one output's mean without each target, given its row's place and its departure from their mean."""
        return np.asarray(self.means[0, places] - self.pulls[0, places] * departures)


def left_out(climb: Climb, widths: Widths | None = None) -> HeldOut:
    """Leave out each observation in turn, and let the precisions and the widths move with it to first order.

    With those held fixed, the errors would be too small by whatever they had learned from the row.
    """
    root = np.linalg.inv(np.linalg.cholesky((climb if widths is None else widths).slope().information))
    found = []
    for posterior in climb.posteriors:
        (outputs,), (slopes,), ((curvatures,),) = posterior.at_rows
        whitened, moves = (
            product(posterior.whitener, climb.phi, climb.workers, lower=True),
            climb.term_values(posterior.mean),
        )
        moves = moves if widths is None else np.vstack([moves, widths.moves(posterior)])
        moves -= product(product(moves * curvatures, whitened.T, climb.workers), whitened, climb.workers)
        own = np.einsum("mn,mn->n", whitened, whitened)
        more = squared_lengths(root, moves, climb.workers)
        rest = np.maximum(1 - own * curvatures * climb.one_of_each, 1e-9)
        reach = climb.one_of_each * (own + more / rest) / rest
        found.append((outputs - slopes * reach, own / rest, curvatures * reach))
    return HeldOut(np.arange(len(climb.Z)), *np.transpose(found, (1, 0, 2)))


def in_folds(climb: Climb, folds: Sequence[tuple[Ints, Ints]]) -> HeldOut:
    """Fit the weights and the precisions again to each fold's training rows, and predict its test rows."""

    def sums_of(which: Ints) -> list[tuple[Floats, Floats]]:
        phi, parts = (
            climb.phi[:, which],
            (Rows(*(array[..., which] for array in each.at_rows)) for each in climb.posteriors),
        )
        return [(rows.hessian(phi, climb.workers), rows.linear(phi)) for rows in parts]

    found, whole = [], sums_of(every := np.arange(len(climb.Z)))
    for train, test in folds:
        variances, others = climb.variances, sums_of(np.setdiff1d(every, train))
        sums = [(total[0] - part[0], total[1] - part[1]) for total, part in zip(whole, others, strict=True)]
        posteriors = [variances.posterior(*each) for each in sums]
        for _ in range(_STEPS_IN_A_FOLD):
            variances = variances.moved(variances.slope(posteriors).step()[0], posteriors)
            posteriors = [variances.posterior(*each) for each in sums]
        new = climb.phi[:, test]
        spreads = [squared_lengths(each.whitener, new, climb.workers) for each in posteriors]
        found.append(
            (
                test,
                np.array([each.mean @ new for each in posteriors]),
                np.array(spreads),
                0 * np.array(spreads),
            )
        )
    return HeldOut(*(np.concatenate(arrays, axis=-1) for arrays in zip(*found, strict=True)))
