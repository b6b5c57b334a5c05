"""Relevance vector machines with tied precisions that take a raw table, and choose their own scale and family."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils import Tags, check_consistent_length

from bayes_prml import limits
from bayes_prml.arguments import require_flag
from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import LEAST_SHARE, Distribution, Seed, generator
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.staged.sample import SAMPLE_ROWS
from bayes_prml.core.terms.effects import KINDS, PERIODS
from bayes_prml.errors import counted, listed, quoted
from bayes_prml.estimators.rvm.base import read_dates
from bayes_prml.estimators.rvm.little_noise import with_little_noise
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.rvm.tied import read_constraints, refuse_categories
from bayes_prml.estimators.targets import (
    SideBySide,
    columns_of,
    correlation_of,
    normal_scores,
    symmetric_root,
)
from bayes_prml.estimators.validation import in_memory, is_lazy, order_in
from bayes_prml.selection.splitters import suits_a_sample
from bayes_prml.tables.encoding.codings import Scaling
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.files.frames import in_pandas, is_frame
from bayes_prml.tables.model import EncodedModel, column_name
from bayes_prml.tables.parsing.codes import gap_codes, refuse_codes
from bayes_prml.tables.parsing.columns import Inputs
from bayes_prml.tables.parsing.inference import infer_inputs
from bayes_prml.tables.parsing.notices import Change, sentences
from bayes_prml.tables.parsing.table import Table

if TYPE_CHECKING:
    from bayes_prml.tables.streaming.dask_table import DaskTable

# The loosest tolerance that the cross-check accepts. Smaller gains of evidence make no difference to predictions.
_TOL = 0.01
_YEAR, _YEARS = re.compile(r"year|(?<![a-z])yr", re.IGNORECASE), range(1500, 2201)
# Subjects are worth a notice where they scatter by this share of the largest term.
_NOTABLE = 0.05
_OF_EVERY_TARGET = ("encoder_", "feature_names_in_", "n_features_in_", "y_std_column_", "exposure_column_")


class AutomaticModel(EncodedModel):
    """What `AutoRVR` and `AutoRVC` share: from a table or an array to one fit with tied precisions."""

    cv: Any
    dates: Mapping[int, float] | None
    interactions: bool
    max_functions: int | None
    keep_codes: bool
    monotonic_cst: Any

    @property
    def target(self) -> str | None:
        """The name of the predicted column, if y had one."""
        return getattr(self, "target_", None)

    @property
    def notices_(self) -> tuple[str, ...]:
        """What was assumed about the training table, and what was done to it."""
        parts = getattr(self, "estimators_", [self])
        return tuple(
            dict.fromkeys([*super().notices_, *(notice for each in parts for notice in each.describe_fit())])
        )

    def new_encoder(self) -> ColumnEncoder:
        return ColumnEncoder(as_codes=True)

    def fit_encoded(self, encoder: ColumnEncoder, X: Any, y: Any, **per_row: Any) -> Self:
        if not hasattr(self, "feature_names_in_"):
            self._note_names([column.name for column in encoder.columns_])
        dates = _years(encoder) | encoder.dates | self._counted_dates(encoder)
        wanted, places = self._constraints_by_name(), dict(zip(encoder.columns_, encoder.places, strict=True))
        refuse_categories(each.name for each in places if each.name in wanted and each.kind == "category")
        monotone = {place: wanted[column.name] for column, place in places.items() if column.name in wanted}
        of_inputs = {"dates": dates, "categories": encoder.categories, "monotonic_cst": monotone}
        self._fit_estimator(X, y, {name: value or None for name, value in of_inputs.items()}, **per_row)
        self.encoder_ = encoder
        return self

    def _fit(self, X: Any, y: ArrayLike, **per_row: Any) -> Self:
        for name in ("feature_names_in_", "estimator_", "choices_", "estimators_", "correlation_"):
            self.__dict__.pop(name, None)
        for name, given in per_row.items():
            if isinstance(given, str):
                raise ValueError(
                    f"{name} takes a value for each row, such as table[{given!r}], and not a name."
                )
        require_flag("keep_codes", self.keep_codes)
        if (
            is_lazy(X)
            and X.ndim == 2
            and y is not None
            and getattr(y, "ndim", 1) == 1
            and suits_a_sample(self.cv)
        ):
            from bayes_prml.tables.streaming.dask_table import DaskTable

            if (table := DaskTable({"X": X, "y": y, **per_row})).n_rows > SAMPLE_ROWS:
                return self._fit_dask(table, X, y, per_row)
        per_row = in_memory(X=X, y=y, gaps_in_y=True, **per_row)
        X, y = per_row.pop("X"), per_row.pop("y")
        self._read_target(y, judged=isinstance(X, Inputs))
        if not self.keep_codes and _has_codes(X):
            X = pd.DataFrame(X)
        if not (is_frame(X) or isinstance(X, Inputs)):
            return self._fit_array(X, y, **per_row)
        X = in_pandas(X)
        self._note_names((X.frame if isinstance(X, Inputs) else X).columns)
        return self._fit_table(self.new_encoder(), X, y, **per_row)

    def _read_target(self, y: Any, *, judged: bool) -> None:
        """The command line has `judged` the whole table, of which this may be a fold."""
        self.target_, self.y_std_column_, self.exposure_column_ = column_name(y), None, None
        for name, values in {}.items() if judged else (columns_of(y) or {self.target_ or "y": y}).items():
            _require_rows(values)
            if not self.keep_codes and np.asarray(values).dtype.kind in "iuf":
                refuse_codes(np.asarray(values, dtype=float).ravel(), f"The target {quoted(name)}")

    def _note_names(self, names: Sequence[Any]) -> None:
        self.feature_names_in_, self.n_features_in_ = np.array([*map(str, names)], dtype=object), len(names)

    def _fit_array(self, X: Any, y: Any, **per_row: Any) -> Self:
        self._fit_estimator(X, y, {"dates": self.dates, "monotonic_cst": self.monotonic_cst}, **per_row)
        self.encoder_, self.n_features_in_ = (
            None,
            getattr(self, "estimators_", [self])[0].estimator_.n_features_in_,
        )
        return self

    def _fit_dask(self, table: "DaskTable", X: Any, y: Any, per_row: dict[str, Any]) -> Self:
        """Settle on a sample what `_fit` settles on all rows, and leave the rows where they are."""
        announce("Sampling the rows")
        sample, rest = table.sample()
        rest = rest if is_classifier(self) else rest.astype({"y": float})
        self._read_target(rest["y"].rename(column_name(y) if hasattr(y, "index") else None), judged=False)
        if not hasattr(X, "columns") and (self.keep_codes or not _has_codes(sample.cells.to_numpy())):
            return self._fit_array(X, y, **per_row)
        self._note_names(sample.cells.columns)
        named = {role: values for role, values in per_row.items() if hasattr(values, "index")}
        sample, notices = self._without_roles(sample, named)
        encoder, inputs = (
            self.new_encoder(),
            self._infer(sample, np.asarray(rest["y"]), np.asarray(rest["sample_weight"], float)),
        )
        encoder.fit(replace(inputs, notices=(*notices, *inputs.notices)))
        announce("Reading the rows")
        arrays, counts = table.encoded(sample, rest, encoder, self.target_ or "y")
        encoder.findings_ += sentences(counts)
        dropped = [each for each in sentences(counts) if each.startswith("Dropped")]
        for sentence in (*notices, *dropped, *(each for each in inputs.notices if isinstance(each, Change))):
            warn(sentence)
        order = {"order": order_in(y)} if is_classifier(self) and self.order is None else {}
        return self.fit_encoded(encoder, **arrays, **order)

    def _fit_estimator(self, X: Any, y: Any, of_inputs: dict[str, Any], **per_row: Any) -> None:
        require_flag("interactions", self.interactions)
        additive = {"kernel": None, "terms": tuple(kind for kind in KINDS if kind != "products")}
        model = self._inner(
            precisions="tied", tol=_TOL, cv=self.cv, max_functions=self.max_functions, **of_inputs
        )
        model.set_params(**({"kernel": "matern"} if self.interactions else additive))
        if is_classifier(self):
            self.estimator_ = model.set_params(multi_class="ovr", order=per_row.pop("order", self.order)).fit(
                X, y, **per_row
            )
            record = self.estimator_.record_
            choice = {"likelihood": record.likelihood, "log_evidence": model.log_evidence_, "chosen": True}
            self.choices_ = pd.DataFrame([choice])
        else:
            choices = model.choose_and_fit(X, y, self.fixed, **per_row)
            self.estimator_, self.choices_ = with_little_noise(model, choices, X, y, self.fixed, **per_row)

    @property
    def _inner(self) -> Any:
        return RVC if is_classifier(self) else RVR

    def _infer(self, table: Table, y: Any, weights: Floats) -> Inputs:
        table = replace(table, style=replace(table.style, keep_codes=self.keep_codes))
        return infer_inputs(table, y, weights, keep=(*self._dates_by_name(), *self._constraints_by_name()))

    def _constraints_by_name(self) -> dict[str, int]:
        names = [*self.feature_names_in_] if self.monotonic_cst is not None else []
        return {names[k]: direction for k, direction in read_constraints(self.monotonic_cst, names).items()}

    def _dates_by_name(self) -> dict[str, float]:
        if self.dates is None:
            return {}
        return {
            self.feature_names_in_[k]: days for k, days in read_dates(self.dates, self.n_features_in_).items()
        }

    def _counted_dates(self, encoder: ColumnEncoder) -> dict[int, float]:
        """Restate `dates` for the encoded inputs, among which some columns may be left out."""
        given, found = self._dates_by_name(), {}
        for place, column in zip(encoder.places, encoder.columns_, strict=True):
            if column.name in given and column.kind == "category":
                raise ValueError(f"dates names the column {quoted(column.name)}, which holds categories.")
            if column.name in given and column.kind == "number":
                found[place] = given[column.name]
        return found

    def describe_fit(self) -> tuple[str, ...]:
        """Return notices of any limits of the target, of a close fit, and of any subjects that matter."""
        limits = [f"{limit:.15g}" for limit in self.estimator_.record_.limits or () if np.isfinite(limit)]
        cut = f"The target was taken to be cut off at {' and '.join(limits)}, which gets a probability of its own."
        close = "The rows seem to have little or no noise, as a simulator's do. So the model holds the inputs of each."
        little = getattr(self.estimator_, "noise", None) == "little"
        return (*[cut] * bool(limits), *[close] * little, *self._describe_subjects())

    def _describe_subjects(self) -> tuple[str, ...]:
        terms = getattr(self.estimator_.record_.functions[-1], "terms", ())
        names = (
            self.encoder_.get_feature_names_out()
            if self.encoder_
            else [f"x{k}" for k in range(self.n_features_in_)]
        )
        return tuple(
            f"Rows that agree in {listed([names[k] for k in sorted(term.inputs)])} seem to belong together, so "
            f"they were taken as {counted(term.count, 'subject')}. Any other row is a new one, with a wider band."
            for term in terms
            if term.kind == "subjects" and term.size > _NOTABLE * max(each.size for each in terms)
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encoder_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _require_rows(y: Any) -> None:
    """A target that is empty or of the wrong shape is left for the estimator to refuse."""
    values = np.asarray(y)
    if values.ndim and 0 < (count := int(pd.notna(values).sum())) < limits.FEWEST_ROWS:
        raise ValueError(
            f"There {'is only 1 sample' if count == 1 else f'are only {count} samples'} with a target. It takes at "
            f"least {limits.FEWEST_ROWS} rows to fit a model and to judge its errors."
        )


def _has_codes(X: Any) -> bool:
    """An array that has such numbers is read as a table, whose encoder can make them gaps."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "iuf"
    return plain and any(gap_codes(column.astype(float)) for column in X.T)


