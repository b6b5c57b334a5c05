"""The fitted posterior against NUTS: judged where it is exact, measured where it is an approximation."""

import numpy as np
from scipy import stats

from bayes_prml.checks import nuts
from bayes_prml.checks.claim import Claim
from bayes_prml.checks.data import blocks
from bayes_prml.checks.density import Density, find_peak
from bayes_prml.checks.laplace import Twin, statement
from bayes_prml.checks.ledger import ROUNDING, Ledger
from bayes_prml.core.arrays import Floats, Ints

# The chance that Monte Carlo error alone fails a correct fit, over all comparisons together.
FALSE_ALARM = 1e-4
DRAWS = 1000
# A classifier's likelihood is evaluated exactly on this many rows while sampling.
MAX_EXACT_ROWS = 1000


def check_exact(
    ledger: Ledger, claim: Claim, twin: Twin, at: Ints, mean: Floats, std: Floats, rng: np.random.Generator
) -> nuts.Run:
    """Hold the closed-form mean, covariance and predictive against draws from the statement."""
    run = nuts.sample(twin.density, twin.peak, rng, draws=DRAWS)
    if not run.converged:
        # The largest R-hat of many weights exceeds its bound by chance now and then.
        run = nuts.sample(twin.density, twin.peak, rng, draws=3 * DRAWS, target_accept=0.9)
    run.judge(ledger)
    if not run.converged:
        ledger.note("NUTS did not converge, so its draws were not compared with the fit.")
        return run
    w, size = run.points.reshape(-1, len(claim.mean)), len(claim.mean)
    comparisons = size + size * (size + 1) // 2 + 2 * len(at)
    count = min(run.effective_size, len(w))
    z = stats.norm.isf(FALSE_ALARM / (2 * comparisons))
    # A sample variance is χ², whose tail is longer than the normal's by the second term.
    room, variance_room = z / np.sqrt(count), z * np.sqrt(2 / count) + 2 * z**2 / (3 * count)
    exact = twin.peak.covariance
    scale = np.sqrt((np.outer(np.diag(exact), np.diag(exact)) + exact**2) / 2)
    ledger.compare(
        "NUTS: mean", claim.mean, w.mean(axis=0), (room + twin.mean_room) * np.sqrt(np.diag(exact))
    )
    sampled = np.cov(w, rowvar=False)
    ledger.compare(
        "NUTS: covariance", claim.covariance, sampled, (variance_room + twin.variance_room) * scale
    )
    curves = w @ claim.design[at].T
    spread, total = curves.std(axis=0), np.sqrt(curves.var(axis=0) + 1 / claim.beta)
    mean_room = room * spread + twin.mean_room * total + ROUNDING * np.abs(mean)
    ledger.compare("NUTS: predictive mean", mean, curves.mean(axis=0) + claim.offset, mean_room)
    total_room = (variance_room / (1 - variance_room)) * spread**2 + twin.variance_room * total**2
    ledger.compare("NUTS: predictive variance", std**2, total**2, total_room)
    ledger.note(
        f"NUTS drew {len(w):,} times with the precisions fixed; its {comparisons:,} comparisons allow "
        f"{z:.1f} Monte Carlo errors each."
    )
    return run


