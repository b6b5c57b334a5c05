"""How a model's prediction moves with one input, while the others stay at a typical row."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.ordinal import order_of
from bayes_prml.core.tied.crossing import without_cells
from bayes_prml.errors import listed, quoted
from bayes_prml.estimators.rvm.sparse_bayes import SparseClassifier
from bayes_prml.tables.files.frames import in_pandas

Kind = Literal["number", "category", "date"]
#: More levels than this are not legible, so the commonest are shown.
MOST_LEVELS = 15
# A curve leaves out this share of the rows at each end, so that one far value does not squeeze all the others.
_TAIL = 0.005
_POINTS, _GRID, _MOST_DATES = 100, 40, 1500
_MOST_TURNS = 60
_LEAST_INTERACTION = 0.02  # of the size of the largest term
_RANKED_ROWS, _RANKED_AT_ONCE = 20, 50


@dataclass(frozen=True)
class Effect:
    """The prediction at each of an input's `values`: the target's mean, or the probability of each of `labels`.

    `mean`, `lower` and `upper` have a row for each value and a column for each curve. The band is the posterior's,
    and for an amount over dates it includes the noise. A model without a posterior has none.
    """

    name: Hashable
    kind: Kind
    values: pd.Series
    seen: pd.Series  # the input in the rows given
    labels: tuple[Any, ...]
    mean: Floats
    lower: Floats | None
    upper: Floats | None


@dataclass(frozen=True)
class Interaction:
    """The prediction on a grid of two inputs, shape (rows, columns): the target's mean, or one class's probability."""

    names: tuple[Hashable, Hashable]
    kinds: tuple[Kind, Kind]
    values: tuple[pd.Series, pd.Series]
    label: Any  # None for an amount
    mean: Floats


class Effects:
    """The effects of a fitted model's inputs. A typical row of X has each median and each commonest category."""

    def __init__(self, model: Any, X: Any) -> None:
        check_is_fitted(model)
        X, encoded = in_pandas(X), getattr(model, "encoder_", None) is not None
        self._model, self._named = _in_an_average_cell(model), encoded or isinstance(X, pd.DataFrame)
        if np.ndim(X) != 2 or not len(X):
            raise ValueError(f"X must be a table with at least one row. Its shape is {np.shape(X)}.")
        self.table = model.encoder_.without_codes(model.parse(X).frame) if encoded else pd.DataFrame(X)
        self._typical = pd.DataFrame({name: _typical(column) for name, column in self.table.items()})

    def leading(self, count: int) -> list[Hashable]:
        """Return at most `count` inputs, those whose values move the prediction most."""
        names, spreads = list(self.table), []
        for start in range(0, len(names), _RANKED_AT_ONCE):
            some = names[start : start + _RANKED_AT_ONCE]
            rows = pd.concat([self._rows(name, _spread_over(self.table[name])) for name in some])
            means = np.asarray(_predict(self._model, self._as_given(rows), None)[0])
            spreads += np.reshape(means, (len(some), _RANKED_ROWS, -1)).std(axis=1).sum(axis=1).tolist()
        order = np.argsort(-np.array(spreads), kind="stable")[:count]
        return [names[k] for k in order if spreads[k] >= 0.02 * spreads[order[0]]]

    def of(self, name: Hashable, level: float) -> Effect:
        """Return one input's effect, with a band that holds this share of the posterior."""
        if name not in self.table:
            raise ValueError(
                f"There is no input {quoted(str(name))}; there are {listed([*map(str, self.table)])}."
            )
        seen = self.table[name]
        if not seen.count():
            raise ValueError(f"The input {quoted(str(name))} has only gaps in these rows.")
        kind, values = _kind_and_values(seen)
        rows = self._as_given(self._rows(name, values))
        curves = _predict(self._model, rows, level, noise=kind == "date")
        if kind == "date":  # A season would otherwise fill the picture with one block of colour.
            turns = np.flatnonzero(np.diff(np.diff(np.asarray(curves[0])[:, -1]) > 0))
            if len(turns) > _MOST_TURNS:
                past = values[values <= seen.max()]
                values = _with_the_future(
                    pd.DatetimeIndex(past.iloc[-max(len(past) * _MOST_TURNS // len(turns), 3) :])
                )
                curves = _predict(self._model, self._as_given(self._rows(name, values)), level, noise=True)
        labels = tuple(self._model.classes_.tolist()) if is_classifier(self._model) else ()
        first = int(len(labels) == 2)  # The other of two classes has the same curve upside down.
        mean, lower, upper = (None if each is None else each[:, first:] for each in curves)
        assert mean is not None
        return Effect(name, kind, values, seen, labels[first:], mean, lower, upper)

    def strongest_interaction(self, names: Sequence[Hashable]) -> Interaction | None:
        """Return the pair of these inputs whose effects add up least well, if a model with tied precisions has one."""
        machine = getattr(self._model, "estimator_", self._model)
        if getattr(machine, "precisions", None) != "tied":
            return None
        scores, record, encoder = {}, machine.record_, getattr(self._model, "encoder_", None)
        if not (
            pairs := [
                *combinations([name for name in names if not is_datetime64_any_dtype(self.table[name])], 2)
            ]
        ):
            return None
        grids = [
            self._grid(pair, [_spread_over(self.table[name].dropna()) for name in pair]) for pair in pairs
        ]
        encoded = (
            np.vstack(grids).astype(float)
            if encoder is None
            else encoder.encode(pd.concat(grids, ignore_index=True))
        )
        for pair, inputs in zip(pairs, np.split(encoded, len(pairs)), strict=True):
            outputs = (record.weights @ record.functions[1].centred(inputs)).reshape(
                -1, _RANKED_ROWS, _RANKED_ROWS
            )
            left = outputs - outputs.mean(axis=1, keepdims=True)
            left = (left - left.mean(axis=2, keepdims=True)).std(axis=(1, 2))
            scores[pair] = float(left.max()), int(left.argmax())
        largest = max((term.size for term in record.functions[1].terms), default=0.0)
        if not max(scores.values())[0] > _LEAST_INTERACTION * largest:
            return None
        pair = max(scores, key=scores.__getitem__)
        (kind, values), (other_kind, others) = (_kind_and_values(self.table[name], _GRID) for name in pair)
        means = np.asarray(_predict(self._model, self._grid(pair, [values, others]), None)[0])
        curve = scores[pair][1] - len(record.weights)
        if record.likelihood == "ordinal":
            curve = int(order_of(record.parameters)[0].argmax())
        label = self._model.classes_[curve] if is_classifier(self._model) else None
        return Interaction(
            pair, (kind, other_kind), (values, others), label, means[:, curve].reshape(len(others), -1)
        )

    def _grid(self, names: tuple[Hashable, Hashable], values: Sequence[pd.Series]) -> Any:
        down, across = np.divmod(np.arange(len(values[0]) * len(values[1])), len(values[0]))
        rows = self._rows(names[0], values[0].iloc[across])
        rows[names[1]] = values[1].iloc[down].reset_index(drop=True)
        return self._as_given(rows)

    def _rows(self, name: Hashable, values: pd.Series) -> pd.DataFrame:
        rows = self._typical.iloc[np.zeros(len(values), dtype=np.intp)].reset_index(drop=True)
        rows[name] = values.reset_index(drop=True)
        return rows

    def _as_given(self, rows: pd.DataFrame) -> Any:
        return rows.reset_index(drop=True) if self._named else rows.to_numpy()


def _in_an_average_cell(model: Any) -> Any:
    """A cell's effect holds only at its exact values, and would put spikes on a curve through them."""
    plain = copy(model)
    if isinstance(model, Pipeline):
        plain.steps = [(name, _in_an_average_cell(step)) for name, step in model.steps]
    elif hasattr(model, "estimator_"):
        plain.estimator_ = _in_an_average_cell(model.estimator_)
    elif getattr(model, "precisions", None) == "tied":
        plain.record_ = without_cells(model.record_)
    return plain


def _is_ordered(column: pd.Series) -> bool:
    return bool(is_datetime64_any_dtype(column) or (is_numeric_dtype(column) and not is_bool_dtype(column)))


def _typical(column: pd.Series) -> pd.Series:
    """Return one value that the column holds, with the column's own type."""
    filled = column.dropna() if column.count() else column
    chosen = filled.sort_values().iloc[[len(filled) // 2]] if _is_ordered(column) else _commonest(column, 1)
    return chosen.reset_index(drop=True)


def _commonest(column: pd.Series, count: int) -> pd.Series:
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    first = np.unique(codes, return_index=True)[1]
    return column.iloc[first[np.argsort(-np.bincount(codes), kind="stable")[:count]]]


def _spread_over(column: pd.Series) -> pd.Series:
    return column.sort_values().iloc[
        ((np.arange(_RANKED_ROWS) + 0.5) * len(column) / _RANKED_ROWS).astype(np.intp)
    ]


def _kind_and_values(column: pd.Series, count: int = _POINTS) -> tuple[Kind, pd.Series]:
    if not _is_ordered(column):
        return "category", _commonest(column, MOST_LEVELS).sort_values()
    distinct = column.dropna().drop_duplicates().sort_values()
    if len(distinct) <= 2:
        return "category", distinct
    if is_datetime64_any_dtype(column):
        return "date", _with_the_future(pd.DatetimeIndex(distinct.iloc[-_MOST_DATES:]))
    low, high = np.quantile(column.dropna().to_numpy(float), [_TAIL, 1 - _TAIL], method="nearest")
    if low == high:
        low, high = distinct.iloc[[0, -1]]
    return "number", pd.Series(np.linspace(low, high, count))


def _with_the_future(past: pd.DatetimeIndex) -> pd.Series:
    """Go on for a fifth as many dates again, at the same spacing. Months are uneven, so they are counted."""
    step = past.to_series().diff().median()
    months = step / pd.Timedelta(days=365.25 / 12)
    if round(months) and abs(months - round(months)) < 0.1:
        step = pd.DateOffset(months=round(months))
    return pd.Series([*past, *(past[-1] + count * step for count in range(1, 2 + len(past) // 5))])


def _predict(model: Any, rows: Any, level: float | None, *, noise: bool = False) -> Sequence[Floats | None]:
    """Return the prediction and the ends of its band, each with a column for each curve."""
    if isinstance(model, Pipeline):
        return _predict(model[-1], model[:-1].transform(rows) if len(model) > 1 else rows, level, noise=noise)
    if hasattr(model, "encoder_"):
        inputs = rows if model.encoder_ is None else model.encoder_.encode(rows)
        return _predict(model.estimator_, inputs, level, noise=noise)
    if is_classifier(model):
        if not hasattr(model, "predict_proba"):
            raise ValueError(
                "The effects on a classifier are drawn as probabilities; wrap an SVC in PlattScaling."
            )
        banded = level is not None and isinstance(model, SparseClassifier)
        chances = model.predict_proba(rows)
        return chances, *(
            model.record_.probability_band(np.asarray(rows, float), level) if banded else (None, None)
        )
    if level is None or not hasattr(model, "predict_distribution"):
        return model.predict(rows)[:, None], None, None
    curve = model.predict_distribution(rows, include_noise=noise)
    return curve.mean()[:, None], *(end[:, None] for end in curve.interval(level))
