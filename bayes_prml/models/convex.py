"""The convex problems as unsolved CVXPY statements.

Find the parts of a problem by name: `problem.var_dict["w"]`, `problem.param_dict["C"]`, and
`constraint(problem, "margin")`. Setting a parameter and solving again does not rebuild the problem.

Common parameters
-----------------
features : (N, M) array
    The rows in feature space. `kernel_features(gram)` gives the kernel form of any primal.
gram : (N, N) array
    A positive semi-definite kernel matrix.
t : (N,) array
    Targets; −1 and +1 for the classifiers.
sample_weight : (N,) array, optional
    Multiplies each row's loss, and so its bound C. In the ν machines, N is the sum of these weights.
"""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.models.arrays import Floats, require_labels, row_weights, table

__all__ = [
    "constraint",
    "hard_margin_dual",
    "hard_margin_primal",
    "hinge_loss",
    "kernel_features",
    "logistic_loss",
    "monotone_weights",
    "nu_svc_dual",
    "nu_svc_primal",
    "nu_svr_dual",
    "nu_svr_primal",
    "one_class_dual",
    "one_class_primal",
    "platt_sigmoid",
    "ridge",
    "soft_margin_dual",
    "soft_margin_primal",
    "svr_dual",
    "svr_primal",
]

# Negative eigenvalues below this share of the largest are more than rounding.
INDEFINITE = 1e-10


def constraint(problem: cp.Problem, name: str) -> cp.Constraint:
    """Return a constraint by name; after solving, its `dual_value` holds the Lagrange multipliers."""
    return {each.label: each for each in problem.constraints}[name]


def kernel_features(gram: ArrayLike) -> Floats:
    """Return Φ with ΦΦᵀ = K, as in (6.1), having as many columns as K's numerical rank (at least one)."""
    gram = np.asarray(gram, dtype=float)
    if (
        gram.ndim != 2
        or gram.shape != gram.T.shape
        or np.abs(gram - gram.T).max() > 1e-6 * np.abs(gram).max()
    ):
        raise ValueError("A Gram matrix must be square and symmetric.")
    values, vectors = np.linalg.eigh(gram)
    if values[0] < -INDEFINITE * values[-1]:
        raise ValueError("The kernel is not positive semi-definite, so the problem is not convex.")
    kept = values > 8 * np.finfo(float).eps * values[-1]
    kept[-1] = True
    return np.asarray(vectors[:, kept] * np.sqrt(values[kept]), dtype=np.float64)


def hard_margin_primal(features: ArrayLike, t: ArrayLike) -> cp.Problem:
    """Minimise ½‖w‖² subject to "margin": t(Φw + b) ≥ 1. Equations (7.5) and (7.6)."""
    features, t = _classes(features, t)
    w, y = _linear(features)
    return _problem(cp.Minimize(cp.sum_squares(w) / 2), margin=cp.multiply(t, y) >= 1)


def hard_margin_dual(gram: ArrayLike, t: ArrayLike) -> cp.Problem:
    """Maximise Σa − ½ΣΣ aₙaₘtₙtₘk(xₙ, xₘ) subject to "lower": a ≥ 0, "balance": Σat = 0. (7.10) to (7.12)."""
    gram, t = _classes(gram, t)
    a = cp.Variable(len(t), name="a")
    objective = cp.sum(a) - _quadratic(a, gram, t) / 2
    return _problem(cp.Maximize(objective), lower=a >= 0, balance=t @ a == 0)


