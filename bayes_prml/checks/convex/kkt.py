"""An SVM's certificate on all rows: the KKT conditions one by one, and the duality gap."""

import numpy as np

from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.convex.machine_statement import check_against_cvxpy
from bayes_prml.checks.convex.machines import Machine, expansion, machines
from bayes_prml.checks.data import Training, some
from bayes_prml.core.arrays import Floats
from bayes_prml.core.progress import announce

# CVXPY's time grows with the cube of the rows, so several pairs of classes share this limit accordingly.
MAX_DENSE_ROWS = 600
# Rounding in a kernel sum, relative to its terms, after SMO has updated it millions of times.
_DRIFT = 1e-11
_CEILING = 0.05


def check_machine(comparisons: Comparisons, data: Training, rng: np.random.Generator) -> None:
    """Check a support vector machine."""
    model, count = data.model, len(data.model.intercept_)
    shown = data.rows[some(len(data.rows), 200, rng)]
    if hasattr(model, "classes_"):
        model.decision_function_shape = "ovo"
    outputs = getattr(model, "decision_function", model.predict)(data.all_X[shown]).reshape(len(shown), count)
    for number, machine in enumerate(machines(data)):
        announce(f"Check: KKT conditions and CVXPY, problem {number + 1} of {count}")
        sums, sizes = expansion(data, machine.rows, machine.rows, machine.c)
        y, noise = sums + machine.b, _DRIFT * sizes.max() + ROUNDING * np.abs(machine.t).max()
        _check_conditions(comparisons, machine, y, noise)
        _check_objectives(comparisons, data, number, machine, sums, noise)
        sums, sizes = expansion(data, shown, machine.rows, machine.c)
        comparisons.compare(
            "KKT stationarity: y = Σck + b", outputs[:, number], sums + machine.b, _DRIFT * sizes + noise
        )
        if model.kernel == "linear":
            X = data.all_X[machine.rows]
            tolerance = _DRIFT * (np.abs(machine.c) @ abs(X))
            comparisons.compare(
                "KKT stationarity: coef_ = Σcx", model.coef_[number], machine.c @ X, tolerance
            )
        comparisons.note(
            f"The KKT conditions and the duality gap were checked on all {len(data.rows):,} rows"
            + (f", for each of {count} pairs of classes; a row shows the worst pair." if count > 1 else ".")
        )
        check_against_cvxpy(comparisons, data, machine, y, noise, int(MAX_DENSE_ROWS / count ** (1 / 3)))


def _check_conditions(comparisons: Comparisons, machine: Machine, y: Floats, noise: float) -> None:
    """Equations (7.23) to (7.31), or (7.58) and (7.62) to (7.68)."""
    c, size = machine.c, np.abs(machine.c)
    tolerance, ceiling = machine.tol + noise, machine.tol + _CEILING * machine.unit
    if machine.epsilon is None:
        comparisons.vanishes("KKT dual feasibility: a ≥ 0", -c * machine.t, 0.0)
    if not machine.hard:
        comparisons.vanishes("KKT dual feasibility: a/C ≤ 1", size / machine.bound - 1, 1e-9)
    if not machine.one_class:
        comparisons.compare("KKT stationarity: Σc = 0", c.sum(), 0.0, 1e-9 * size.sum())
    if machine.budget is not None:
        # A tube of no width leaves the budget slack, and one within `tol` of that may leave a part.
        spent = (
            max(size.sum(), machine.budget)
            if machine.epsilon is not None and machine.epsilon <= tolerance
            else size.sum()
        )
        comparisons.compare(
            "KKT stationarity: Σa is the share ν of its bounds", spent, machine.budget, 1e-9 * machine.budget
        )
    name = "KKT primal feasibility: no slack" if machine.hard else "KKT complementarity: no slack where a < C"
    comparisons.vanishes(name, machine.overshoot(y)[~machine.at_bound], tolerance, ceiling=ceiling)
    clearance = (machine.epsilon or 0.0) - np.sign(c) * (machine.aims - y)
    comparisons.vanishes(
        "KKT complementarity: no clearance where a > 0", clearance[c != 0], tolerance, ceiling=ceiling
    )


def _check_objectives(
    comparisons: Comparisons, data: Training, number: int, machine: Machine, sums: Floats, noise: float
) -> None:
    """Hold the primal objective against the dual, and the estimator's own figures against both."""
    model, c, overshoot = data.model, machine.c, machine.overshoot(sums + machine.b)
    square, slack, total = float(c @ sums), np.maximum(overshoot, 0), np.abs(c).sum()
    cost = np.zeros(len(c)) if machine.hard else machine.bound
    primal, dual = square / 2 + cost @ slack + machine.b * machine.total, machine.linear_term(c) - square / 2
    # Only a row within `tol` of its margin may add to the gap, and by at most `tol` times its bound.
    near = np.abs(overshoot) <= machine.tol + noise
    rounding = noise * (2 * total + cost @ (overshoot > -noise)) + abs(machine.b * (c.sum() - machine.total))
    tolerance = machine.tol * (total if machine.hard else cost @ near) + rounding
    comparisons.compare("duality gap: dual against primal", dual, primal, tolerance)

    margin, objective, gap = (
        np.ravel(x)[number] for x in (model.margin_, model.dual_objective_, model.duality_gap_)
    )
    comparisons.compare("dual_objective_", objective, dual, rounding)
    # An indefinite kernel can make ‖w‖² negative; there is then no margin, and the estimator says NaN.
    comparisons.compare(
        "margin_, as ‖w‖²", 0.0 if np.isnan(margin) else margin**-2.0, max(square, 0), rounding
    )
    comparisons.compare("slack_", machine.slack, slack, 2 * noise)
    if not machine.hard:
        comparisons.compare("duality_gap_", gap, np.maximum(primal - dual, 0), 2 * rounding)
