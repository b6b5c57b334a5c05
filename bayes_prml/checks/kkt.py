"""An SVM's certificate on all rows: the KKT conditions one by one, and the duality gap."""

import numpy as np

from bayes_prml.checks.data import Fit, some
from bayes_prml.checks.ledger import ROUNDING, Ledger
from bayes_prml.checks.machine_twin import check_against_cvxpy
from bayes_prml.checks.machines import Machine, expansion, machines
from bayes_prml.core.arrays import Floats
from bayes_prml.core.progress import announce

# CVXPY's time grows with the cube of the rows, so several pairs of classes share this limit accordingly.
MAX_DENSE_ROWS = 600
# Rounding in a kernel sum, relative to its terms, after SMO has updated it millions of times.
_DRIFT = 1e-11
_CEILING = 0.05


def check_machine(ledger: Ledger, fit: Fit, rng: np.random.Generator) -> None:
    """Check an SVC or SVR."""
    model, count = fit.model, len(fit.model.intercept_)
    shown = fit.rows[some(len(fit.rows), 200, rng)]
    if hasattr(model, "classes_"):
        model.decision_function_shape = "ovo"
    outputs = getattr(model, "decision_function", model.predict)(fit.all_X[shown]).reshape(len(shown), count)
    for number, machine in enumerate(machines(fit)):
        announce(f"Check: KKT conditions and CVXPY, problem {number + 1} of {count}")
        sums, sizes = expansion(fit, machine.rows, machine.rows, machine.c)
        y, noise = sums + machine.b, _DRIFT * sizes.max() + ROUNDING * np.abs(machine.t).max()
        _check_conditions(ledger, machine, y, noise)
        _check_objectives(ledger, fit, number, machine, sums, noise)
        sums, sizes = expansion(fit, shown, machine.rows, machine.c)
        ledger.compare(
            "KKT stationarity: y = Σck + b", outputs[:, number], sums + machine.b, _DRIFT * sizes + noise
        )
        if model.kernel == "linear":
            X = fit.all_X[machine.rows]
            room = _DRIFT * (np.abs(machine.c) @ np.abs(X))
            ledger.compare("KKT stationarity: coef_ = Σcx", model.coef_[number], machine.c @ X, room)
        ledger.note(
            f"The KKT conditions and the duality gap were checked on all {len(fit.rows):,} rows"
            + (f", for each of {count} pairs of classes; a row shows the worst pair." if count > 1 else ".")
        )
        check_against_cvxpy(ledger, fit, machine, y, noise, int(MAX_DENSE_ROWS / count ** (1 / 3)))


def _check_conditions(ledger: Ledger, machine: Machine, y: Floats, noise: float) -> None:
    """Equations (7.23) to (7.31), or (7.58) and (7.62) to (7.68)."""
    c, size = machine.c, np.abs(machine.c)
    room, ceiling = machine.tol + noise, machine.tol + _CEILING * machine.unit
    if machine.epsilon is None:
        ledger.vanishes("KKT dual feasibility: a ≥ 0", -c * machine.t, 0.0)
    if not machine.hard:
        ledger.vanishes("KKT dual feasibility: a/C ≤ 1", size / machine.bound - 1, 1e-9)
    ledger.compare("KKT stationarity: Σc = 0", c.sum(), 0.0, 1e-9 * size.sum())
    name = "KKT primal feasibility: no slack" if machine.hard else "KKT complementarity: no slack where a < C"
    ledger.vanishes(name, machine.overshoot(y)[~machine.at_bound], room, ceiling=ceiling)
    clearance = (machine.epsilon or 0.0) - np.sign(c) * (machine.t - y)
    ledger.vanishes("KKT complementarity: no clearance where a > 0", clearance[c != 0], room, ceiling=ceiling)


def _check_objectives(
    ledger: Ledger, fit: Fit, number: int, machine: Machine, sums: Floats, noise: float
) -> None:
    """Hold the primal objective against the dual, and the estimator's own figures against both."""
    model, c, overshoot = fit.model, machine.c, machine.overshoot(sums + machine.b)
    square, slack, total = float(c @ sums), np.maximum(overshoot, 0), np.abs(c).sum()
    cost = np.zeros(len(c)) if machine.hard else machine.bound
    primal, dual = square / 2 + cost @ slack, machine.linear_term(c) - square / 2
    # Only a row within `tol` of its margin may add to the gap, and by at most `tol` times its bound.
    near = np.abs(overshoot) <= machine.tol + noise
    rounding = noise * (2 * total + cost @ (overshoot > -noise)) + abs(machine.b * c.sum())
    room = machine.tol * (total if machine.hard else cost @ near) + rounding
    ledger.compare("duality gap: dual against primal", dual, primal, room)

    margin, objective, gap = (
        np.ravel(x)[number] for x in (model.margin_, model.dual_objective_, model.duality_gap_)
    )
    ledger.compare("dual_objective_", objective, dual, rounding)
    # An indefinite kernel can make ‖w‖² negative; there is then no margin, and the estimator says NaN.
    ledger.compare("margin_, as ‖w‖²", 0.0 if np.isnan(margin) else margin**-2.0, max(square, 0), rounding)
    ledger.compare("slack_", machine.slack, slack, 2 * noise)
    if not machine.hard:
        ledger.compare("duality_gap_", gap, np.maximum(primal - dual, 0), 2 * rounding)