def measure_laplace(
    ledger: Ledger, claim: Claim, twin: Twin, at: Ints, proba: Floats, rng: np.random.Generator
) -> nuts.Run:
    """Report how far the true posterior is from its Laplace approximation."""
    density: nuts.LogDensity = twin.density
    if (exact := _exact_rows(ledger, claim, twin, rng)) is not None:
        density = _WithOtherRows(
            Density(statement(claim, at=exact)), slice(None), _other_rows(claim, twin, exact)
        )
    run = nuts.sample(density, twin.peak, rng, draws=DRAWS // 2, target_accept=0.9)
    run.report(ledger, "NUTS")
    w, deviation = run.points.reshape(-1, len(claim.mean)), np.linalg.norm(twin.peak.root, axis=1)
    shift, ratio = np.abs(w.mean(axis=0) - claim.mean) / deviation, w.std(axis=0) / deviation
    ledger.report("NUTS: largest shift of a mean, in deviations", 0.0, shift.max())
    ledger.report("NUTS: least ratio of deviations", 1.0, ratio.min())
    ledger.report("NUTS: largest ratio of deviations", 1.0, ratio.max())
    change = np.abs(_mean_probability(claim, w, at) - proba).max()
    ledger.report("NUTS: largest change in a probability", 0.0, change)
    ledger.note(
        "NUTS measures how good the Laplace approximation is on these data; that is reported, not judged."
    )
    return run


def measure_hierarchical(
    ledger: Ledger, claim: Claim, twin: Twin, at: Ints, rng: np.random.Generator
) -> None:
    """Report what fixing the learned precisions costs in the error bars."""
    if not (claim.learned_alpha or claim.learned_beta):
        ledger.note("The precisions were given and not learned, so there is no hierarchical model to sample.")
        return
    exact = None if claim.family == "gaussian" else _exact_rows(ledger, claim, twin, rng)
    model = Density(statement(claim, hierarchical=True, at=slice(None) if exact is None else exact))
    where, start = model.place("w"), model.start.copy()
    start[where] = twin.peak.mode
    density = model if exact is None else _WithOtherRows(model, where, _other_rows(claim, twin, exact))
    run = nuts.sample(density, find_peak(density, start), rng, draws=DRAWS // 2, target_accept=0.9)
    run.report(ledger, "Hierarchical")
    w = run.points[..., where].reshape(-1, len(claim.mean))
    fixed = np.linalg.norm(claim.outputs(twin.peak.root.T, at), axis=0)
    free, felt = claim.outputs(w, at).std(axis=0), fixed > 0
    ratio = free[felt] / fixed[felt] if felt.any() else np.ones(1)
    ledger.report("Hierarchical: median ratio of the curve's deviations", 1.0, float(np.median(ratio)))
    ledger.report("Hierarchical: largest ratio of the curve's deviations", 1.0, ratio.max())
    if claim.family == "gaussian":
        noise = np.exp(-run.points[..., model.place("beta")]).mean() if claim.learned_beta else 1 / claim.beta
        widest = np.sqrt((free**2 + noise) / (fixed**2 + 1 / claim.beta)).max()
        ledger.report("Hierarchical: largest ratio of predictive deviations", 1.0, widest)
    ledger.note(
        "The hierarchical model gives each learned precision an exponential prior with the fitted value as "
        "its mean. It keeps the fitted basis, so the uncertainty of choosing that is not counted."
    )


def _mean_probability(claim: Claim, w: Floats, at: Ints) -> Floats:
    parts = blocks(len(w), 4 * len(at) * claim.n_outputs)
    sums = [np.exp(claim.log_probabilities(claim.outputs(w[part], at))).sum(axis=0) for part in parts]
    return np.asarray(np.sum(sums, axis=0) / len(w))


def _exact_rows(ledger: Ledger, claim: Claim, twin: Twin, rng: np.random.Generator) -> Ints | None:
    """Choose the rows whose log likelihood is least like a parabola over the posterior; None for all."""
    if len(claim.t) <= MAX_EXACT_ROWS:
        return None
    U, r = claim.linearise(twin.peak.mode)
    centre, error = claim.outputs(twin.peak.mode), np.zeros(len(claim.t))
    for z in rng.standard_normal((32, len(claim.mean))):
        step = claim.outputs(twin.peak.root @ z)
        moved = np.einsum("njk,nk->nj", U, step)
        actual = claim.log_likelihood(centre + step) - claim.log_likelihood(centre)
        error += np.abs(actual - np.sum(moved * (r - moved / 2), axis=1))
    ledger.note(
        f"For NUTS alone, the likelihood is exact on the {MAX_EXACT_ROWS:,} rows where it is least "
        "Gaussian, and expanded to second order on the others, so the reported figures may be too small."
    )
    return np.sort(np.argsort(-error)[:MAX_EXACT_ROWS])


def _other_rows(claim: Claim, twin: Twin, exact: Ints) -> tuple[Floats, Floats, Floats]:
    """Return w₀, R and r such that the other rows' log likelihood is about −½‖r − R(w − w₀)‖²."""
    U, r = claim.linearise(twin.peak.mode)
    U[exact], r[exact] = 0, 0
    R = claim.linear_triangle(U, r, claim.design, claim.owner)[: len(claim.mean)]
    return twin.peak.mode, R[:, :-1], R[:, -1]


class _WithOtherRows:
    """A statement on some rows, plus a parabola in its weights that stands for the other rows."""

    def __init__(self, density: Density, where: slice, parabola: tuple[Floats, Floats, Floats]) -> None:
        self.density, self.where = density, where
        self.centre, self.R, self.r = parabola

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        value, gradient = self.density(x)
        residual = self.r - self.R @ (x[self.where] - self.centre)
        gradient[self.where] += residual @ self.R
        return value - float(residual @ residual) / 2, gradient

    def curvature(self, x: Floats, axes: Floats) -> Floats:
        """Return the negative Hessian along the axes."""
        moved = self.R @ axes[self.where]
        return self.density.curvature(x, axes) + moved.T @ moved
