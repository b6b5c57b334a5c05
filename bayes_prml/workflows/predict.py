"""`predict`: a saved model's answers beside the rows of a raw table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.ordinal import order_of
from bayes_prml.core.progress import announce
from bayes_prml.decision import decide
from bayes_prml.errors import InputError, counted, in_rows, in_shell_terms, quoted
from bayes_prml.persistence.atomic import check_outputs, write_files
from bayes_prml.persistence.model_file import load
from bayes_prml.tables.files.loss import read_loss
from bayes_prml.tables.files.output import beside, csv_text, echoed, writing_csv
from bayes_prml.tables.files.source import ReadOptions
from bayes_prml.tables.parsing.columns import Column, Inputs
from bayes_prml.tables.parsing.matching import read_inputs
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.notices import Notice, added, sentences
from bayes_prml.tables.parsing.roles import read_row_columns
from bayes_prml.tables.parsing.table import Table
from bayes_prml.tables.streaming.batches import Batches, open_batches
from bayes_prml.tables.streaming.examples import gather_examples, speaks_for_itself
from bayes_prml.workflows.saved import check_level, model_file

_REASONS = 3
_NOT_CSV = (".xlsx", ".xls", ".parquet", ".npz", ".json", ".html", ".gz", ".zip")


@dataclass(frozen=True)
class Predictions:
    """The number of rows written, and what the user should know about them."""

    n_rows: int
    notices: tuple[str, ...]


def predict(
    model_path: Path,
    source: str,
    out: Path | BinaryIO,
    *,
    reading: ReadOptions | None = None,
    loss: Path | None = None,
    reject_below: float | None = None,
    level: float | None = None,
    explain: bool = False,
    force: bool = False,
) -> Predictions:
    """Predict for every row of `source`, a batch at a time, and write the input's cells and the results to `out`.

    A path is replaced only by a complete result, while an open file is the caller's to publish or discard.
    `model_path` is a model file, or the folder that `fit` wrote. `loss` is a table of costs by class name.
    """
    reading = reading or ReadOptions()
    model_path = model_file(model_path)
    inputs: list[str | Path] = [model_path, "/dev/stdin" if source == "-" else source, *filter(None, [loss])]
    if isinstance(out, Path):
        _check_output(out, inputs, force)
    model = load(model_path)
    if not hasattr(model, "predict_proba") and (loss is not None or reject_below is not None):
        raise InputError(f"--loss and --reject-below need class probabilities, and {model_path} gives none.")
    check_level(model, model_path, level)
    costs = None if loss is None else read_loss(loss, model.classes_, decimal=reading.decimal)
    answers = {}
    for each in getattr(model, "estimators_", [model]):
        answer: Callable[..., pd.DataFrame] = (
            partial(_classes, each, costs=costs, reject_below=reject_below)
            if hasattr(each, "predict_proba")
            else partial(_values, each, level=level or getattr(each, "level_", 0.95))
        )
        if explain and not hasattr(each, "explain"):
            raise InputError(
                f"--explain needs the automatic model or tied precisions, and {model_path} has neither."
            )
        answers[each] = partial(_with_reasons, each, answer) if explain else answer

    announce("Reading the table")
    made: list[Predictions] = []

    def write(file: BinaryIO) -> None:
        if hasattr(model, "svmlight_indices_"):
            from bayes_prml.workflows.wide import read_for  # It brings the report's libraries with it.

            table, X, notices = read_for(model.svmlight_indices_, source)
            file.write(csv_text(beside(table.cells, answer(X))).encode())
            made.append(Predictions(len(X), tuple(notices)))
        else:
            with open_batches(source, reading) as batches, writing_csv(file) as write_rows:
                made.append(_write(answers, batches, write_rows))

    def fill(draft: Path) -> None:
        with draft.open("wb") as file:
            write(file)

    if isinstance(out, Path):
        write_files({out: fill}, inputs=inputs, overwrite=force)
    else:
        write(out)
    return replace(made[0], notices=(*made[0].notices, *(map(_about_reasons, answers) if explain else ())))


def _write(
    answers: dict[Any, Callable[..., pd.DataFrame]],
    batches: Batches,
    write_rows: Callable[[pd.DataFrame], None],
) -> Predictions:
    """Predict and write each batch. There is a model for each target."""
    encoders = {model: getattr(model, "encoder_", None) for model in answers}
    columns = {
        model: _plain_columns(model, batches.top) if each is None else each.columns_
        for model, each in encoders.items()
    }
    width = max(len(columns[model]) if each is None else sum(each.widths) for model, each in encoders.items())
    own = _row_columns(next(iter(answers)), batches.top)
    every = (*chain(*columns.values()), *(Column(name, "number") for name in own.values()))
    notices: tuple[Notice, ...] = (
        (f"The intervals include the known errors in {quoted(own['y_std'])}.",) if "y_std" in own else ()
    )
    n_rows = n_rejected = 0
    for table in _with_examples(batches, width, every):
        announce(f"Predicting: {counted(n_rows, 'row')} done")
        parts = list[pd.DataFrame]()
        for model, encoder in reversed(encoders.items()):  # The first one's notices stand for all.
            inputs = read_inputs(table, columns[model]) if encoder is None else encoder.read(table)
            X, known = _complete(model, inputs) if encoder is None else inputs, read_row_columns(table, own)
            try:
                parts.insert(
                    0, answers[model](X, **known).add_suffix(f"_{model.target}" if len(answers) > 1 else "")
                )
            except ValueError as error:
                raise InputError(f"Cannot predict for {table.name}: {in_shell_terms(error)}") from error
        frame = beside(echoed(table), results := pd.concat(parts, axis=1))
        write_rows(frame)
        notices, n_rows = added([*notices, *inputs.notices, *_renamings(table, frame)]), n_rows + len(X)
        n_rejected += np.sum(results.get("rejected", 0))
    announce("Writing")
    if "rejected" in results:
        notices += (f"Rejected {n_rejected:,} of {counted(n_rows, 'row')}.",)
    return Predictions(n_rows, sentences([*batches.notices, *notices]))


def _row_columns(model: Any, table: Table) -> dict[str, str]:
    """Return the table's columns of known errors and of exposures. A model of an exposure needs that one."""
    names, wanted = Names(table.cells.columns, table.name), dict(getattr(model, "row_columns", {}))
    if getattr(getattr(getattr(model, "estimator_", model), "record_", None), "has_exposure", False):
        names.find(wanted.setdefault("exposure", "exposure"), "the model's exposure; write 1 for a rate")
    return {role: found for role, name in wanted.items() if (found := names.get(name)) is not None}


