"""An SVM against its primal and dual, solved by CVXPY."""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.convex.machines import Machine, expansion
from bayes_prml.checks.convex.solving import ACCURACY, solve
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats
from bayes_prml.models import convex


@dataclass(frozen=True)
class _Scaled:
    """A machine in units where the targets and the multipliers are about 1, and what turns results back."""

    machine: Machine
    gram: Floats
    c_unit: float
    y_unit: float
    origin: float

    @property
    def objective_unit(self) -> float:
        return self.c_unit * self.y_unit


def check_against_cvxpy(
    comparisons: Comparisons, data: Training, machine: Machine, y: Floats, noise: float, limit: int
) -> None:
    """Solve the problem, reduced if it has more than `limit` rows, and compare the solutions."""
    if len(machine.rows) <= limit:
        gram = data.kernel(machine.rows, machine.rows)
    else:
        machine, gram = _reduce(data, machine, y, limit)
        comparisons.note(
            f"CVXPY solved a reduced problem, which has the same optimum if the fit is right: the {limit} "
            "rows nearest the margin or tube, and the other support vectors merged into at most four. The "
            "conditions on all rows prove a global optimum if the whole kernel is positive semi-definite."
        )
    scaled = _rescale(replace(machine, tol=machine.tol + noise), (gram + gram.T) / 2)
    values, vectors = np.linalg.eigh(scaled.gram)
    if values[0] < -convex.INDEFINITE * values[-1] / 2:
        _check_indefinite(comparisons, scaled, (vectors * np.maximum(-values, 0)) @ vectors.T)
    else:
        _check_convex(comparisons, scaled)


def _check_convex(comparisons: Comparisons, scaled: _Scaled) -> None:
    machine, gram, unit = scaled.machine, scaled.gram, scaled.objective_unit
    primal, dual = _primal(machine, convex.kernel_features(gram)), _dual(machine, gram)
    if not (solve(comparisons, primal) and solve(comparisons, dual)):
        return
    comparisons.note("CVXPY solved the primal and the dual separately.")
    best, multipliers = _coefficients(machine, dual).value, _multipliers(machine, primal)
    error = _solver_error(dual.value)
    doubt = {"otherwise": "inconclusive"}
    sound = comparisons.compare(
        "CVXPY: primal against dual", primal.value * unit, dual.value * unit, error * unit, **doubt
    )
    # Multipliers need not be unique, so they are compared through what they determine: the objective and w.
    value = _objective(machine, gram, multipliers)
    name = "CVXPY: the primal's multipliers"
    sound &= comparisons.compare(
        f"{name}, dual objective", value * unit, dual.value * unit, error * unit, **doubt
    )
    reach = np.sqrt(8 * error * np.abs(np.diag(gram))) * scaled.y_unit
    sums = gram @ multipliers * scaled.y_unit, gram @ best * scaled.y_unit
    sound &= comparisons.compare(f"{name}, Σck", *sums, reach, **doubt)
    if (
        sound
    ):  # Free vectors on one side alone do not fix the b of a machine that learns its margin or its tube.
        fixed = machine.budget is None or machine.one_class
        _compare(
            comparisons, scaled, gram, best, dual.value, float(primal.var_dict["b"].value) if fixed else None
        )


def _check_indefinite(comparisons: Comparisons, scaled: _Scaled, negative: Floats) -> None:
    """Maximise the concave function that lies below the dual and touches it at the fit."""
    machine, gram = scaled.machine, scaled.gram + negative
    dual, pull = _dual(machine, gram), negative @ machine.c
    c = _coefficients(machine, dual)
    bound = cp.Problem(cp.Maximize(dual.objective.expr + pull @ c - pull @ machine.c / 2), dual.constraints)
    comparisons.note(
        "The kernel is not positive semi-definite, so there is no primal and the dual is not concave. The "
        "fit was checked as a stationary point: CVXPY maximised a concave lower bound that touches it there."
    )
    if solve(comparisons, bound):
        _compare(comparisons, scaled, gram, c.value, bound.value, None)


def _compare(
    comparisons: Comparisons, scaled: _Scaled, gram: Floats, best: Floats, optimum: float, b: float | None
) -> None:
    machine, unit = scaled.machine, scaled.objective_unit
    # No slope of the dual at the fit exceeds `tol`, so this bounds both the objective's shortfall and ‖Δw‖².
    tolerance = machine.tol * np.abs(best - machine.c).sum() + 2 * _solver_error(optimum)
    ours = _objective(machine, scaled.gram, machine.c)
    comparisons.compare("dual objective against CVXPY", ours * unit, optimum * unit, tolerance * unit)
    reach = np.sqrt(2 * tolerance * np.abs(np.diag(gram)))
    inside = np.minimum(np.abs(best), machine.bound - np.abs(best)) > 1e-3 * np.abs(best).max()
    pinned = inside & (machine.c != 0) & ~machine.at_bound & (best * machine.c > 0)
    if b is not None and pinned.any() and machine.c.any():
        reach = reach + reach[pinned].min() + machine.tol
    else:
        b = machine.b
        comparisons.note(
            "Where no free support vector fixes b, decision values were compared at the fit's own b."
        )
    ours_y, theirs = (
        scaled.y_unit * y + scaled.origin for y in (gram @ machine.c + machine.b, gram @ best + b)
    )
    comparisons.compare("decision values against CVXPY", ours_y, theirs, reach * scaled.y_unit)


