"""Whether the fitted precisions maximise the evidence, as PyMC states and differentiates it."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from bayes_prml.checks.bayesian.candidates import Nominees
from bayes_prml.checks.bayesian.density import Density
from bayes_prml.checks.bayesian.posterior import FittedPosterior, share_rows
from bayes_prml.checks.bayesian.reference import CEILING, Reference, solve_statement
from bayes_prml.checks.bayesian.refits import with_basis
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.core.arrays import Floats
from bayes_prml.models.bayesian import marginal_likelihood

MAX_DENSE_ROWS = 1000
# The search stays this near the fitted log precisions; further off, the evidence is flat or lost to rounding.
_REACH = 12.0


@dataclass(frozen=True)
class StoppingRule:
    """The solver's stopping rule: no single change gains `tol` nats, within these bounds."""

    tol: float
    least_alpha: Floats | float
    greatest_beta: float


class Evidence:
    """The statement's log evidence as a function of the learned log precisions: α, then β."""

    def __init__(self, posterior: FittedPosterior, reference: Reference, nominees: Nominees | None) -> None:
        self._posterior, self._log_evidence = posterior, reference.peak.log_evidence
        n_extra = 0 if nominees is None else len(nominees.alpha)
        design, t, weights = _small_problem(posterior, reference, nominees)
        self._density = Density(
            marginal_likelihood(
                design,
                t,
                noise_precision=None if posterior.likelihood.learned_beta else posterior.likelihood.beta,
                shared_precision=posterior.shared_precision,
                sample_weight=weights,
            )
        )
        log_alpha = np.log(posterior.alpha[:1] if posterior.shared_precision else posterior.alpha)
        # The candidates are in the statement, switched off by an infinite precision.
        self._all = np.r_[
            log_alpha,
            np.full(n_extra, np.inf),
            [np.log(posterior.likelihood.beta)] * posterior.likelihood.learned_beta,
        ]
        self._free = np.isfinite(self._all)
        self._free[: len(log_alpha)] = posterior.learned_alpha
        self._first_extra = len(log_alpha)
        self.fitted: Floats = self._all[self._free]

    def __call__(self, free: Floats) -> tuple[float, Floats]:
        """Return the log evidence and its gradient."""
        point = self._all.copy()
        point[self._free] = free
        value, gradient = self._density(point)
        return value, gradient[self._free]

    def best_gain(self, nominees: Nominees) -> float:
        """Return the most that adding one of the nominees gains, after its penalty.

        Under Laplace's approximation a penalised basis counts for no more than the statement gains when solved with it.
        """
        value = self(self.fitted)[0]
        best = 0.0
        for number, (alpha, penalty) in enumerate(zip(nominees.alpha, nominees.penalties, strict=True)):
            gain = self._with_candidate(number, alpha) - value
            if penalty and gain - penalty > best and not self._posterior.likelihood.exact:
                larger = with_basis(
                    self._posterior, nominees.columns[:, number], nominees.owner[number], alpha
                )
                gain = np.minimum(gain, solve_statement(larger).peak.log_evidence - self._log_evidence)
            best = np.maximum(best, gain - penalty)
        return float(best)

    def _with_candidate(self, number: int, alpha: float) -> float:
        """Return the log evidence with one candidate switched on."""
        point = self._all.copy()
        point[self._first_extra + number] = np.log(alpha)
        return self._density(point)[0]


def compare_marginal(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    evidence: Evidence,
    log_evidence: float,
) -> None:
    """Hold a regression's evidence against (7.85), on compressed rows and, if they are few, on all."""
    value = evidence(evidence.fitted)[0] + posterior.likelihood.log_jacobian
    comparisons.compare(
        "log evidence: marginal likelihood",
        log_evidence,
        value,
        reference.evidence_tolerance,
        ceiling=CEILING,
    )
    condition = 1 + posterior.likelihood.beta * posterior.likelihood.weights @ posterior.design**2 @ (
        1 / posterior.alpha
    )
    tolerance = reference.evidence_tolerance + ROUNDING * condition * np.sqrt(len(posterior.design))
    if len(posterior.design) <= MAX_DENSE_ROWS and tolerance < CEILING:
        dense = marginal_likelihood(
            posterior.design,
            posterior.likelihood.t,
            noise_precision=posterior.likelihood.beta,
            sample_weight=posterior.likelihood.weights,
        )
        value = Density(dense).value(np.log(posterior.alpha)) + posterior.likelihood.log_jacobian
        comparisons.compare("log evidence: dense marginal likelihood", log_evidence, value, tolerance)


