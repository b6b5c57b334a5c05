"""`fit` on a folder of Parquet files that is too large to hold. Only a sample of its rows comes to this process."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Ints
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.staged.rows import BLOCK
from bayes_prml.errors import InputError, counted, listed, quoted
from bayes_prml.evaluation.splits import Plan, Split
from bayes_prml.report.content import LIKE_THESE, Provenance
from bayes_prml.tables.dataset import MOST_CODES, Dataset
from bayes_prml.tables.files.parquet import Stored, open_folder
from bayes_prml.tables.files.source import settled, with_names
from bayes_prml.tables.parsing.cells import Style
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.notices import sentences
from bayes_prml.tables.parsing.numbers import looks_numeric
from bayes_prml.tables.parsing.table import Table
from bayes_prml.tables.streaming.parts import PartReader, Totals, without_counts
from bayes_prml.tables.streaming.survey import Survey
from bayes_prml.workflows.fitting import Fitted, fit_in_stages, new_model
from bayes_prml.workflows.parallel import stage
from bayes_prml.workflows.recipes import Recipe
from bayes_prml.workflows.request import Request, Study, prepared, study_of

Result = TypeVar("Result")

_SAMPLE_ROWS = 20_000  # Half as many again are held out.
_SAMPLE_CELLS = 8_000_000
_PART_ROWS = 32 * BLOCK
_PART_CELLS = 8_000_000


class FolderFit(NamedTuple):
    """The sample with its one split, the model to score and that to keep, some of its rows, and its vectors' places."""

    study: Study
    scored: Fitted
    fitted: Fitted
    shown: Dataset
    vectors: Ints


def large_folder(request: Request) -> Stored | None:
    """Return the request's folder if it is past the limits of a table in memory."""
    if not os.path.isdir(request.source):
        return None
    request.reading.check()
    folder = with_names(open_folder(request.source), request.reading)
    target = Names(folder.names, folder.name).find(request.target, "--target")
    try:
        folder.enforce_limits()
    except InputError:
        return folder
    n_rows = sum(
        len(_table(request, part).column(target).filled) for part in _parts(folder.only([target]), 1)
    )
    return folder if n_rows > limits.TRAINING_ROWS.most else None


def require_stages(request: Request, recipe: Recipe, folder: Stored, *, check: bool) -> None:
    """Refuse what needs all the rows in one place."""
    limits.COLUMNS.enforce(len(folder.names), folder.name)
    large = (
        f"{folder.name} is too large to hold ({counted(len(folder.rows), 'row')}), so it is fitted in parts"
    )
    given = {
        f"--model {recipe.model}": not recipe.kind.is_rvm,
        "--check": check,
        "--folds": request.folds is not None,
        "--group without tied precisions": request.roles.group is not None and not request.as_codes,
        "--time without tied precisions": request.roles.time is not None and not request.as_codes,
    }
    if flags := [flag for flag, used in given.items() if used]:
        raise InputError(
            f"{large}, which rules out {' and '.join(flags)}. Leave that out, or fit a smaller sample of the rows."
        )
    if find_spec("distributed") is None:
        raise InputError(f'{large}, which needs Dask. Install it with: pip install "dask[distributed]".')


def fit_folder(request: Request, recipe: Recipe, folder: Stored) -> FolderFit:
    """Settle the columns and the setting on a sample, and fit all the rows but those held out for the scores."""
    from bayes_prml.workflows import cluster

    def over(task: Callable[[Table], Result], parts: list[Stored]) -> Result:
        return cluster.add_up(partial(_with_table, request, task), parts)

    def take(rows: Ints, parts: list[Stored]) -> Table:
        # Rows are numbered from 1, and a part's range from 0.
        parts = [
            part
            for part in parts
            if np.diff(rows.searchsorted([part.rows.start, part.rows.stop], "right"))[0]
        ]
        return Table(folder.name, pd.concat(over(partial(_taken, rows), parts)).sort_index())

    announce(f"Sampling {counted(len(folder.rows), 'row')}")
    survey, parts = _survey(request, folder), _parts(folder, len(folder.names))
    winners = over(survey.winners, parts)
    if not len(winners.rows):
        raise InputError(
            f"{folder.name}: no row has a value of {quoted(survey.target)} and a weight above 0."
        )
    sample = replace(settled(take(winners.rows, parts), request.reading), is_sample=True)
    data, costs = prepared(request, sample)
    # A model for new subjects or later times is scored without any of those, and then fitted again to all rows.
    whole = (
        study_of(replace(request, folds=None), data, costs, folder.name)
        if data.roles.group or data.roles.time
        else None
    )
    split = _split(data, winners.held_out, folder.name) if whole is None else whole.plan.splits[-1]
    seen, numbers = data if whole else data[split.train], data.X.index.to_numpy()
    encoder = new_model(recipe, seen).new_encoder().fit(seen.rows.X)
    reader = PartReader.of(survey, sample, data, encoder, numbers[:0] if whole else numbers[split.test])

    announce(f"Reading {counted(len(folder.rows), 'row')}")
    parts = _parts(folder.only(reader.names), max(len(reader.names), sum(encoder.widths)))
    totals = over(reader.totals, parts)
    totals.complete(encoder)

    def fit(label: str, own: PartReader) -> Fitted:
        with stage(label), cluster.own_threads():
            sizes = [len(part.rows) for part in parts]
            arrays = cluster.as_arrays(partial(_with_table, request, own.arrays), parts, sizes, own.layout)
            return fit_in_stages(recipe, seen, encoder, arrays)

    scored = whole and fit(
        "Held-out fit", reader.withholding(sample, numbers[split.train], numbers[split.test])
    )
    fitted = fit(f"Fitting {totals.n_rows - len(reader.held_out):,} rows", reader)
    vectors = fitted.model.estimator_.relevance_ + 1
    shown = reader.read(take(np.union1d(data.X.index[split.train], vectors), parts))[0]
    run = _provenance(request, folder.name, data, split, totals, whole)
    study = Study(data, Plan((split,), run.method, ()), run, request.level, costs)
    return FolderFit(study, scored or fitted, fitted, shown, shown.X.index.get_indexer(vectors))