def _solver_error(optimum: float) -> float:
    return ACCURACY * (abs(optimum) + 1)


def _objective(machine: Machine, gram: Floats, c: Floats) -> float:
    """A ν machine has no term in Σ|c|, which it fixes."""
    if machine.budget is None:
        return machine.linear_term(c) - float(c @ gram @ c) / 2
    return float((machine.epsilon is not None) * (machine.t @ c) - c @ gram @ c / 2)


def _nu(machine: Machine) -> dict[str, Any]:
    assert machine.budget is not None
    return {"nu": min(machine.budget / machine.bound.sum(), 1.0), "sample_weight": machine.bound}


def _primal(machine: Machine, features: Floats) -> cp.Problem:
    if machine.one_class:
        return convex.one_class_primal(features, **_nu(machine))
    if machine.budget is not None:
        statement = convex.nu_svc_primal if machine.epsilon is None else convex.nu_svr_primal
        return statement(features, machine.t, **_nu(machine))
    if machine.epsilon is not None:
        return convex.svr_primal(features, machine.t, epsilon=machine.epsilon, sample_weight=machine.bound)
    if machine.hard:
        return convex.hard_margin_primal(features, machine.t)
    return convex.soft_margin_primal(features, machine.t, sample_weight=machine.bound)


def _dual(machine: Machine, gram: Floats) -> cp.Problem:
    if machine.one_class:
        return convex.one_class_dual(gram, **_nu(machine))
    if machine.budget is not None:
        statement = convex.nu_svc_dual if machine.epsilon is None else convex.nu_svr_dual
        return statement(gram, machine.t, **_nu(machine))
    if machine.epsilon is not None:
        return convex.svr_dual(gram, machine.t, epsilon=machine.epsilon, sample_weight=machine.bound)
    if machine.hard:
        return convex.hard_margin_dual(gram, machine.t)
    return convex.soft_margin_dual(gram, machine.t, sample_weight=machine.bound)


def _coefficients(machine: Machine, dual: cp.Problem) -> Any:
    a = dual.var_dict["a"]
    return cp.multiply(machine.t, a) if machine.epsilon is None else a - dual.var_dict["a_hat"]


def _multipliers(machine: Machine, primal: cp.Problem) -> Floats:
    if machine.epsilon is None:
        return np.asarray(machine.t * convex.constraint(primal, "margin").dual_value)
    return np.asarray(
        convex.constraint(primal, "above").dual_value - convex.constraint(primal, "below").dual_value
    )


def _rescale(machine: Machine, gram: Floats) -> _Scaled:
    size, unit = float(np.abs(gram).max()) or 1.0, machine.unit
    origin = 0.0 if machine.epsilon is None else float(np.median(machine.t))
    c_unit = min(unit / size, float(np.median(machine.bound)))
    scaled = replace(
        machine,
        t=(machine.t - origin) / unit,
        bound=machine.bound / c_unit,
        c=machine.c / c_unit,
        b=(machine.b - origin) / unit,
        epsilon=None if machine.epsilon is None else machine.epsilon / unit,
        tol=machine.tol / unit,
        budget=None if machine.budget is None else machine.budget / c_unit,
    )
    return _Scaled(scaled, gram * c_unit / unit, c_unit, unit, origin)


def _reduce(data: Training, machine: Machine, y: Floats, limit: int) -> tuple[Machine, Floats]:
    """Keep the least settled rows; merge like support vectors of the rest into their mean in feature space.

    That restricts the dual to a subspace through the fit, so an optimal fit stays optimal.
    """
    c, overshoot = machine.c, machine.overshoot(y)
    settled = np.where(machine.at_bound, overshoot, np.where(c == 0, -overshoot, -np.abs(overshoot)))
    order = np.argsort(settled)
    single, rest = order[:limit], order[limit:][c[order[limit:]] != 0]
    kinds = 2 * (c[rest] > 0) + machine.at_bound[rest]
    groups = [rest[kinds == kind] for kind in np.unique(kinds)]
    shares = np.zeros((len(c), len(groups)))
    for column, members in zip(shares.T, groups, strict=True):
        column[members] = c[members] / c[members].sum()
    gram = data.kernel(machine.rows[single], machine.rows[single])
    if groups:
        merged = expansion(data, machine.rows, machine.rows, shares)[0]
        gram = np.block([[gram, merged[single]], [merged[single].T, shares.T @ merged]])
    targets = np.r_[machine.t[single], machine.t @ shares]
    bounds = [np.min(machine.bound[members] / shares[members, k]) for k, members in enumerate(groups)]
    return replace(
        machine,
        t=np.sign(targets) if machine.epsilon is None else targets,
        bound=np.r_[machine.bound[single], bounds],
        c=np.r_[c[single], [c[members].sum() for members in groups]],
    ), gram
