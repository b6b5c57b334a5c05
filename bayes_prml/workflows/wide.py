"""`fit` and `predict` on an svmlight file that is too wide for a table. Its rows stay sparse, and are not scaled."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.errors import InputError, counted
from bayes_prml.tables.dataset import Dataset, Rows, prepare_target
from bayes_prml.tables.files import svmlight
from bayes_prml.tables.files.source import read_bytes
from bayes_prml.tables.parsing.columns import Column
from bayes_prml.tables.parsing.table import Table
from bayes_prml.workflows.recipes import Recipe
from bayes_prml.workflows.request import Request, Study, checked_costs, study_of


def open_wide(request: Request, recipe: Recipe, cases: svmlight.Cases) -> tuple[Study, Recipe]:
    """Return the study of these cases, and the recipe that suits them."""
    roles, reading = request.roles, request.reading
    given = {
        f"--model {recipe.model}": not recipe.kind.takes_sparse_rows,
        "--gamma learn_per_input": recipe.gamma == "learn_per_input",
        "--noise varying": recipe.fixed.get("noise") == "varying",
        "--columns": request.columns,
        "--drop": request.drop,
        "--categorical": request.categorical,
        "--names": reading.names,
        "--missing": reading.missing,
        **{f"--{role.replace('_', '-')}": column is not None for role, column in vars(roles).items()},
    }
    wide = f"{cases.name} uses {len(cases.indices):,} columns, so its rows are kept sparse"
    if flags := [flag for flag, used in given.items() if used]:
        raise InputError(f"{wide}, which rules out {' and '.join(flags)}. Leave that out.")
    limits.SPARSE_ROWS.enforce(len(cases.labels), cases.name)
    notices = [svmlight.NOTICE, f"{wide}, and its values are used as they are, without scaling."]
    if recipe.kind.is_automatic:
        recipe = replace(recipe, model="rvm" if recipe.fixed else "linear")
        notices.append(
            f"The automatic model needs a table, so a {recipe.kind.name} was fitted. Try --model svm too."
        )
    target, y, task = prepare_target(_labels(cases), request.target, request.task, notices)
    columns = tuple(Column(str(index), "number") for index in cases.indices.tolist())
    data = Dataset(Rows.of(cases.X, y), target, task, columns, tuple(notices))
    return study_of(request, data, checked_costs(request, data, cases.name), cases.name), recipe


def read_for(indices: Ints, source: str) -> tuple[Table, Floats, list[str]]:
    """Return a file's labels, its rows in the columns of a model that was fitted on these `indices`, and notices."""
    name, content = read_bytes(source)
    if not svmlight.recognises(content):
        raise InputError(f"The model was fitted on a sparse svmlight file, and {name} is not in that format.")
    cases = svmlight.read_cases(content, name)
    known, places = np.isin(cases.indices, indices), indices.searchsorted(cases.indices)
    X = cases.X[:, known]
    rows = SparseRows((X.data, places[known][X.indices], X.indptr), shape=(len(X), len(indices)))
    unseen = int(np.sum(~known))
    return (
        _labels(cases),
        rows,
        [f"Left out {counted(unseen, 'column')} that the model has not seen."] * bool(unseen),
    )


def _labels(cases: svmlight.Cases) -> Table:
    if not np.isfinite(cases.X.data.sum() + cases.labels.sum()):
        raise InputError(f"{cases.name} holds a value that is not a finite number.")
    return Table(cases.name, pd.DataFrame({"label": cases.labels}, index=range(1, len(cases.labels) + 1)))
