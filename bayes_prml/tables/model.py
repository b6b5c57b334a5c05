"""The one route from a table to a model: parse the columns, encode them, and fit an estimator to the result."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats, Mask
from bayes_prml.core.distributions import Distribution, Normal, Seed
from bayes_prml.errors import InputError, counted, quoted
from bayes_prml.estimators.rvm.base import read_kinds
from bayes_prml.estimators.rvm.explanation import ExplainableMixin
from bayes_prml.estimators.rvm.term_table import InputName, term_table
from bayes_prml.estimators.validation import frequencies, in_memory, order_in, refuse_masked
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.files.frames import as_table, is_frame
from bayes_prml.tables.parsing.columns import Column, Inputs
from bayes_prml.tables.parsing.inference import infer_inputs
from bayes_prml.tables.parsing.matching import find_columns, read_inputs
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.notices import Change, Notice, dropped_rows, sentences
from bayes_prml.tables.parsing.roles import read_row_columns
from bayes_prml.tables.parsing.table import Table


def _delegated(name: str) -> Any:
    """Offer a method only where the estimator has it."""
    return available_if(lambda self: hasattr(self._inner, name))


class EncodedModel(ExplainableMixin, BaseEstimator):
    """An estimator behind the encoding of its table. A subclass says which estimator.

    X is a DataFrame of pandas, Polars or Arrow, or the `Inputs` that were parsed from one or from a file.
    """

    estimator_: Any
    encoder_: Any  # a ColumnEncoder, or None where the estimator takes X as it is
    deviation_: float | None = None
    y_std_column_: str | None = None
    exposure_column_: str | None = None

    def new_encoder(self) -> ColumnEncoder:
        """Return the unfitted encoder that suits the estimator."""
        raise NotImplementedError

    def fit_encoded(self, encoder: ColumnEncoder, X: Any, y: Any, **per_row: Any) -> Self:
        """Fit the estimator to rows that `encoder` has encoded. They may be Dask's, if the estimator takes those."""
        raise NotImplementedError

    @property
    def _inner(self) -> Any:
        """The estimator, or before the fit something that has the same methods."""
        raise NotImplementedError

    def _infer(self, table: Table, y: Any, weights: Floats) -> Inputs:
        raise NotImplementedError

    def _note_roles(self, per_row: Mapping[str, Any]) -> None:
        self.y_std_column_, self.exposure_column_ = (
            column_name(per_row.get(name)) for name in ("y_std", "exposure")
        )

    def _without_roles(self, table: Table, per_row: Mapping[str, Any]) -> tuple[Table, list[Any]]:
        """As an input, an exposure would no longer be a plain factor, and a mark of censoring tells of the target."""
        self._note_roles(per_row)
        notices = []
        for role in ("exposure", "censored"):
            if (name := column_name(per_row.get(role))) in table.cells:
                table = replace(table, cells=table.cells.drop(columns=name))
                notices.append(f"Took {quoted(name)} as {role}, and not as an input.")
        return table, notices

    def _fit_table(self, encoder: ColumnEncoder, X: Any, y: Any, **per_row: Any) -> Self:
        if isinstance(X, Inputs):
            self._note_roles(per_row)
            return self.fit_encoded(encoder, encoder.fit(X).encode(X), y, **per_row)
        table, notices = self._without_roles(as_table(X), per_row)
        if not (known := _has_target(table, y)).all():
            if isinstance(getattr(self, "cv", getattr(self._inner, "cv", None)), list | tuple):
                raise ValueError("y has gaps, and cv numbers the rows. Drop the rows without a target first.")
            notices += [dropped_rows(f"without {quoted(column_name(y) or 'y')}", table.cells.index[~known])]
            table, y = table[known], _rows_of(y, known)
            per_row = {key: _rows_of(values, known) for key, values in per_row.items()}
        # Rows of weight 0 keep their places for the estimator, but have no say in the encoding.
        counts = (weights := frequencies(per_row.get("sample_weight"), len(table.cells))) > 0
        notices += [dropped_rows("of weight 0", table.cells.index[~counts])]
        inputs = self._infer(table[counts], np.asarray(y)[counts] if np.ndim(y) else None, weights[counts])
        _warn([*notices, *(each for each in inputs.notices if isinstance(each, Change))])
        encoder.fit(replace(inputs, notices=(*notices, *inputs.notices)))
        encoded = encoder.encode(
            inputs if counts.all() else read_inputs(table, inputs.columns, fitted=counts)
        )
        return self.fit_encoded(encoder, encoded, y, **per_row)

    def parse(self, X: Any) -> Inputs:
        """Find the model's columns in X by name, or by position in an array, and read each as it was in training."""
        check_is_fitted(self)
        if not (is_frame(X) or isinstance(X, Inputs)):
            refuse_masked(X=X)
            names = self.feature_names_in_.tolist()
            if np.shape(X)[1:] != (len(names),):
                raise InputError(
                    f"This model was fitted on a DataFrame, so X must be one too, or an array with its "
                    f"{counted(len(names), 'column')}. Its shape is {np.shape(X)}."
                )
            if names != [*map(str, range(len(names)))]:
                _warn(
                    ["X does not have valid feature names, so its columns were taken in the training order."]
                )
            X = pd.DataFrame(X, columns=names)
        found: Inputs = self.encoder_.parse(X)
        return found

    def encode(self, X: Any) -> Any:
        """Return what `estimator_` takes for the rows X, with a warning of any category that is new."""
        if not hasattr(self, "encoder_"):
            check_is_fitted(self)
        if self.encoder_ is None:
            return X
        if (plain := self.encoder_.encode_plain(X)) is not None:
            return plain
        inputs = self.parse(X := in_memory(X=X)["X"])
        if inputs is not X:  # Otherwise whoever parsed them has their notices.
            _warn(inputs.notices)
        return self.encoder_.encode(inputs)

    def encode_training(self, X: Any, sample_weight: ArrayLike | None) -> Any:
        """Return what `estimator_` was fitted on, where each label that the model has forgotten had its own level."""
        if self.encoder_ is None or not is_frame(X):
            return self.encode(X)
        fitted = frequencies(sample_weight, len((table := as_table(X)).cells)) > 0
        return self.encoder_.encode(read_inputs(table, self.encoder_.columns_, fitted=fitted))

    @property
    def row_columns(self) -> dict[str, str]:
        """The columns that gave each training row's known error and exposure, by the arguments that take those."""
        names = {"y_std": self.y_std_column_, "exposure": self.exposure_column_}
        return {argument: name for argument, name in names.items() if name is not None}

    def _with_row_columns(self, X: Any, given: dict[str, Any], *wanted: str) -> dict[str, Any]:
        """Return the arguments that are `given`, and any others of those `wanted` that X has a column for."""
        given = {name: value for name, value in given.items() if value is not None}
        names = {key: name for key, name in self.row_columns.items() if key in wanted and key not in given}
        return given | (read_row_columns(as_table(X), names) if names and is_frame(X) else {})

    def _predict(self, X: Any, return_std: bool, **options: Any) -> Any:
        encoded, options = self.encode(X), self._with_row_columns(X, options, "exposure")
        found = self.estimator_.predict(encoded, **options, **({"return_std": True} if return_std else {}))
        if (return_std or options.get("return_cov")) and (errors := self._with_row_columns(X, {}, "y_std")):
            std = self.estimator_.predict_distribution(encoded, **errors).std()
            if return_std:
                return found[0], std
            np.fill_diagonal(found[1], std**2)
        return found

    def _distribution(self, X: Any, **options: Any) -> Distribution:
        encoded, wanted = (
            self.encode(X),
            ("exposure", "y_std")[: 1 + bool(options.get("include_noise", True))],
        )
        found: Distribution = self.estimator_.predict_distribution(
            encoded, **self._with_row_columns(X, options, *wanted)
        )
        return found

    @property
    def _tied_machine(self) -> Any:
        machine = None if hasattr(self, "estimators_") else getattr(self, "estimator_", self._inner)
        return (
            machine if isinstance(machine, type) or getattr(machine, "precisions", None) == "tied" else None
        )

    @property
    def _input_columns(self) -> list[str]:
        if self.encoder_ is None:
            return [each.name for each in self.input_names]
        return [
            column.name
            for column, width in zip(self.encoder_.columns_, self.encoder_.widths, strict=True)
            for _ in range(width)
        ]

    def _explained_rows(self, X: Any) -> tuple[Floats, pd.DataFrame]:
        """A column that the model does not use has the part 0, and an exposure's part is its logarithm."""
        inputs = self.estimator_._explained_rows(self.encode(X))[0]
        if self.encoder_ is None or not is_frame(X):
            return inputs, pd.DataFrame(0.0, range(len(inputs)), [*dict.fromkeys(self._input_columns)])
        table = as_table(X)
        own = dict(zip(find_columns(table, self.encoder_.columns_), self.encoder_.columns_, strict=True))
        frame = pd.DataFrame(0.0, table.cells.index, table.cells.columns)
        if exposed := self._with_row_columns(X, {}, "exposure"):
            name = Names(frame.columns, table.name).find(self.row_columns["exposure"], "exposure")
            frame[name] = np.log(np.maximum(exposed["exposure"], 1e-100))
        return inputs, frame.rename(columns={name: column.name for name, column in own.items()})

    @_delegated("sample_y")  # type: ignore[untyped-decorator]
    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Seed = 0, *, exposure: ArrayLike | None = None
    ) -> Floats:
        """Draw targets for all rows jointly, with their noise; the shape is (n_rows, n_samples)."""
        encoded = self.encode(X)
        return np.asarray(
            self.estimator_.sample_y(
                encoded,
                n_samples,
                random_state,
                **self._with_row_columns(X, {"exposure": exposure}, "exposure"),
            )
        )

    @_delegated("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of `classes_`, of shape (n_rows, n_classes)."""
        encoded = self.encode(X)
        return np.asarray(self.estimator_.predict_proba(encoded))

    @_delegated("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """Return the estimator's decision values."""
        encoded = self.encode(X)
        return np.asarray(self.estimator_.decision_function(encoded))

    @property
    def classes_(self) -> NDArray[Any]:
        """The class labels of a classifier."""
        return np.asarray(self.estimator_.classes_)

    @property
    def notices_(self) -> tuple[str, ...]:
        """What was assumed about the training table, and what was done to it."""
        check_is_fitted(self)
        return () if self.encoder_ is None else (*self.encoder_.findings_, *self.encoder_.notices_)

    @property
    def terms_(self) -> pd.DataFrame:
        """An RVM's kept terms, in the columns' own names and units."""
        check_is_fitted(self)
        return term_table(self.estimator_.record_, self.input_names, getattr(self, "classes_", None))

    @property
    def input_names(self) -> list[InputName]:
        """How the terms name each of the estimator's inputs."""
        check_is_fitted(self)
        if self.encoder_ is None:
            return list(self.estimator_.input_names)
        dates = getattr(self.estimator_, "dates", None) or {}
        return [replace(each, days_per_unit=dates.get(k)) for k, each in enumerate(self.encoder_.input_names)]


def column_name(values: Any) -> str | None:
    """Return the name of a column that was passed by itself."""
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else None


def _has_target(table: Table, y: Any) -> Mask:
    """A target that is absent or of the wrong shape is left for the estimator to refuse."""
    if table.cells.empty:
        raise InputError(f"{table.name} is empty. Its shape is {table.cells.shape}.")
    refuse_masked(y=y)
    if (values := np.asarray(y)).ndim != 1:
        return np.ones(len(table.cells), dtype=bool)
    check_consistent_length(table.cells, values)
    if not (known := np.asarray(pd.notna(values))).any():
        raise InputError("The target is empty in every row.")
    return known


def _rows_of(values: Any, rows: Mask) -> Any:
    """Once its gaps are gone, a column of objects may turn out to hold numbers or truth values."""
    if not np.ndim(values):
        return values
    check_consistent_length(values, rows)
    if (order := order_in(values)) is not None:
        return pd.Categorical(np.asarray(values)[rows], order, ordered=True)
    return pd.Series(np.asarray(values)[rows]).infer_objects().to_numpy()


def _warn(notices: Iterable[Notice]) -> None:
    """A notice has any remedy in it already, worded for Python and the shell alike."""
    for sentence in sentences(notices):
        warn(sentence)


def _has_error_bars(model: "TableModel") -> bool:
    inner = getattr(model, "estimator_", model.estimator)
    return hasattr(inner, "predict_distribution") or model.deviation_ is not None


class TableModel(EncodedModel):
    """Any estimator on a raw DataFrame, whose columns are matched by name.

    Parameters
    ----------
    estimator : estimator
        Cloned and fitted on the encoded inputs.
    columns : tuple of Column, optional
        The inputs and what each holds; by default `fit` works that out.
    target : str, optional
        The name of the predicted column, kept for the record.

    Attributes
    ----------
    encoder_ : ColumnEncoder
        Its `transform` gives the matrix that `estimator_` takes.
    estimator_ : estimator
    notices_ : tuple of str
    deviation_ : float or None
        For a regressor with no error bars of its own, the one that `predict` states for every row.
        `fit` clears it; the command line then sets it from held-out residuals.
    """

    def __init__(
        self, estimator: Any, *, columns: tuple[Column, ...] | None = None, target: str | None = None
    ) -> None:
        self.estimator = estimator
        self.columns = columns
        self.target = target

    def fit(self, X: Any, y: ArrayLike, **per_row: Any) -> Self:
        """Fit the encoding and then the estimator, which is handed `per_row`: weights, groups and the like."""
        return self._fit_table(self.new_encoder(), X, y, **per_row)

    def new_encoder(self) -> ColumnEncoder:
        return ColumnEncoder(
            columns=self.columns, mark_gaps=self._has_terms and not self._tied, as_codes=self._tied
        )

    def fit_encoded(self, encoder: ColumnEncoder, X: Any, y: Any, **per_row: Any) -> Self:
        estimator = clone(self.estimator)
        if (self._has_terms or self._tied) and estimator.dates is None:
            estimator.set_params(dates=encoder.dates)
        if self._tied and estimator.categories is None:
            estimator.set_params(categories=encoder.categories)
        self.estimator_, self.encoder_, self.deviation_ = estimator.fit(X, y, **per_row), encoder, None
        return self

    def predict(self, X: Any, return_std: bool = False, **options: Any) -> Any:
        """Predict for each row; with `return_std`, where the estimator has it, the deviation too."""
        if return_std and self.deviation_ is not None:
            return (mean := self._predict(X, False, **options)), np.full(len(mean), self.deviation_)
        return self._predict(X, return_std, **options)

    @available_if(_has_error_bars)  # type: ignore[untyped-decorator]
    def predict_distribution(self, X: Any, **options: Any) -> Distribution:
        """Return each row's predictive distribution. With `deviation_` it is a Gaussian, and takes no options."""
        if self.deviation_ is None:
            return self._distribution(X, **options)
        if options:
            raise ValueError(f"One deviation for all rows leaves no room for {', '.join(options)}.")
        return Normal(*self.predict(X, return_std=True))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the estimator's score: accuracy, or R²."""
        if self.exposure_column_ is not None:
            return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
        encoded = self.encode(X)
        return float(self.estimator_.score(encoded, y, sample_weight=sample_weight))

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns that a table must have."""
        return np.array([column.name for column in self.encoder_.columns_], dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that a table must have."""
        return len(self.encoder_.columns_)

    @property
    def _inner(self) -> Any:
        return getattr(self, "estimator_", self.estimator)

    @property
    def _tied(self) -> bool:
        return getattr(self.estimator, "precisions", None) == "tied"

    @property
    def _has_terms(self) -> bool:
        """Such an estimator is told which inputs are dates, and where the gaps were."""
        return hasattr(self.estimator, "dates") and bool(
            read_kinds(getattr(self.estimator, "terms", "linear"))
        )

    def _infer(self, table: Table, y: Any, weights: Floats) -> Inputs:
        return infer_inputs(table, y, weights) if self.columns is None else read_inputs(table, self.columns)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