def soft_margin_primal(
    features: ArrayLike, t: ArrayLike, *, C: float = 1.0, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """Minimise CΣξ + ½‖w‖² subject to "margin": t(Φw + b) ≥ 1 − ξ, "slack": ξ ≥ 0. (7.20) and (7.21)."""
    features, t = _classes(features, t)
    w, y = _linear(features)
    xi = cp.Variable(len(t), name="xi")
    objective = _costs(C, sample_weight, t) @ xi + cp.sum_squares(w) / 2
    return _problem(cp.Minimize(objective), margin=cp.multiply(t, y) >= 1 - xi, slack=xi >= 0)


def soft_margin_dual(
    gram: ArrayLike, t: ArrayLike, *, C: float = 1.0, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """The hard margin's dual with the box closed by "upper": a ≤ C. (7.32) to (7.34)."""
    hard = hard_margin_dual(gram, t)
    upper = hard.var_dict["a"] <= _costs(C, sample_weight, np.asarray(t))
    return cp.Problem(hard.objective, [*hard.constraints, upper.set_label("upper")])


def hinge_loss(
    features: ArrayLike, t: ArrayLike, *, C: float = 1.0, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """Minimise CΣ[1 − ty]₊ + ½‖w‖²: the soft margin without its slacks, (7.44) with λ = 1/2C."""
    features, t = _classes(features, t)
    w, y = _linear(features)
    loss = cp.pos(1 - cp.multiply(t, y))
    return _problem(cp.Minimize(_costs(C, sample_weight, t) @ loss + cp.sum_squares(w) / 2))


def logistic_loss(
    features: ArrayLike, t: ArrayLike, *, C: float = 1.0, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """Minimise CΣ ln(1 + exp(−ty)) + ½‖w‖²: the hinge's smooth relative, (7.47) and (7.48)."""
    features, t = _classes(features, t)
    w, y = _linear(features)
    loss = cp.logistic(-cp.multiply(t, y))
    return _problem(cp.Minimize(_costs(C, sample_weight, t) @ loss + cp.sum_squares(w) / 2))


def monotone_weights(
    mean: ArrayLike, root: ArrayLike, tables: Sequence[Sequence[tuple[ArrayLike, ArrayLike]]]
) -> cp.Problem:
    """Find the most probable weights "w" = `mean` + `root` "z", for a standard Gaussian z, whose sum never falls.

    `tables` has a list for each constrained input. An entry holds the positions of some weights, and their functions'
    values with the shape (points of that input, points of another, weights). Along each step of the input, the least
    rises of the entries must add up to 0 or more.
    """
    root = np.asarray(root, dtype=float)
    w, z = cp.Variable(root.shape[0], name="w"), cp.Variable(root.shape[1], name="z")
    constraints = [w == np.asarray(mean) + root @ z]
    for entries in filter(len, tables):
        rises = [(np.asarray(own), np.diff(values, axis=0)) for own, values in entries]
        # Each step is taken in units of its own size, as the steps differ by orders of magnitude.
        sizes = np.sum([np.abs(values).max(axis=(1, 2)) for _, values in rises], axis=0) + 1e-300
        least = [
            cp.min(
                cp.reshape(
                    (values / sizes[:, None, None]).reshape(-1, len(own)) @ w[own],
                    values.shape[:2],
                    order="C",
                ),
                axis=1,
            )
            for own, values in rises
        ]
        constraints.append(sum(least) >= 0)
    return cp.Problem(cp.Minimize(cp.sum_squares(z)), constraints)


def platt_sigmoid(scores: ArrayLike, t: ArrayLike, *, sample_weight: ArrayLike | None = None) -> cp.Problem:
    """Minimise the mean cross-entropy of σ(Ay + B), (7.43), over "A" ≥ 0 and "B"; each t is a probability."""
    column, t = table(np.reshape(scores, (-1, 1)), t)
    logit = cp.Variable(name="A", nonneg=True) * column[:, 0] + cp.Variable(name="B")
    weights = row_weights(sample_weight, len(t))
    return _problem(cp.Minimize((weights / weights.sum()) @ (cp.logistic(logit) - cp.multiply(t, logit))))


def svr_primal(
    features: ArrayLike,
    t: ArrayLike,
    *,
    C: float = 1.0,
    epsilon: float = 0.1,
    sample_weight: ArrayLike | None = None,
) -> cp.Problem:
    """Minimise CΣ(ξ + ξ̂) + ½‖w‖² subject to "above": t ≤ y + ε + ξ, "below": t ≥ y − ε − ξ̂.

    Equations (7.53) to (7.55); "slack" and "slack_hat" keep ξ and ξ̂ from being negative.
    """
    features, t = table(features, t)
    tube, costs = _parameter("epsilon", epsilon), _costs(C, sample_weight, t)
    objective, constraints = _around_tube(features, t, tube, costs)
    return _problem(cp.Minimize(objective), **constraints)


def svr_dual(
    gram: ArrayLike,
    t: ArrayLike,
    *,
    C: float = 1.0,
    epsilon: float = 0.1,
    sample_weight: ArrayLike | None = None,
) -> cp.Problem:
    """Maximise Σ(a − â)t − εΣ(a + â) − ½(a − â)ᵀK(a − â) subject to 0 ≤ a, â ≤ C and Σ(a − â) = 0.

    Equations (7.58) and (7.61) to (7.63). The constraints are "lower", "upper", "lower_hat", "upper_hat" and
    "balance".
    """
    gram, t = table(gram, t)
    a, a_hat = cp.Variable(len(t), name="a"), cp.Variable(len(t), name="a_hat")
    bound, tube = _costs(C, sample_weight, t), _parameter("epsilon", epsilon)
    objective = t @ (a - a_hat) - tube * cp.sum(a + a_hat) - _quadratic(a - a_hat, gram, np.ones(len(t))) / 2
    return _problem(
        cp.Maximize(objective),
        lower=a >= 0,
        upper=a <= bound,
        lower_hat=a_hat >= 0,
        upper_hat=a_hat <= bound,
        balance=cp.sum(a - a_hat) == 0,
    )


def nu_svc_primal(
    features: ArrayLike, t: ArrayLike, *, nu: float = 0.5, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """Minimise Σξ − νNρ + ½‖w‖² subject to "margin": t(Φw + b) ≥ ρ − ξ, "slack": ξ ≥ 0 and "width": ρ ≥ 0."""
    features, t = _classes(features, t)
    w, y = _linear(features)
    xi, rho, weights = (
        cp.Variable(len(t), name="xi"),
        cp.Variable(name="rho"),
        row_weights(sample_weight, len(t)),
    )
    objective = weights @ xi - _budget(nu, weights) * rho + cp.sum_squares(w) / 2
    return _problem(
        cp.Minimize(objective), margin=cp.multiply(t, y) >= rho - xi, slack=xi >= 0, width=rho >= 0
    )


def nu_svc_dual(
    gram: ArrayLike, t: ArrayLike, *, nu: float = 0.5, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """Maximise −½ΣΣ aₙaₘtₙtₘk(xₙ, xₘ) subject to "lower", "upper": 0 ≤ a ≤ 1, "balance", and "budget": Σa ≥ νN.

    Equations (7.38) to (7.41). The book's multipliers are these over N, which weights of 1/N give.
    """
    gram, t = _classes(gram, t)
    a, weights = cp.Variable(len(t), name="a"), row_weights(sample_weight, len(t))
    budget = cp.sum(a) >= _budget(nu, weights)
    return _problem(
        cp.Maximize(-_quadratic(a, gram, t) / 2),
        lower=a >= 0,
        upper=a <= weights,
        balance=t @ a == 0,
        budget=budget,
    )


def nu_svr_primal(
    features: ArrayLike,
    t: ArrayLike,
    *,
    C: float = 1.0,
    nu: float = 0.5,
    sample_weight: ArrayLike | None = None,
) -> cp.Problem:
    """Minimise C(νNε + Σ(ξ + ξ̂)) + ½‖w‖² under the constraints of `svr_primal`, with "epsilon" ≥ 0 a variable."""
    features, t = table(features, t)
    tube, costs = cp.Variable(name="epsilon"), _fixed_costs(C, sample_weight, t)
    objective, constraints = _around_tube(features, t, tube, costs)
    return _problem(cp.Minimize(_budget(nu, costs) * tube + objective), **constraints, width=tube >= 0)


def nu_svr_dual(
    gram: ArrayLike, t: ArrayLike, *, C: float = 1.0, nu: float = 0.5, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """The dual of `svr_dual` for ε = 0, with the "budget": Σ(a + â) ≤ νNC. (7.70) to (7.74), where our C is C/N."""
    costs = _fixed_costs(C, sample_weight, np.asarray(t))
    free = svr_dual(gram, t, epsilon=0.0, sample_weight=costs)
    budget = cp.sum(free.var_dict["a"] + free.var_dict["a_hat"]) <= _budget(nu, costs)
    return cp.Problem(free.objective, [*free.constraints, budget.set_label("budget")])


def one_class_primal(
    features: ArrayLike, *, nu: float = 0.5, sample_weight: ArrayLike | None = None
) -> cp.Problem:
    """Minimise Σξ + νNb + ½‖w‖² subject to "margin": Φw + b ≥ −ξ, "slack": ξ ≥ 0. (Schölkopf and others, 2001.)"""
    features, ones = table(features, np.ones(np.shape(features)[:1]))
    w, b, xi = (
        cp.Variable(features.shape[1], name="w"),
        cp.Variable(name="b"),
        cp.Variable(len(ones), name="xi"),
    )
    weights = row_weights(sample_weight, len(ones))
    objective = weights @ xi + _budget(nu, weights) * b + cp.sum_squares(w) / 2
    return _problem(cp.Minimize(objective), margin=features @ w + b >= -xi, slack=xi >= 0)


def one_class_dual(gram: ArrayLike, *, nu: float = 0.5, sample_weight: ArrayLike | None = None) -> cp.Problem:
    """Maximise −½ΣΣ aₙaₘk(xₙ, xₘ) subject to "lower", "upper": 0 ≤ a ≤ 1, and "budget": Σa = νN."""
    gram, ones = table(gram, np.ones(np.shape(gram)[:1]))
    a, weights = cp.Variable(len(ones), name="a"), row_weights(sample_weight, len(ones))
    budget = cp.sum(a) == _budget(nu, weights)
    return _problem(
        cp.Maximize(-_quadratic(a, gram, ones) / 2), lower=a >= 0, upper=a <= weights, budget=budget
    )


def ridge(
    design: ArrayLike,
    t: ArrayLike,
    *,
    penalty: float = 0.0,
    penalty_matrix: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> cp.Problem:
    """Minimise ½Σ(Φw − t)² + (λ/2)‖Pw‖², (1.4); λ = 0 is least squares, (1.2).

    λ is the parameter "penalty". P is the identity unless given: drop its first row to spare the intercept.
    """
    design, t = table(design, t)
    w = cp.Variable(design.shape[1], name="w")
    error = cp.multiply(np.sqrt(row_weights(sample_weight, len(t))), design @ w - t)
    size = cp.sum_squares(w if penalty_matrix is None else np.asarray(penalty_matrix, dtype=float) @ w)
    return _problem(cp.Minimize(cp.sum_squares(error) / 2 + _parameter("penalty", penalty) * size / 2))


def _classes(matrix: ArrayLike, t: ArrayLike) -> tuple[Floats, Floats]:
    matrix, t = table(matrix, t)
    require_labels(t, [-1, 1])
    return matrix, t


def _linear(features: Floats) -> tuple[Any, Any]:
    """Return w and y = Φw + b, (7.1)."""
    w = cp.Variable(features.shape[1], name="w")
    return w, features @ w + cp.Variable(name="b")


def _around_tube(features: Floats, t: Floats, tube: Any, costs: Any) -> tuple[Any, dict[str, Any]]:
    """Return the objective (7.55), and the constraints (7.53) and (7.54) by name."""
    w, y = _linear(features)
    xi, xi_hat = cp.Variable(len(t), name="xi"), cp.Variable(len(t), name="xi_hat")
    return costs @ (xi + xi_hat) + cp.sum_squares(w) / 2, {
        "above": y + tube + xi >= t,
        "below": y - tube - xi_hat <= t,
        "slack": xi >= 0,
        "slack_hat": xi_hat >= 0,
    }


def _parameter(name: str, value: float) -> cp.Parameter:
    if not 0 <= value < np.inf:
        raise ValueError(f"{name} must be finite and not negative, not {value!r}.")
    return cp.Parameter(name=name, nonneg=True, value=value)


def _costs(C: float, sample_weight: ArrayLike | None, t: Floats) -> Any:
    return _parameter("C", C) * row_weights(sample_weight, len(t))


def _fixed_costs(C: float, sample_weight: ArrayLike | None, t: Floats) -> Floats:
    """Beside ν, C is no parameter: CVXPY would rebuild a problem that has the product of two."""
    return np.asarray(_costs(C, sample_weight, t).value)


def _budget(nu: float, bounds: Floats) -> Any:
    if not 0 < nu <= 1:
        raise ValueError(f"nu must be above 0 and at most 1, not {nu!r}.")
    return _parameter("nu", nu) * bounds.sum()


def _quadratic(a: Any, gram: ArrayLike, signs: Floats) -> Any:
    # Rebuilt from its factor, the matrix is semi-definite to rounding, which CVXPY's own test would refuse.
    factor = signs[:, None] * kernel_features(gram)
    return cp.quad_form(a, cp.psd_wrap(factor @ factor.T))


def _problem(objective: Any, **constraints: Any) -> cp.Problem:
    return cp.Problem(objective, [each.set_label(name) for name, each in constraints.items()])