def _survey(request: Request, folder: Stored) -> Survey:
    names = Names(folder.names, folder.name)
    target = names.find(request.target, "--target")
    categorical = tuple(names.find_all(request.categorical, "--categorical"))
    top = _table(request, folder.only([target])[:BLOCK]).column(target)
    numeric = top.values.dtype.kind in "iuf" or (top.values.dtype != "category" and looks_numeric(top))
    amounts = request.task == "regression" or (numeric and not request.task and target not in categorical)
    n_sampled = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(folder.names))
    return Survey(
        target=target,
        weight=request.roles.found(names, target).weight,
        categorical=categorical,
        most_classes=MOST_CODES if amounts else limits.CATEGORIES.most,
        n_sampled=n_sampled,
        n_held_out=n_sampled // 2,
        seed=request.seed,
    )


def _parts(folder: Stored, width: int) -> list[Stored]:
    """Cut the rows without regard to the files, at the edges of the solver's blocks, so that Dask need move none."""
    size = min(_PART_ROWS, max(1, _PART_CELLS // width // BLOCK) * BLOCK)
    return [folder[start : start + size] for start in range(0, len(folder.rows), size)]


def _table(request: Request, part: Stored) -> Table:
    return Table(part.name, part.read(), Style(missing=request.reading.missing))


def _with_table(request: Request, task: Callable[[Table], Result], part: Stored) -> Result:
    return task(_table(request, part))


def _taken(rows: Ints, table: Table) -> list[pd.DataFrame]:
    return [table.cells[table.cells.index.isin(rows)]]


def _split(data: Dataset, held_out: Ints, source: str) -> Split:
    scored = data.X.index.isin(held_out)
    if scored.sum() < 2:
        raise InputError(
            f"{source} has too few rows with a value of {quoted(data.target)} to hold any out. "
            "Fit a file of those rows alone."
        )
    return Split(np.flatnonzero(~scored), np.flatnonzero(scored))


def _provenance(
    request: Request, source: str, data: Dataset, split: Split, totals: Totals, whole: Study | None
) -> Provenance:
    n_held_out = len(split.test)
    unscored = np.setdiff1d(data.y, data.y[split.test]) if data.task == "classification" else ()
    warning = (
        f"No held-out row has {listed(unscored)} as its {quoted(data.target)}, so the scores leave that out."
    )
    rows = f"{totals.n_rows - n_held_out:,} rows; the other {n_held_out:,} were held out for the scores"
    method = f"a random hold-out of {n_held_out:,} rows, which the saved model has not seen"
    if whole is not None:
        rows = f"all {totals.n_rows:,} rows"
        unseen = (
            f"their {quoted(data.roles.group)}"
            if data.roles.group
            else f"so late a {quoted(data.roles.time)}"
        )
        method = f"a hold-out of {n_held_out:,} rows, for a fit that saw no row with {unseen}"
    about = (
        f"{source} was fitted in parts, on {rows}. The columns' types and scales, and any search, come from a sample "
        "of its rows."
    )
    return Provenance(
        source=source,
        target=data.target,
        n_rows=totals.n_rows,
        method=method,
        scored_for=LIKE_THESE if whole is None else whole.run.scored_for,
        command=request.command,
        notices=(about, *(*without_counts(data.notices), *sentences(totals.notices))),
        warnings=(warning,) if len(unscored) else (),
    )
