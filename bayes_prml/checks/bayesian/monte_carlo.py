"""The fitted posterior against NUTS: judged where it is exact, measured where it is an approximation."""

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian import nuts
from bayes_prml.checks.bayesian.density import Density, find_peak
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import Reference, statement
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import blocks
from bayes_prml.core.arrays import Floats, Ints

# The chance that Monte Carlo error alone fails a correct fit, over all comparisons together.
FALSE_ALARM = 1e-4
DRAWS = 1000
# A classifier's likelihood is evaluated exactly on this many rows while sampling.
MAX_EXACT_ROWS = 1000


def check_exact(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    at: Ints,
    rng: np.random.Generator,
) -> nuts.Chains:
    """Hold the closed-form mean, covariance and predictive (7.91) against draws from the statement."""
    design, likelihood = posterior.design[at], posterior.likelihood
    mean = design @ posterior.mean + likelihood.offset
    variance = np.sum(design @ posterior.covariance * design, axis=1) + 1 / likelihood.beta
    run = nuts.sample(reference.density, reference.peak, rng, draws=DRAWS)
    if not run.converged:
        # The largest R-hat of many weights exceeds its bound by chance now and then.
        run = nuts.sample(reference.density, reference.peak, rng, draws=3 * DRAWS, target_accept=0.9)
    run.judge(comparisons)
    if not run.converged:
        comparisons.not_judged(
            "the posterior against NUTS",
            "NUTS did not converge, so its draws were not compared with the fit.",
        )
        return run
    w, size = run.points.reshape(-1, len(posterior.mean)), len(posterior.mean)
    n_compared = size + size * (size + 1) // 2 + 2 * len(at)
    count = min(run.effective_size, len(w))
    z = stats.norm.isf(FALSE_ALARM / (2 * n_compared))
    # A sample variance is χ², whose tail is longer than the normal's by the second term.
    tolerance, variance_tolerance = z / np.sqrt(count), z * np.sqrt(2 / count) + 2 * z**2 / (3 * count)
    exact = reference.peak.covariance
    scale = np.sqrt((np.outer(np.diag(exact), np.diag(exact)) + exact**2) / 2)
    comparisons.compare(
        "NUTS: mean",
        posterior.mean,
        w.mean(axis=0),
        (tolerance + reference.mean_tolerance) * np.sqrt(np.diag(exact)),
    )
    sampled = np.cov(w, rowvar=False)
    comparisons.compare(
        "NUTS: covariance",
        posterior.covariance,
        sampled,
        (variance_tolerance + reference.variance_tolerance) * scale,
    )
    curves = w @ design.T
    curve_std, total = curves.std(axis=0), np.sqrt(curves.var(axis=0) + 1 / posterior.likelihood.beta)
    mean_tolerance = tolerance * curve_std + reference.mean_tolerance * total + ROUNDING * np.abs(mean)
    comparisons.compare(
        "NUTS: predictive mean", mean, curves.mean(axis=0) + posterior.likelihood.offset, mean_tolerance
    )
    total_tolerance = (
        variance_tolerance / (1 - variance_tolerance)
    ) * curve_std**2 + reference.variance_tolerance * total**2
    comparisons.compare("NUTS: predictive variance", variance, total**2, total_tolerance)
    comparisons.note(
        f"NUTS drew {len(w):,} times with the precisions fixed; its {n_compared:,} comparisons allow "
        f"{z:.1f} Monte Carlo errors each."
    )
    return run


