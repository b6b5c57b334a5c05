"""A monotone model's weights against CVXPY's, and its predictions along each constrained input."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.convex.solving import solve
from bayes_prml.checks.data import OtherData, Training, some
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.estimators.rvm.tied import read_constraints
from bayes_prml.models.convex import monotone_weights

_DEVIATIONS = 0.01  # An interior-point solver finds a flat optimum only to the root of its gap.
_ROWS, _POINTS = 20, 150


def check_monotone(
    comparisons: Comparisons, data: Training, mode: Floats, root: Floats, rng: np.random.Generator
) -> None:
    """`mode` and `root` are of PyMC's posterior without the constraints, with the bias first."""
    record = data.record
    asked = read_constraints(data.model.monotonic_cst, data.input_names)
    held = {} if record.monotone is None else record.monotone.directions
    # Of two classes, the order may put the first higher.
    if asked not in (held, {column: -way for column, way in held.items()}):
        raise OtherData("The model was fitted under other monotone constraints.", "Fit it again.")
    if not held:
        return
    functions, deviations = record.functions[1], np.linalg.norm(root, axis=1)
    tables = [_tables(functions, column, direction) for column, direction in held.items()]
    for term, span in zip(functions.terms, functions.slices, strict=True):
        if term.kind == "ridge":  # Its ramps come on one after another along its index.
            tables.append(
                [(1 + np.r_[span], np.tri(term.count + 1, term.count, -1)[:, None] * functions.gains[span])]
            )
    used = np.unique(np.concatenate([[0], *(own for parts in tables for own, _ in parts)]))
    basis, triangle = np.linalg.qr((root[used] / deviations[used, None]).T)
    scaled = [
        [(np.searchsorted(used, own), values * deviations[own]) for own, values in parts] for parts in tables
    ]
    if solve(comparisons, problem := monotone_weights(mode[used] / deviations[used], triangle.T, scaled)):
        fitted = np.r_[record.intercept - record.offset, record.weights[0]][: len(mode)]
        move, best = np.linalg.solve(root, fitted - mode), basis @ problem.var_dict["z"].value
        distance = float(np.linalg.norm(move - best))
        comparisons.vanishes(
            "distance from CVXPY's monotone weights, in deviations",
            distance,
            _DEVIATIONS * (1 + float(np.linalg.norm(best))),
        )
    worst = max(_steepest_fall(data, column, direction, rng) for column, direction in held.items())
    comparisons.vanishes("greatest step against a monotone constraint", worst, ROUNDING)


def _tables(functions: Any, column: int, direction: int) -> list[tuple[Ints, Floats]]:
    """Return the functions of an input with each other input, and their values on a grid of the two."""
    groups: dict[int, list[int]] = {}
    for term, span in zip(functions.terms, functions.slices, strict=True):
        if column in term.inputs and term.kind != "ridge":
            other = sum(term.inputs) - column if len(term.inputs) == 2 else column
            groups.setdefault(other, []).extend(range(span.start, span.stop))
    found, along = [], _grid(functions, column)
    for other, own in groups.items():
        across = np.append(_grid(functions, other), np.nan) if other != column else np.zeros(1)
        X = np.zeros((len(along) * len(across), functions.derived.n_inputs))
        X[:, other] = np.tile(across, len(along))
        X[:, column] = np.repeat(along, len(across))
        values = np.nan_to_num(functions.effects[np.array(own)].centred(functions.derived.values(X))).T
        values = (direction * values * functions.gains[own]).reshape(len(along), len(across), -1)
        found.append((1 + np.array(own), np.unique(values, axis=1)))
    return found


def _grid(functions: Any, column: int) -> Floats:
    """Return every knot and label of the input, the ends of every ramp in it, and a point far beyond each end."""
    parts = [functions.derived.part(place) for place in functions.derived.places()[column][1:]]
    sides = functions.effects.first, functions.effects.second
    points: list[Any] = [getattr(part, "knots", getattr(part, "labels", None)) for part in parts]
    points += [ends[side.columns == column] for side in sides for ends in (side.lows, side.highs)]
    grid = np.unique(np.concatenate(points))
    grid = grid[np.isfinite(grid)]
    return np.asarray(np.r_[2 * grid[0] - grid[-1], grid, 2 * grid[-1] - grid[0]])


def _steepest_fall(data: Training, column: int, direction: int, rng: np.random.Generator) -> float:
    """Move the input of some rows through its range and beyond, and return the worst step as a share of the values."""
    seen, model = data.inputs(), data.model
    low, high = np.nanmin(seen[:, column]), np.nanmax(seen[:, column])
    X = np.repeat(seen[some(len(seen), _ROWS, rng)], _POINTS, axis=0)
    X[:, column] = np.sort(low + (high - low) * rng.uniform(-1, 2, (len(X) // _POINTS, _POINTS))).ravel()
    ranks = [data.record.parameters.get(f"rank_{k}", k) for k in range(len(getattr(model, "classes_", ())))]
    predicted = model.predict_proba(X) @ ranks if is_classifier(model) else model.predict(X)
    steps = direction * np.diff(predicted.reshape(-1, _POINTS))
    return float(max(-steps.min(), 0.0) / (np.abs(predicted).max() or 1.0))
