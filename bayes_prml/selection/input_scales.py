"""How much each input matters, from the marginal likelihood of a Gaussian process (section 6.4.4).

The RVM's own evidence cannot say: with one free precision for each row it keeps rising as the kernel narrows.
A Gaussian process with the same kernel has two free numbers besides the widths, so its evidence can be trusted.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.outliers import tame_moments
from bayes_prml.core.progress import announce
from bayes_prml.selection.screening import single_input_shares

_LOG_GAMMA_RANGE = (-14.0, 7.0)  # The upper end moves up for a start that is narrower still.
_LOG_NOISE_RANGE = (-14.0, 7.0)
_EVALUATIONS = 60
# The deviation of the prior that draws each ln γ towards their mean. It only keeps idle inputs from drifting.
_PRIOR_STD = 3.0


@dataclass(frozen=True)
class _Scales:
    gamma: Floats  # one for each input
    log_noise: float  # ln of the noise variance over the signal variance
    log_evidence: float


@dataclass(frozen=True)
class Guess:
    """Two values of γ for each input; both are 0 for a constant one."""

    shared: Floats  # one width for all
    separate: Floats
    gain: float  # the nats of evidence that `separate` gains for each width it adds


def first_guess(X: Floats, rows: Ints, targets: Floats, *, per_input: bool) -> Guess:
    """Fit the process to the `targets` (len(rows), outputs) at some rows of X.

    With `per_input`, the shared width is counted in each input's own deviation, and separate ones are found.
    """
    varying = np.ptp(X, axis=0) > 0
    count = int(varying.sum())
    if not count:
        return Guess(np.zeros(X.shape[1]), np.zeros(X.shape[1]), 0.0)
    means, variances = tame_moments(X[:, varying])
    variances = variances if per_input else np.full(count, variances.mean())
    shared = separate = _Scales(np.full(count, 1 / count), 0.0, 0.0)
    if len(rows) >= 10 and np.ptp(targets, axis=0).any():
        inputs = (X[rows][:, varying] - means) / np.sqrt(variances)
        targets = targets - targets.mean(axis=0)
        shared = separate = _shared(inputs, targets / targets.std())
        if per_input and count > 1:
            separate = _separate(inputs, targets / targets.std(), shared)
            if few := _on_the_telling_inputs(inputs, targets / targets.std(), separate):
                gamma = _in_units(few, varying, variances, len(rows))
                return Guess(gamma, gamma, 0.0)

    gain = (separate.log_evidence - shared.log_evidence) / max(1, count - 1)
    one, each = (_in_units(scales, varying, variances, len(rows)) for scales in (shared, separate))
    return Guess(one, each, gain)


def _in_units(scales: _Scales, varying: Mask, variances: Floats, n_rows: int) -> Floats:
    """A process can be all but linear, or all but white noise. Either leaves the RVM nothing to work with."""
    gamma, total = np.zeros(len(varying)), scales.gamma.sum()
    finest = _finest(n_rows, int(np.count_nonzero(scales.gamma)))
    gamma[varying] = scales.gamma / total * np.clip(total, 0.02, finest) / variances
    return gamma


def _finest(n_rows: int, n_inputs: int) -> float:
    """Return the Σγ at which a kernel is about as narrow as the rows are dense."""
    return float(2 * n_rows ** (2 / n_inputs))


def _reaching(log_gamma: float) -> tuple[float, float]:
    return _LOG_GAMMA_RANGE[0], max(_LOG_GAMMA_RANGE[1], log_gamma + 2.3)


def _on_the_telling_inputs(X: Floats, targets: Floats, found: _Scales) -> _Scales | None:
    """Fit the process again to the inputs that tell something alone, if they tell more than it `found` in all.

    Among many idle inputs, or where one input has fine detail, the evidence is flat around any shared width, so
    climbing from there leads nowhere. Each width that is fitted costs a nat.
    """
    shares, (count, inputs) = single_input_shares(X, targets), X.shape
    telling, to_beat = np.flatnonzero(shares), max(found.log_evidence - inputs, 0.0)
    if not len(telling) or -count / 2 * np.log1p(-shares.max()) <= to_beat:
        return None
    few = _shared(X[:, telling], targets)
    few = _separate(X[:, telling], targets, few) if len(telling) > 1 else few
    gamma = np.zeros(inputs)
    gamma[telling] = few.gamma
    return (
        _Scales(gamma, few.log_noise, few.log_evidence) if few.log_evidence - len(telling) > to_beat else None
    )


def _shared(X: Floats, targets: Floats) -> _Scales:
    """Return the best single γ for X (n, d), of unit mean variance, and centred `targets` (n, outputs)."""
    inputs = X.shape[1]

    def loss(point: Floats) -> tuple[float, Floats]:
        value, slopes = _loss(X, targets, np.full(inputs, point[0]), point[1])
        return value, np.array([slopes[:-1].sum(), slopes[-1]])

    # Wide with much noise, and narrow with little, are often separate maxima.
    ladder = [gamma for gamma in 10.0 ** np.arange(-1, 7) if gamma <= max(100, _finest(len(X), inputs) / 8)]
    start = min(
        (np.array([np.log(gamma / inputs), -2.0]) for gamma in ladder), key=lambda point: loss(point)[0]
    )
    bounds = [_reaching(start[0]), _LOG_NOISE_RANGE]
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 20, "ftol": 1e-4}
    )
    return _Scales(np.full(inputs, np.exp(found.x[0])), float(found.x[1]), -float(found.fun) * len(X))


def _separate(X: Floats, targets: Floats, start: _Scales) -> _Scales:
    """Return the best γ for each input, climbing from `start`."""

    def loss(point: Floats) -> tuple[float, Floats]:
        announce("Weighing the inputs")
        value, slopes = _loss(X, targets, point[:-1], point[-1])
        apart = (point[:-1] - point[:-1].mean()) / _PRIOR_STD
        slopes[:-1] += apart / _PRIOR_STD / len(X)
        return value + apart @ apart / 2 / len(X), slopes

    first = np.append(np.log(start.gamma), start.log_noise)
    bounds = [_reaching(first[:-1].max())] * X.shape[1] + [_LOG_NOISE_RANGE]
    options = {"maxfun": _EVALUATIONS, "ftol": 1e-5, "gtol": 1e-4}
    best = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return _Scales(np.exp(best[:-1]), float(best[-1]), -_loss(X, targets, best[:-1], best[-1])[0] * len(X))


def _loss(X: Floats, targets: Floats, log_gamma: Floats, log_noise: float) -> tuple[float, Floats]:
    """Return minus (6.69) per row, at the best signal variance, and its slopes (6.70) in ln γ and ln noise.

    Several outputs count as one, since the indicators of classes are far from independent.
    """
    kernel, (count, outputs) = kernels.Gaussian(np.exp(log_gamma)), targets.shape
    points = kernel.prepare(X)
    gram = kernel.block(points, points)
    covariance = gram.copy()
    covariance.flat[:: count + 1] += np.exp(log_noise)
    factor = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)[0]
    solved = lapack.dpotrs(factor, targets, lower=1)[0]
    misfit = np.vdot(targets, solved)
    value = np.log(misfit / (count * outputs)) / 2 + np.log(factor.diagonal()).mean()

    # Twice the slope in each entry of C. It is symmetric, so only the lower triangle is formed.
    inverse = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
    pull = blas.dsyrk(-count / misfit, solved, 1.0, inverse, lower=1, overwrite_c=1)
    noise_slope = np.exp(log_noise) * pull.trace() / 2
    pull *= gram.T
    sums = pull.sum(axis=0) + pull.sum(axis=1)
    slopes = np.exp(log_gamma) * (2 * np.einsum("nk,nk->k", X, pull @ X) - sums @ X**2)
    return float(value), np.append(slopes, noise_slope) / count