def _with_examples(batches: Batches, width: int, columns: tuple[Column, ...]) -> Iterator[Table]:
    """Yield the batches. At the first that leaves a doubt, read the whole table to see how its columns are written."""
    done = 0
    for table in batches.tables(width):
        if not speaks_for_itself(table, columns):
            break
        done += 1
        yield table
    else:
        return
    examples = _examples(batches.tables(width), columns)
    for table in islice(batches.tables(width), done, None):
        yield replace(table, examples=examples)


def _examples(tables: Iterator[Table], columns: tuple[Column, ...]) -> dict[str, pd.Series]:
    """A table that is one batch needs none."""
    found, first = dict[str, pd.Series](), [*islice(tables, 2)]
    for table in chain(first, tables) if len(first) > 1 else ():
        announce(f"Reading row {table.cells.index[0]:,}")
        found = gather_examples(replace(table, examples=found), columns)
    return found


def _check_output(out: Path, inputs: list[str | Path], force: bool) -> None:
    check_outputs([out], inputs=inputs, overwrite=force)
    if out.suffix.lower() in _NOT_CSV:
        raise InputError(f"Cannot write {out}: predictions are CSV. Name it {out.with_suffix('.csv')}.")


def _plain_columns(model: Any, table: Table) -> tuple[Column, ...]:
    """A model without an encoder takes complete numeric columns, by name if it can."""
    names = getattr(model, "feature_names_in_", table.cells.columns)
    if len(names) != model.n_features_in_:
        raise InputError(
            f"The model was fitted on {counted(model.n_features_in_, 'column')} without names, but "
            f"{table.name} has {len(names):,}. Give it exactly those columns, in the same order."
        )
    return tuple(Column(name, "number") for name in names)


def _complete(model: Any, inputs: Inputs) -> Any:
    for name, values in inputs.frame.items():
        if values.isna().any():
            raise InputError(
                f"{inputs.source}, column {quoted(name)}, {in_rows(values.index[values.isna()])}: a value is "
                "missing, and this model, saved from Python without an encoding of its table, cannot fill it."
            )
    return inputs.frame if hasattr(model, "feature_names_in_") else inputs.frame.to_numpy()


def _values(model: Any, X: Any, level: float, **known: Floats) -> pd.DataFrame:
    if not hasattr(model, "predict_distribution"):
        return pd.DataFrame({"prediction": model.predict(X)})
    distribution = model.predict_distribution(X, **known)
    lower, upper = distribution.interval(level)
    return pd.DataFrame(
        {"prediction": distribution.mean(), "std": distribution.std(), "lower": lower, "upper": upper}
    )


def _classes(model: Any, X: Any, costs: Floats | None, reject_below: float | None) -> pd.DataFrame:
    proba = model.predict_proba(X)
    choice, rejected = decide(proba, costs, reject_below)
    results = pd.DataFrame(proba, columns=[f"p_{label}" for label in model.classes_])
    if (record := getattr(getattr(model, "estimator_", model), "record_", None)) and getattr(
        record, "likelihood", ""
    ) == "ordinal":
        results = results.iloc[:, np.argsort(order_of(record.parameters)[0])]
    # Left empty, a rejected row cannot be acted on by someone who overlooks the flag.
    results.insert(0, "prediction", np.where(rejected, "", model.classes_.astype(str)[choice]))
    return results if reject_below is None else results.assign(rejected=rejected)


def _with_reasons(model: Any, answer: Callable[..., pd.DataFrame], X: Any, **known: Floats) -> pd.DataFrame:
    """Add the inputs whose parts are the largest, with those parts. An input that has none is no reason."""
    parts, results = model.explain(X).iloc[:, 1:-1], answer(X, **known)
    order = np.argsort(-np.abs(parts.to_numpy()), axis=1, kind="stable")[:, :_REASONS]
    for place, columns in enumerate(order.T, start=1):
        effects = parts.to_numpy()[np.arange(len(parts)), columns]
        results[f"reason_{place}"], results[f"effect_{place}"] = (
            np.where(effects != 0, parts.columns[columns], ""),
            effects,
        )
    return results


def _about_reasons(model: Any) -> str:
    output = model.summary().facts["Output"].replace("each class", "the likeliest class")
    return f"Each effect is what its reason adds to {output}, beside a usual row."


def _renamings(table: Table, frame: pd.DataFrame) -> list[str]:
    return [
        f"The input's column {quoted(old)} is named like a result, so it is written as {quoted(new)}."
        for old, new in zip(table.cells.columns, frame.columns, strict=False)
        if old != new
    ]
