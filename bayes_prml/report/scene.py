"""A fitted model with one or two inputs, and its rows, in the coordinates in which they are drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype
from sklearn.utils import check_consistent_length, column_or_1d

from bayes_prml.core.arrays import Floats, Mask
from bayes_prml.report.canvas import few_ticks
from bayes_prml.report.text import plot_label
from bayes_prml.tables.files.frames import in_pandas


def drawable(table: pd.DataFrame) -> bool:
    """Whether there are one or two inputs, all numbers or dates, and some row has no gap."""
    return (
        table.shape[1] in (1, 2)
        and all(_is_continuous(dtype) for dtype in table.dtypes)
        and bool(table.notna().all(axis=1).any())
    )


@dataclass(frozen=True)
class Scene:
    """The rows without gaps: their inputs as `points` (n, 1 or 2), their targets, and which are vectors."""

    table: pd.DataFrame
    is_frame: bool
    points: Floats
    y: NDArray[Any]
    is_vector: Mask

    @classmethod
    def of(cls, model: Any, X: Any, y: ArrayLike, vectors: ArrayLike | None) -> "Scene":
        """Check the arguments of a plot, and find the vectors where they are not given."""
        check_consistent_length(X := in_pandas(X), y)
        if (encoder := getattr(model, "encoder_", None)) is not None:
            X = encoder.without_codes(model.parse(X).frame)
        if np.ndim(X) != 2 or not drawable(table := pd.DataFrame(X)):
            raise ValueError(
                f"X must have one or two columns of numbers or dates. Its shape is {np.shape(X)}."
            )
        points = np.column_stack([coordinates(column) for _, column in table.items()])
        is_vector = np.zeros(len(table), dtype=bool)
        is_vector[np.asarray(_own_vectors(model, X) if vectors is None else vectors, dtype=np.intp)] = True
        whole = np.isfinite(points).all(axis=1)
        return cls(
            table, isinstance(X, pd.DataFrame), points[whole], column_or_1d(y)[whole], is_vector[whole]
        )

    @property
    def n_inputs(self) -> int:
        """One or two."""
        return int(self.points.shape[1])

    def grid(self, margin: float) -> list[Floats]:
        """Even points over the data and `margin` of its range beyond, an array for each input."""
        if not 0 <= margin < np.inf:
            raise ValueError(f"margin must be zero or more, not {margin!r}.")
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        beyond = np.where(high > low, margin * (high - low), 0.5)
        if self.n_inputs == 1 and is_datetime64_any_dtype(self.table.dtypes.iloc[0]) and high > low:
            # Between the dates that it saw, a model's seasons are free to swing.
            seen = np.unique(self.points)
            step = np.median(np.diff(seen))
            more = step * np.arange(1, min(beyond[0] // step, 400) + 1)
            return [np.r_[low - more[::-1], seen[:: 1 + len(seen) // 5000], high + more]]
        lines = np.linspace(low - beyond, high + beyond, 400 if self.n_inputs == 1 else 120).T
        return list(np.meshgrid(*lines))

    def inputs(self, grid: list[Floats]) -> Any:
        """The grid as rows of the kind that the model was given."""
        columns = [_values(part.ravel(), dtype) for part, dtype in zip(grid, self.table.dtypes, strict=True)]
        if not self.is_frame:
            return np.column_stack(columns)
        return pd.DataFrame(dict(zip(self.table.columns, columns, strict=True)))

    def frame(self, ax: Axes, grid: list[Floats]) -> None:
        """Give the axis of each input its name, range and ticks."""
        ax.set_xlim(grid[0].min(), grid[0].max())
        if self.n_inputs == 2:
            ax.set_ylim(grid[1].min(), grid[1].max())
        default = ["x"] if self.n_inputs == 1 else ["x₁", "x₂"]
        names = self.table.columns if self.is_frame else default
        for axis, name, dtype in zip((ax.xaxis, ax.yaxis), names, self.table.dtypes, strict=False):
            axis.set_label_text(plot_label(name, 28))
            (date_ticks if is_datetime64_any_dtype(dtype) else few_ticks)(axis)


def _own_vectors(model: Any, X: Any) -> ArrayLike:
    """The row numbers of the model's vectors, provided that they name the same rows of this X."""
    for prefix in ("relevance", "support"):
        rows, kept = getattr(model, f"{prefix}_", None), getattr(model, f"{prefix}_vectors_", [])
        if rows is not None and (rows < len(X)).all() and np.array_equal(np.asarray(X)[rows], kept):
            return np.asarray(rows)
    return []


def _is_continuous(dtype: Any) -> bool:
    return bool(is_datetime64_any_dtype(dtype) or (is_numeric_dtype(dtype) and not is_bool_dtype(dtype)))


def _epoch() -> NDArray[np.datetime64]:
    """The moment from which Matplotlib counts days."""
    return np.array(rcParams["date.epoch"], dtype="datetime64[us]")


def coordinates(column: pd.Series) -> Floats:
    if is_datetime64_any_dtype(column):
        in_utc = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
        return np.asarray((in_utc - _epoch()) / np.timedelta64(1, "D"))
    return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))


def _values(places: Floats, dtype: Any) -> Any:
    if not is_datetime64_any_dtype(dtype):
        return places
    moments = _epoch() + (places * 86_400e6).astype("timedelta64[us]")
    return pd.DatetimeIndex(moments).tz_localize("UTC").tz_convert(getattr(dtype, "tz", None))


def date_ticks(axis: Axis) -> None:
    locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
