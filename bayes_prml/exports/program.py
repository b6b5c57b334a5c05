"""States a whole fitted model, from a row's numbers to its answers, as formulas."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core.arrays import consecutive_slices
from bayes_prml.core.polynomial.model import PolynomialModel
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.svm.model import SupportVectorModel
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.estimators.targets import require_one_target
from bayes_prml.exports import amounts, classes
from bayes_prml.exports import formulas as f
from bayes_prml.exports import sparse_model as sparse
from bayes_prml.exports.amounts import Amount
from bayes_prml.exports.classes import Classes
from bayes_prml.exports.encoding import Field, encoded, fields_of
from bayes_prml.exports.formulas import CannotExport, Value
from bayes_prml.exports.functions import centred, polynomial_terms
from bayes_prml.exports.symbols import Symbols
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.model import EncodedModel


@dataclass(frozen=True)
class Program:
    """The `outputs`, by name, for the row `x`. A classifier also predicts the label that has the highest rank."""

    x: Value
    fields: tuple[Field, ...]
    encoded: bool  # whether the model fills gaps, and so takes a table's own columns
    outputs: dict[str, Value]
    ranks: Value | None = None
    labels: NDArray[Any] | None = None
    level: float | None = None  # of the intervals, if there are any


def state(model: Any, level: float) -> Program:
    """Return the model's program, or raise `CannotExport` with the name of what stands in the way."""
    if not hasattr(model, "fit"):
        raise TypeError(
            f"Expected a fitted estimator, not {type(model).__name__}. Open a model file with load()."
        )
    if isinstance(model, Pipeline):
        model = Pipeline([(name, step) for name, step in model.steps if step not in (None, "passthrough")])
    check_is_fitted(model)
    require_one_target(model[-1] if isinstance(model, Pipeline) else model)
    encoder = model[0] if isinstance(model, Pipeline) else getattr(model, "encoder_", None)
    if raw := isinstance(encoder, ColumnEncoder):
        fields = fields_of(encoder)
    else:
        names = getattr(
            model,
            "feature_names_in_",
            getattr(model, "svmlight_indices_", [f"x{k}" for k in range(model.n_features_in_)]),
        )
        fields = tuple(Field(str(name)) for name in names)
    last = model[-1] if isinstance(model, Pipeline) else model
    if getattr(getattr(getattr(last, "estimator_", last), "record_", None), "has_exposure", False):
        fields += (Field(getattr(last, "exposure_column_", None) or "exposure", "exposure"),)
        x = f.variable("x", len(fields))
        columns, exposure = x[np.arange(len(fields) - 1)].step("columns"), x[len(fields) - 1]
        answer, inputs = _answer(model, columns, level, exposure)
        inputs = f.join(inputs, f.sqrt(exposure))  # A negative one has no answer.
    else:
        answer, inputs = _answer(model, x := f.variable("x", len(fields)), level)
    fault = f.total(0 * inputs).step(
        "fault", "0, or NaN if an input is not finite. Every answer is then NaN."
    )
    if isinstance(answer, Classes):
        name = "scores" if answer.probabilities is None else "probabilities"
        labels = np.asarray(getattr(model, "classes_", [-1, 1]))
        return Program(x, fields, raw, {name: getattr(answer, name) + fault}, answer.ranks, labels)
    if isinstance(answer, Amount):
        return Program(
            x, fields, raw, {name: each + fault for name, each in answer._asdict().items()}, level=level
        )
    return Program(x, fields, raw, {"prediction": answer + fault})


def _answer(
    model: Any, x: Value, level: float, exposure: Value | None = None
) -> tuple[Amount | Classes | Value, Value]:
    """Return the model's answer, and the inputs of its innermost estimator."""
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            x = _transformed(step, x)
        return _answer(model[-1], x, level, exposure)
    if isinstance(model, EncodedModel):
        answer, inputs = _answer(model.estimator_, _transformed(model.encoder_, x), level, exposure)
        if isinstance(answer, Value) and (deviation := getattr(model, "deviation_", None)) is not None:
            return amounts.normal(answer, f.constant("deviation", deviation), level), inputs
        return answer, inputs
    if isinstance(model, PlattScaling):
        answer, inputs = _answer(model.estimator_, x, level)
        assert isinstance(answer, Classes)
        slopes, offsets = f.constant("slopes", model.slope_), f.constant("offsets", model.offset_)
        return classes.from_logits(slopes * answer.scores + offsets), inputs
    match record := getattr(model, "record_", None):
        case SparseModel():
            return sparse.answer(record, x, level, exposure), f.if_missing(x, 0, x) if get_tags(
                model
            ).input_tags.allow_nan else x
        case PolynomialModel():
            return _polynomial(record, x, level), x
        case SupportVectorModel():
            return _support_vectors(model, record, x), x
    raise CannotExport(f"a {type(model).__name__}, which is not an estimator of bayes_prml")


def _transformed(step: Any, x: Value) -> Value:
    if step is None or step == "passthrough":
        return x
    if isinstance(step, ColumnEncoder) and x.name in ("x", "columns"):
        return encoded(step, x)
    if type(step) is StandardScaler:
        mean = f.per_entry("means", step.mean_ if step.with_mean else 0.0)
        return ((x - mean) / f.per_entry("scales", step.scale_ if step.with_std else 1.0)).step(
            "standardised"
        )
    raise CannotExport(
        f"the pipeline's step {type(step).__name__}",
        "Export its last step alone, and transform the rows yourself.",
    )


def _polynomial(model: PolynomialModel, x: Value, level: float) -> Amount:
    terms = polynomial_terms(model, x)
    variance = f.total(f.square(f.times("covariance_root", model.covariance_root.T, terms).step("spreads")))
    moments: list[Any] = [Symbols(f.times("weights", model.weights, terms)), Symbols(variance)]
    return Amount.of(model.distribution(*moments), level)


def _support_vectors(estimator: Any, model: SupportVectorModel, x: Value) -> Classes | Value:
    kernels, intercept = centred(model.functions, x), f.constant("intercepts", model.intercept)
    if len(model.weights) == 1:
        score = (f.times("weights", model.weights, kernels) + intercept).step("output", "Equation (7.13).")
        return classes.by_sign(score) if hasattr(estimator, "decision_function") else score
    everything, count = np.arange(kernels.size), len(model.counts)
    sums = f.join(
        *(
            f.times("weights", model.weights[:, own], kernels[everything[own]])
            for own in consecutive_slices(model.counts)
        )
    ).step("sums", "What the vectors of each class add to its contests with the others.")
    first, second = np.triu_indices(count, 1)
    scores = sums[first * (count - 1) + second - 1] + sums[second * (count - 1) + first] + intercept
    return classes.by_votes(
        scores.step("pair_scores"),
        count,
        per_class=estimator.decision_function_shape == "ovr",
        break_ties=estimator.break_ties,
    )