def _years(encoder: ColumnEncoder) -> dict[int, float]:
    """Return the columns that are named as years and hold such whole numbers, as `RVR` takes dates."""
    return {
        place: PERIODS["year"]
        for place, column, coding in zip(encoder.places, encoder.columns_, encoder.codings_, strict=True)
        if isinstance(coding, Scaling)
        and column.kind == "number"
        and _YEAR.search(column.name)
        and coding.low in _YEARS
        and coding.high in _YEARS
    }


class AutoRVR(RegressorMixin, AutomaticModel):
    """An `RVR` with tied precisions for a raw table, which also chooses its scale and its family.

    Each input has a line and a curve, each category its levels, and all of them a joint surface. One fit of the
    evidence says how large each of these is. X may be an array of numbers with NaN in its gaps, or a DataFrame of
    pandas, Polars or Arrow, which is read as `bayes-prml fit` reads a file. Dask's arrays and DataFrames are fitted
    where they lie.

    Parameters
    ----------
    cv : int, splitter or None
        The rows that are held out together when the error bars are scaled, as in scikit-learn. None holds out one
        row at a time, or whole `groups` if `fit` is given any.
    fixed : dict or None
        Any of `RVR`'s "transform", "likelihood", "noise" and "limits" that are not to be chosen, with their values.
    dates : dict or None
        As for `RVR`: the columns of X that count time in numbers. A DataFrame's own dates are found without it.
    interactions : bool
        False leaves out the joint surface, the products and the cells, so that the effect curves are the whole model.
    max_functions : int or None
        End by fitting a sparse model of at most this many functions to the full one's outputs. What it loses is
        added to its error bars.
    keep_codes : bool
        Take a number such as −999, far from all others, as it stands. By default it is a gap in X, and refused in y.
    monotonic_cst : dict or None
        1 for each column with which the prediction must never fall, and −1 for each with which it must never rise.

    Attributes
    ----------
    estimator_ : RVR
    choices_ : DataFrame
        A row for each scale and family that was compared, with its scores on left-out rows.
    terms_ : DataFrame
        A row for each term, the largest first.
    encoder_ : ColumnEncoder or None
        Turns X into what `estimator_` takes. It is None where X was an array.
    notices_ : tuple of str
        What was assumed about the table. Whatever drops or reinterprets data is also a warning.
    target_ : str or None
        The name of y, if it had one.
    y_std_column_, exposure_column_ : str or None
        The names of `y_std` and `exposure`, if they had any. New rows that have such a column need not be given it.
    deviation_ : None

    Notes
    -----
    If y has several columns, `estimators_` has a model like this one for each, in place of `estimator_`, and
    `correlation_` that of their errors. Predictions then have a last axis for the targets.
    """

    def __init__(
        self,
        *,
        cv: Any = None,
        fixed: Mapping[str, Any] | None = None,
        dates: Mapping[int, float] | None = None,
        interactions: bool = True,
        max_functions: int | None = None,
        keep_codes: bool = False,
        monotonic_cst: Any = None,
    ) -> None:
        self.cv = cv
        self.fixed = fixed
        self.dates = dates
        self.interactions = interactions
        self.max_functions = max_functions
        self.keep_codes = keep_codes
        self.monotonic_cst = monotonic_cst

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. The arguments are those of `RVR.fit`, but y may have several columns."""
        self._fit(
            X,
            y,
            sample_weight=sample_weight,
            groups=groups,
            y_std=y_std,
            exposure=exposure,
            censored=censored,
        )
        shared = {name: value for name, value in vars(self).items() if name in _OF_EVERY_TARGET}
        for each in getattr(self, "estimators_", ()):
            vars(each).update(shared)
        return self

    def _fit_estimator(self, X: Any, y: Any, of_inputs: dict[str, Any], **per_row: Any) -> None:
        """Several targets share the reading and the encoding of X. Each has its own scale, terms and gaps."""
        if is_lazy(y) or not (targets := columns_of(y)):
            return super()._fit_estimator(X, y, of_inputs, **per_row)
        if given := [name for name in ("y_std", "censored") if per_row[name] is not None]:
            raise ValueError(f"{given[0]} describes one target, and y has {len(targets)}.")
        if words := [name for name, values in targets.items() if values.dtype.kind not in "iufb"]:
            raise ValueError(f"Every target must hold numbers, and {listed(words)} of y does not.")
        check_consistent_length(X, y)
        models, scores, X = [], [], np.asarray(X)
        for name, values in targets.items():
            known, model = values.notna().to_numpy(), clone(self)
            own = {key: np.asarray(each)[known] if np.ndim(each) else each for key, each in per_row.items()}
            model._fit_estimator(X[known], values[known], of_inputs, **own)
            model.target_, stated = (
                name,
                model.estimator_.predict_distribution(X[known], exposure=own["exposure"]),
            )
            models.append(model)
            scores.append(normal_scores(stated, values[known]))
        self.estimators_, self.correlation_ = models, correlation_of(scores)
        return None

    def __getattr__(self, name: str) -> Any:
        """Only what belongs to one target has a message of its own."""
        if name in ("estimator_", "choices_", "terms_", "summary", "explain") and "estimators_" in vars(self):
            raise AttributeError(
                f"This model has several targets, and each of its estimators_ has its own {name}."
            )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def predict(
        self, X: Any, return_std: bool = False, *, return_cov: bool = False, exposure: ArrayLike | None = None
    ) -> Any:
        """Return the predictive mean and, if asked, the deviation or the covariance, with the noise."""
        if "estimators_" not in vars(self):
            return self._predict(X, return_std, return_cov=return_cov, exposure=exposure)
        found = [
            each.predict(X, return_std, return_cov=return_cov, exposure=exposure) for each in self.estimators_
        ]
        return (
            tuple(np.stack(each, -1) for each in zip(*found, strict=True))
            if return_std or return_cov
            else np.stack(found, -1)
        )

    def predict_distribution(
        self,
        X: Any,
        *,
        include_noise: bool = True,
        y_std: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Distribution:
        """Return each row's predictive distribution, as `RVR` does."""
        options = {"include_noise": include_noise, "y_std": y_std, "exposure": exposure}
        if "estimators_" in vars(self):
            return SideBySide(tuple(each.predict_distribution(X, **options) for each in self.estimators_))
        return self._distribution(X, **options)

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Seed = 0, *, exposure: ArrayLike | None = None
    ) -> Floats:
        """Draw targets for all rows jointly, with their noise. The shape is (n_rows, n_samples), with an axis between
        those for several targets."""
        if "estimators_" not in vars(self):
            return np.asarray(super().sample_y(X, n_samples, random_state, exposure=exposure))
        rng, stated = generator(random_state), self.predict_distribution(X, exposure=exposure)
        apart = np.stack(
            [each.estimator_.sample_scores(each.encode(X), n_samples, rng) for each in self.estimators_], -1
        )
        shares = ndtr(apart @ symmetric_root(self.correlation_))
        return np.moveaxis(stated.ppf(np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE)), 0, -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class AutoRVC(ClassifierMixin, AutomaticModel):
    """An `RVC` with tied precisions for a raw table. Past two classes, each is modelled against the rest, unless
    they have an order.

    Parameters
    ----------
    cv, dates, interactions, max_functions, keep_codes, monotonic_cst
        As for `AutoRVR`. A monotone effect is on the second of two classes, or on the higher of ordered ones.
    order : sequence of labels or None
        The classes from the lowest to the highest. By default it is that of y, if y is an ordered Categorical.

    Attributes
    ----------
    estimator_ : RVC
    classes_, choices_, terms_, encoder_, notices_, target_, y_std_column_, exposure_column_, deviation_
        As for `AutoRVR`.
    """

    def __init__(
        self,
        *,
        cv: Any = None,
        dates: Mapping[int, float] | None = None,
        interactions: bool = True,
        max_functions: int | None = None,
        keep_codes: bool = False,
        monotonic_cst: Any = None,
        order: Sequence[Any] | None = None,
    ) -> None:
        self.cv = cv
        self.dates = dates
        self.interactions = interactions
        self.max_functions = max_functions
        self.keep_codes = keep_codes
        self.monotonic_cst = monotonic_cst
        self.order = order

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the model. The arguments are those of `RVC.fit`."""
        return self._fit(X, y, sample_weight=sample_weight, groups=groups)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class."""
        inputs = self.encode(X)
        return np.asarray(self.estimator_.predict(inputs))