def measure_laplace(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    at: Ints,
    predicted: Floats,
    rng: np.random.Generator,
) -> nuts.Chains:
    """Report how far the true posterior is from its Laplace approximation."""
    density: nuts.LogDensity = reference.density
    if (exact := _exact_rows(comparisons, posterior, reference, rng)) is not None:
        density = _WithOtherRows(
            Density(statement(posterior, at=exact)), slice(None), _other_rows(posterior, reference, exact)
        )
    run = nuts.sample(density, reference.peak, rng, draws=DRAWS // 2, target_accept=0.9)
    run.report(comparisons, "NUTS")
    w, deviation = run.points.reshape(-1, len(posterior.mean)), np.linalg.norm(reference.peak.root, axis=1)
    shift, ratio = np.abs(w.mean(axis=0) - posterior.mean) / deviation, w.std(axis=0) / deviation
    comparisons.report("NUTS: largest shift of a mean, in deviations", 0.0, shift.max())
    comparisons.report("NUTS: least ratio of deviations", 1.0, ratio.min())
    comparisons.report("NUTS: largest ratio of deviations", 1.0, ratio.max())
    change = np.abs(_mean_response(posterior, w, at) - predicted).max()
    comparisons.report(f"NUTS: largest change in a {posterior.likelihood.prediction}", 0.0, change)
    comparisons.note(
        "NUTS measures how good the Laplace approximation is on these data; that is reported, not judged."
    )
    return run


def measure_joint(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    at: Ints,
    rng: np.random.Generator,
) -> None:
    """Report what it costs to fit the curve with the noise model's weights held at their mode."""
    if (model := posterior.likelihood.joint_statement(posterior)) is None:
        return
    if len(posterior.design) > MAX_EXACT_ROWS:
        comparisons.not_measured(
            "the joint run",
            f"Past {MAX_EXACT_ROWS:,} rows the curve and the noise model are not sampled together.",
        )
        return
    model.check_bounds = False
    density = Density(model)
    where, start = density.place("w"), density.start.copy()
    start[where] = reference.peak.mode
    run = nuts.sample(density, find_peak(density, start), rng, draws=DRAWS // 2, target_accept=0.8)
    run.report(comparisons, "Joint")
    curves = run.points[..., where].reshape(-1, len(posterior.mean)) @ posterior.design[at].T
    fixed = np.linalg.norm(posterior.design[at] @ reference.peak.root, axis=1)
    felt, shift = fixed > 0, np.abs(curves.mean(axis=0) - posterior.design[at] @ posterior.mean)
    comparisons.report(
        "Joint: largest shift of the curve, in deviations", 0.0, np.max(shift[felt] / fixed[felt])
    )
    ratio = curves.std(axis=0)[felt] / fixed[felt]
    comparisons.report("Joint: median ratio of the curve's deviations", 1.0, float(np.median(ratio)))
    comparisons.note(
        'The "Joint" run samples the curve and the noise model together; that is reported, not judged.'
    )


def measure_hierarchical(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    at: Ints,
    rng: np.random.Generator,
) -> None:
    """Report what fixing the learned precisions costs in the error bars."""
    if not (posterior.learned_alpha or posterior.likelihood.learned_beta):
        comparisons.note(
            "The precisions were given and not learned, so there is no hierarchical model to sample."
        )
        return
    exact = None if posterior.likelihood.exact else _exact_rows(comparisons, posterior, reference, rng)
    model = Density(statement(posterior, hierarchical=True, at=slice(None) if exact is None else exact))
    where, start = model.place("w"), model.start.copy()
    start[where] = reference.peak.mode
    density = (
        model if exact is None else _WithOtherRows(model, where, _other_rows(posterior, reference, exact))
    )
    run = nuts.sample(density, find_peak(density, start), rng, draws=DRAWS // 2, target_accept=0.9)
    run.report(comparisons, "Hierarchical")
    w = run.points[..., where].reshape(-1, len(posterior.mean))
    fixed = np.linalg.norm(posterior.outputs(reference.peak.root.T, at), axis=0)
    free, felt = posterior.outputs(w, at).std(axis=0), fixed > 0
    ratio = free[felt] / fixed[felt] if felt.any() else np.ones(1)
    comparisons.report("Hierarchical: median ratio of the curve's deviations", 1.0, float(np.median(ratio)))
    comparisons.report("Hierarchical: largest ratio of the curve's deviations", 1.0, ratio.max())
    if posterior.likelihood.exact:
        noise = (
            np.exp(-run.points[..., model.place("beta")]).mean()
            if posterior.likelihood.learned_beta
            else 1 / posterior.likelihood.beta
        )
        widest = np.sqrt((free**2 + noise) / (fixed**2 + 1 / posterior.likelihood.beta)).max()
        comparisons.report("Hierarchical: largest ratio of predictive deviations", 1.0, widest)
    comparisons.note(
        "The hierarchical model gives each learned precision an exponential prior with the fitted value as "
        "its mean. It keeps the fitted basis, so the uncertainty of choosing that is not counted."
    )


def _mean_response(posterior: FittedPosterior, w: Floats, at: Ints) -> Floats:
    parts = blocks(len(w), 4 * len(at) * posterior.n_outputs)
    sums = [posterior.likelihood.response(posterior.outputs(w[part], at), at).sum(axis=0) for part in parts]
    return np.asarray(np.sum(sums, axis=0) / len(w))


def _exact_rows(
    comparisons: Comparisons, posterior: FittedPosterior, reference: Reference, rng: np.random.Generator
) -> Ints | None:
    """Choose the rows whose log likelihood is least like a parabola over the posterior; None for all."""
    if len(posterior.design) <= MAX_EXACT_ROWS:
        return None
    U, r = posterior.linearise(reference.peak.mode)
    centre, error = posterior.outputs(reference.peak.mode), np.zeros(len(posterior.design))
    for z in rng.standard_normal((32, len(posterior.mean))):
        step = posterior.outputs(reference.peak.root @ z)
        moved = np.einsum("njk,nk->nj", U, step)
        actual = posterior.likelihood.log_likelihood(centre + step) - posterior.likelihood.log_likelihood(
            centre
        )
        error += np.abs(actual - np.sum(moved * (r - moved / 2), axis=1))
    comparisons.note(
        f"For NUTS alone, the likelihood is exact on the {MAX_EXACT_ROWS:,} rows where it is least "
        "Gaussian, and expanded to second order on the others, so the reported figures may be too small."
    )
    return np.sort(np.argsort(-error)[:MAX_EXACT_ROWS])


def _other_rows(
    posterior: FittedPosterior, reference: Reference, exact: Ints
) -> tuple[Floats, Floats, Floats]:
    """Return w₀, R and r such that the other rows' log likelihood is about −½‖r − R(w − w₀)‖²."""
    U, r = posterior.linearise(reference.peak.mode)
    U[exact], r[exact] = 0, 0
    R = posterior.linear_triangle(U, r, posterior.design, posterior.owner)[: len(posterior.mean)]
    return reference.peak.mode, R[:, :-1], R[:, -1]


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
