"""What a model file holds of each estimator. These are the only classes that a file can name.

docs/model-format.md describes every field. The file holds the classes' names, so their modules are free to move.
"""

import re
from dataclasses import dataclass
from inspect import signature
from typing import Any

from bayes_prml.automatic import AutoRVC, AutoRVR
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.polynomial.basis import OrthonormalBasis
from bayes_prml.core.polynomial.model import PolynomialModel
from bayes_prml.core.sparse.diagnostics import Diagnostics, Overview, Tried
from bayes_prml.core.sparse.drift import Drift
from bayes_prml.core.sparse.model import Monotone, SparseModel
from bayes_prml.core.sparse.novelty import Coverage
from bayes_prml.core.svm.model import SupportVectorModel
from bayes_prml.core.terms.factors import Factors, TermFunctions
from bayes_prml.core.terms.functions import ColumnFunctions, KernelFunctions, StepFunctions
from bayes_prml.core.tied.cells import CellEffects
from bayes_prml.core.tied.derived import Derived, Index, Levels, Warp
from bayes_prml.core.tied.functions import TiedFunctions, TiedTerm
from bayes_prml.core.tied.surface import Surface
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.polynomial.least_squares import PolynomialRegressor
from bayes_prml.estimators.rvm.linear import SparseBayesClassifier, SparseBayesRegressor
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.svm.nu import NuSVC, NuSVR, OneClassSVM
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.estimators.svm.svr import SVR
from bayes_prml.tables.encoding.codings import Codes, Indicators, Scaling, Unscaled
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.parsing.columns import Column

_FITTED = re.compile(r"_?[A-Za-z][A-Za-z0-9_]*(?<!_)_")
# Any estimator may have these.
_OF_ANY = ("feature_names_in_", "svmlight_indices_", "level_", "y_std_column_", "exposure_column_")


class LaterRelease(ValueError):
    """A sound file that uses something which this release does not have."""


@dataclass(frozen=True)
class Layout:
    """An estimator's fitted record, if it has one, the `attributes` that a file must hold besides, and those it may."""

    kind: type[Any]
    record: type[Any] | None
    attributes: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def contents(self, estimator: Any) -> tuple[Any, dict[str, Any]]:
        """Return the record and the attributes. An estimator that is another's argument has neither."""
        if not hasattr(estimator, self.attributes[0]):
            return None, {}
        held, names = vars(estimator), (*self.attributes, *self.optional, *_OF_ANY)
        return held.get("record_"), {name: held[name] for name in names if name in held}

    def build(self, parameters: dict[str, Any], record: Any, attributes: dict[str, Any]) -> Any:
        """Undo `contents`. An argument that is newer than the file takes its default."""
        name = self.kind.__name__
        if unknown := sorted(parameters.keys() - signature(self.kind).parameters.keys()):
            raise LaterRelease(f"its {name} has the argument {unknown[0]!r}")
        estimator = self.kind(**parameters)
        if record is None and not attributes:
            return estimator
        if missing := [each for each in self.attributes if each not in attributes]:
            raise ValueError(f"its {name} lacks {missing[0]}")
        if self.kind is AutoRVR and not attributes.keys() & {"estimator_", "estimators_"}:
            raise ValueError(f"its {name} lacks estimator_")
        if not all(map(_FITTED.fullmatch, attributes)):
            raise ValueError(f"its {name} holds more than fitted attributes")
        if type(record) is not (self.record or type(None)):
            raise ValueError(f"it does not hold the fitted record of a {name}")
        vars(estimator).update(attributes)
        if record is not None:
            estimator.record_ = record
        return estimator


_CLASSES = ("classes_", "class_weight_")
_INPUTS = ("n_features_in_",)
_DUALITY = ("slack_", "margin_", "dual_objective_", "duality_gap_", "n_iter_", "converged_", "n_features_in_")
_CHOSEN = ("estimator_", "encoder_", "choices_", "n_features_in_")
_POSTERIOR = ("sigma_", "degree_", "degrees_", "weight_precision_", "log_evidence_", "log_evidences_")

ESTIMATORS = {
    layout.kind.__name__: layout
    for layout in (
        Layout(RVR, SparseModel, _INPUTS),
        Layout(RVC, SparseModel, _INPUTS + _CLASSES),
        Layout(SparseBayesRegressor, SparseModel, _INPUTS),
        Layout(SparseBayesClassifier, SparseModel, _INPUTS + _CLASSES),
        Layout(SVR, SupportVectorModel, _DUALITY),
        Layout(SVC, SupportVectorModel, _DUALITY + _CLASSES),
        Layout(NuSVR, SupportVectorModel, (*_DUALITY, "epsilon_")),
        Layout(NuSVC, SupportVectorModel, (*_DUALITY, *_CLASSES, "C_")),
        Layout(OneClassSVM, SupportVectorModel, _DUALITY),
        Layout(PolynomialRegressor, PolynomialModel, ("coef_", "n_features_in_")),
        Layout(BayesianPolynomialRegressor, PolynomialModel, ("coef_", *_POSTERIOR, "n_features_in_")),
        Layout(PlattScaling, None, ("estimator_", "classes_", "slope_", "offset_")),
        Layout(AutoRVR, None, ("encoder_", *_INPUTS), ("target_", *_CHOSEN, "estimators_", "correlation_")),
        Layout(AutoRVC, None, _CHOSEN, ("target_",)),
        Layout(TableModel, None, ("estimator_", "encoder_", "deviation_"), ("choices_",)),
        Layout(ColumnEncoder, None, ("columns_", "codings_", "notices_")),
    )
}
RECORDS: dict[str, type[Any]] = {
    record.__name__: record
    for record in (
        SparseModel,
        SupportVectorModel,
        PolynomialModel,
        KernelFunctions,
        KernelSettings,
        ColumnFunctions,
        StepFunctions,
        TermFunctions,
        Factors,
        Coverage,
        Drift,
        Diagnostics,
        Tried,
        Overview,
        Monotone,
        OrthonormalBasis,
        Column,
        Scaling,
        Indicators,
        Unscaled,
        Codes,
        TiedFunctions,
        TiedTerm,
        Derived,
        Warp,
        Levels,
        Index,
        Surface,
        CellEffects,
    )
}
