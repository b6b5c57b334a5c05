"""`predict`: a saved model's answers beside the rows of a raw table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.core.progress import announce
from bayes_prml.decision import decide
from bayes_prml.errors import InputError, counted, in_rows, in_shell_terms, quoted
from bayes_prml.persistence.atomic import check_outputs, write_files
from bayes_prml.persistence.model_file import load
from bayes_prml.tables.columns import Column, read_inputs
from bayes_prml.tables.loss import read_loss
from bayes_prml.tables.output import beside, csv_text
from bayes_prml.tables.reading.source import ReadOptions, Table, read_table
from bayes_prml.tables.table_model import TableModel

_NOT_CSV = (".xlsx", ".xls", ".parquet", ".npz", ".json", ".html", ".gz", ".zip")


@dataclass(frozen=True)
class Predictions:
    """The input's cells with the results to their right, and what the user should know about them."""

    frame: pd.DataFrame
    notices: tuple[str, ...]


def predict(
    model_path: Path,
    source: str,
    *,
    out: Path | None = None,
    reading: ReadOptions | None = None,
    loss: Path | None = None,
    reject_below: float | None = None,
    level: float | None = None,
) -> Predictions:
    """Predict for every row of `source`, and write the result to `out` if that is given.

    `model_path` is a model file, or the folder that `fit` wrote. `loss` is a table of costs by class name.
    """
    reading = reading or ReadOptions()
    model_path = model_path / "model.npz" if model_path.is_dir() else model_path
    inputs: list[str | Path] = [model_path, "/dev/stdin" if source == "-" else source, *filter(None, [loss])]
    if out is not None:
        _check_output(out, inputs)
    model = load(model_path)
    if not hasattr(model, "predict_proba") and (loss is not None or reject_below is not None):
        raise InputError(f"--loss and --reject-below need class probabilities, and {model_path} gives none.")
    if level is not None and not hasattr(model, "predict_distribution"):
        raise InputError(f"--level sets the intervals of an amount, and {model_path} gives none.")
    costs = None if loss is None else read_loss(loss, model.classes_, decimal=reading.decimal)

    announce("Reading the table")
    table = read_table(source, reading)
    X, notices = model.read(table) if isinstance(model, TableModel) else _read_numbers(model, table)
    announce(f"Predicting {counted(len(X), 'row')}")
    try:
        results = (
            _classes(model, X, costs, reject_below)
            if hasattr(model, "predict_proba")
            else _values(model, X, level or 0.95)
        )
    except ValueError as error:
        raise InputError(f"Cannot predict for {table.name}: {in_shell_terms(error)}") from error
    frame = beside(table.cells, results)
    if out is not None:
        announce("Writing")
        write_files({out: csv_text(frame)}, inputs=inputs)
    return Predictions(frame, (*notices, *_remarks(table, frame, results)))


def _check_output(out: Path, inputs: list[str | Path]) -> None:
    check_outputs([out], inputs=inputs)
    if out.suffix.lower() in _NOT_CSV:
        raise InputError(f"Cannot write {out}: predictions are CSV. Name it {out.with_suffix('.csv')}.")


def _read_numbers(model: Any, table: Table) -> tuple[Any, tuple[str, ...]]:
    """A model saved from Python has no encoding: it takes complete numeric columns, by name if it can."""
    named = hasattr(model, "feature_names_in_")
    names = model.feature_names_in_ if named else table.cells.columns
    if len(names) != model.n_features_in_:
        raise InputError(
            f"The model was fitted on {counted(model.n_features_in_, 'column')} without names, but "
            f"{table.name} has {len(names):,}. Give it exactly those columns, in the same order."
        )
    read = read_inputs(table, [Column(name, "number") for name in names])
    for name, values in read.frame.items():
        if values.isna().any():
            raise InputError(
                f"{table.name}, column {quoted(name)}, {in_rows(values.index[values.isna()])}: a value is "
                "missing, and a model saved from Python cannot fill it."
            )
    return read.frame if named else read.frame.to_numpy(), (*table.notices, *read.notices)


def _values(model: Any, X: Any, level: float) -> pd.DataFrame:
    if not hasattr(model, "predict_distribution"):
        return pd.DataFrame({"prediction": model.predict(X)})
    distribution = model.predict_distribution(X)
    lower, upper = distribution.interval(level)
    return pd.DataFrame(
        {"prediction": distribution.mean(), "std": distribution.std(), "lower": lower, "upper": upper}
    )


def _classes(model: Any, X: Any, costs: Floats | None, reject_below: float | None) -> pd.DataFrame:
    proba = model.predict_proba(X)
    choice, rejected = decide(proba, costs, reject_below)
    results = pd.DataFrame(proba, columns=[f"p_{label}" for label in model.classes_])
    # Left empty, a rejected row cannot be acted on by someone who overlooks the flag.
    results.insert(0, "prediction", np.where(rejected, "", model.classes_.astype(str)[choice]))
    return results if reject_below is None else results.assign(rejected=rejected)


def _remarks(table: Table, frame: pd.DataFrame, results: pd.DataFrame) -> list[str]:
    remarks = [
        f"The input's column {quoted(old)} is named like a result, so it is written as {quoted(new)}."
        for old, new in zip(table.cells.columns, frame.columns, strict=False)
        if old != new
    ]
    if "rejected" in results:
        remarks.append(f"Rejected {results['rejected'].sum():,} of {counted(len(results), 'row')}.")
    return remarks