def check_optimum(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    evidence: Evidence,
    rule: StoppingRule,
    rng: np.random.Generator,
) -> None:
    """Judge that the gradient vanishes, and that maximising from a perturbed start comes back."""
    fitted = evidence.fitted
    if not fitted.size:
        return
    value, gradient = evidence(fitted)
    low, high, curvature, n_alpha = _limits(posterior, reference, rule)
    # The noise is varied with each α/β held, because that is how the lower bound on α moves with it.
    gradient[n_alpha:] += gradient[:n_alpha].sum()
    # A push against a bound is no fault. The bounds move with the fit, hence the allowance of a tenth.
    gradient[(gradient < 0) & (fitted < low + 0.1) | (gradient > 0) & (fitted > high - 0.1)] = 0
    # A step to the top of a parabola gains gradient² / curvature; twice `tol` leaves room for its error.
    tolerance = np.sqrt(2 * rule.tol * curvature) + 2 * rule.tol
    stationary = True
    for name, part in (("ln α", slice(n_alpha)), ("ln β", slice(n_alpha, None))):
        stationary &= comparisons.compare(
            f"evidence gradient in {name}",
            gradient[part],
            0.0,
            tolerance[part] + reference.evidence_tolerance,
            ceiling=tolerance[part] + CEILING,
        )
    total_tolerance = 2 * rule.tol * len(fitted) + min(reference.evidence_tolerance, CEILING)
    bounds = optimize.Bounds(np.clip(low, fitted - _REACH, fitted), np.clip(high, fitted, fitted + _REACH))
    best = _maximise(evidence, bounds, np.sqrt(np.maximum(curvature, 0.01)), value - total_tolerance, rng)
    gain = best - value
    if gain > total_tolerance and stationary:
        comparisons.report("evidence gained by PyMC's maximisation", 0.0, gain)
        comparisons.note(
            f"Moving all precisions together gains {gain:.2g} nats, though no single move does: the evidence "
            "has ridges and many local maxima, and only local optimality is judged."
        )
    else:
        verdict = "failed" if gain > 0 and not stationary else "inconclusive"
        comparisons.compare(
            "evidence gained by PyMC's maximisation", 0.0, gain, total_tolerance, otherwise=verdict
        )


def check_pruned(
    comparisons: Comparisons, reference: Reference, evidence: Evidence, nominees: Nominees, tol: float
) -> None:
    """Put the pruned bases of the greatest predicted gain to PyMC."""
    if not nominees.scanned:
        return
    name, gain = "evidence gained by adding a pruned basis", evidence.best_gain(nominees)
    comparisons.vanishes(name, gain, 2 * tol + reference.evidence_tolerance, ceiling=2 * tol + CEILING)
    comparisons.note(
        f"All {nominees.scanned:,} pruned bases were scored on all rows; PyMC evaluated the evidence with "
        f"those of the greatest predicted gain ({len(nominees.alpha)})."
    )


def _small_problem(
    posterior: FittedPosterior, reference: Reference, extra: Nominees | None
) -> tuple[Floats, Floats, Floats | None]:
    """Rotate the rows, which changes no evidence, until no more are left than there are columns."""
    design, owner, size = posterior.design, posterior.owner, len(posterior.mean)
    if extra is not None:
        design, owner = np.hstack([design, extra.columns]), np.r_[owner, extra.owner]
    U, r = posterior.linearise(reference.peak.mode)
    if posterior.likelihood.exact:
        R = posterior.linear_triangle(U, U[:, 0] * posterior.likelihood.t[:, None], design, owner) / np.sqrt(
            posterior.likelihood.beta
        )
    else:
        # The last row holds a constant, which can be large enough to drown the rest.
        targets = r + np.einsum("njk,nk->nj", U, posterior.outputs(reference.peak.mode))
        R = posterior.linear_triangle(U, targets, design, owner)[: max(len(owner), 1)]
    if size:
        # Rows in falling order of size let a Cholesky factor keep the small eigenvalues.
        rotation = linalg.qr(R[:size, :size] / np.sqrt(posterior.alpha), pivoting=True)[0]
        R[:size] = rotation.T @ R[:size]
    return (
        share_rows(R, posterior.likelihood.weights.sum())
        if posterior.likelihood.exact
        else (R[:, :-1], R[:, -1], None)
    )


def _limits(
    posterior: FittedPosterior, reference: Reference, rule: StoppingRule
) -> tuple[Floats, Floats, Floats, int]:
    """Return the learned log precisions' bounds, twice the curvature in each, and how many are α."""
    determined = np.clip(1 - posterior.alpha * np.sum(reference.peak.root**2, axis=1), 0, 1)  # γ of (7.89)
    curvature = determined.sum(keepdims=True) if posterior.shared_precision else determined**2
    curvature = curvature if posterior.learned_alpha else curvature[:0]
    with np.errstate(divide="ignore"):
        low = np.broadcast_to(np.log(rule.least_alpha), curvature.shape)
    limits = np.array([low, np.full(len(low), np.inf), curvature])
    if posterior.likelihood.learned_beta:
        noise = [
            -np.inf,
            np.log(rule.greatest_beta),
            max(posterior.likelihood.weights.sum(), len(determined)),
        ]
        limits = np.column_stack([limits, noise])
    return limits[0], limits[1], limits[2], len(low)


def _maximise(
    evidence: Evidence, bounds: optimize.Bounds, units: Floats, enough: float, rng: np.random.Generator
) -> float:
    """Climb from a random start; if that ends on a lower peak, try again from nearer by."""

    def loss(scaled: Floats) -> tuple[float, Floats]:
        value, gradient = evidence(scaled / units)
        return (-value, -gradient / units) if np.isfinite(value) else (np.inf, np.zeros(len(units)))

    best, box = -np.inf, optimize.Bounds(bounds.lb * units, bounds.ub * units)
    for distance in (0.5, 0.1, 0.02):
        start = np.clip(evidence.fitted + rng.normal(0, distance, len(units)), bounds.lb, bounds.ub)
        options = {"maxiter": 200, "ftol": 0, "gtol": 1e-4}
        found = optimize.minimize(
            loss, start * units, jac=True, method="L-BFGS-B", bounds=box, options=options
        )
        if (best := max(best, -float(found.fun))) >= enough:
            break
    return best
