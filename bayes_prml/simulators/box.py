"""A fitted model as a function on the unit cube, which stands for the bounds of its inputs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats
from bayes_prml.core.tied import joint
from bayes_prml.core.tied.surface import Surface
from bayes_prml.errors import listed, quoted
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.targets import require_one_target
from bayes_prml.resources import working
from bayes_prml.tables.encoding.codings import Scaling


class Box:
    """`names` are the inputs that have a range. Any other is held at its one value."""

    def __init__(self, model: Any, bounds: Any) -> None:
        check_is_fitted(model)
        require_one_target(model)
        self._model, self.machine = model, getattr(model, "estimator_", model)
        if not (isinstance(self.machine, RVR) and self.machine.precisions == "tied"):
            raise ValueError("The model must be an AutoRVR, or an RVR with precisions='tied'.")
        self._columns = [*getattr(model, "feature_names_in_", (f"x{k}" for k in range(model.n_features_in_)))]
        self._bounds = self._read(bounds)
        self.names = [name for name, given in self._bounds.items() if np.ndim(given)]
        if not self.names:
            raise ValueError("bounds must give at least one input a low and a high value.")
        encoder = getattr(model, "encoder_", None)
        for column, coding in zip(encoder.columns_, encoder.codings_, strict=True) if encoder else ():
            ranged = column.name in self.names and isinstance(coding, Scaling)
            if ranged and coding.far(pd.Series(self._bounds[column.name], dtype=float)).any():
                warn(
                    f"The bounds of {quoted(column.name)} reach far outside its runs, {coding.low:g} to "
                    f"{coding.high:g}, so the result is an extrapolation. Check their units."
                )

    def rows(self, points: Floats) -> pd.DataFrame:
        """Return the inputs at these points of the unit cube."""
        shares = dict(zip(self.names, points.T, strict=True))
        return pd.DataFrame(
            {
                name: np.interp(shares[name], (0, 1), given) if name in shares else given
                for name, given in self._bounds.items()
            }
        )

    def inputs(self, points: Floats) -> Floats:
        rows = self.rows(points)
        return np.asarray(
            rows if getattr(self._model, "encoder_", None) is None else self._model.encode(rows), dtype=float
        )

    def means(self, points: Floats) -> Floats:
        """Return the prediction at each point."""
        with working(self.machine.memory_mb) as workers:
            return np.asarray(self.machine.record_.mean(self.inputs(points), workers))

    def outputs(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the mean of the output, and R and v with RRᵀ + diag(v) its posterior covariance."""
        X, record = self.inputs(points), self.machine.record_
        with working(self.machine.memory_mb) as workers:
            return record.output(X, workers), *joint.output_root(record, X, workers)

    def plain_covariance(self, points: Floats) -> Floats | None:
        """Return that of a Gaussian process with one width, given the surface's centres. Without any it is None."""
        functions = self.machine.record_.functions[-1]
        if (surface := functions.surface) is None:
            return None
        own = surface.points(functions.derived.values(self.inputs(points)))
        moves = np.ptp(own, axis=0) > 0
        gamma = (
            moves
            * len(surface.centres) ** (2 / max(moves.sum(), 1))
            / np.where(moves, np.ptp(own, axis=0), 1.0) ** 2
        )
        plain = Surface("matern52", surface.coordinates, gamma, surface.centres)
        explained = plain.whitener @ plain.profile(own)[0]
        return np.asarray(replace(plain, centres=own).profile(own)[0] - explained.T @ explained)

    def _read(self, bounds: Any) -> dict[str, Any]:
        columns, encoder = self._columns, getattr(self._model, "encoder_", None)
        kinds = (
            {each.name: each.kind for each in encoder.columns_}
            if encoder
            else dict.fromkeys(columns, "number")
        )
        if not isinstance(bounds, Mapping):
            if np.ndim(bounds[0] if len(bounds) else 0) > 1 or len(bounds) != len(columns):
                raise ValueError(
                    f"bounds must be a dict, or have a low and a high value for each of the {len(columns)} inputs."
                )
            bounds = dict(zip(columns, bounds, strict=True))
        given = {columns[key] if key in range(len(columns)) else key: value for key, value in bounds.items()}
        if unknown := [name for name in given if name not in columns]:
            raise ValueError(
                f"bounds names {listed(unknown)}, which is no input. There are {listed(columns, 20)}."
            )
        if lacking := [name for name in kinds if name not in given]:
            raise ValueError(
                f"bounds lacks {listed(lacking)}. Give each input a low and a high value, or one to hold it at."
            )
        for name, value in ((name, np.asarray(value)) for name, value in given.items() if np.ndim(value)):
            if kinds.get(name, "number") != "number":
                raise ValueError(f"{quoted(name)} holds no plain numbers, so give it one value in bounds.")
            if not (
                value.shape == (2,) and value.dtype.kind in "iuf" and -np.inf < value[0] < value[1] < np.inf
            ):
                raise ValueError(
                    f"The bounds of {quoted(name)} must be a low and a higher number, not {value.tolist()}."
                )
        return {name: given[name] for name in columns if name in given}
