"""`fit --target a,b`: a whole fit for each target, and one model file that joins them."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
from sklearn.base import clone

from bayes_prml.errors import InputError, quoted
from bayes_prml.estimators.targets import correlation_of, normal_scores
from bayes_prml.persistence.atomic import check_outputs, write_files
from bayes_prml.persistence.model_file import model_bytes
from bayes_prml.tables.files.source import read_table
from bayes_prml.tables.parsing.names import Names
from bayes_prml.workflows.fit import FitOutcome, fit
from bayes_prml.workflows.recipes import Recipe
from bayes_prml.workflows.request import Request


def fit_each(request: Request, recipe: Recipe, out: Path, *, check: bool) -> list[FitOutcome]:
    """Fit the one target, or each of several in a folder of its own. No target is an input of another."""
    if len(targets := _targets(request)) < 2:
        return [fit(request, recipe, out, check=check)]
    roles = request.roles
    if (
        not recipe.kind.is_automatic
        or request.task == "classification"
        or roles.y_std
        or roles.censored
        or roles.exposure
    ):
        raise InputError(
            "Several targets need --model auto and amounts, without --y-std, --censored or --exposure."
        )
    check_outputs([out / "model.npz"], inputs=request.files, overwrite=request.force)
    outcomes, scores = [], []
    for number, target in enumerate(targets, start=1):
        others = (*request.drop, *(name for name in targets if name != target))
        folder = out / f"{number}-{re.sub(r'[^0-9A-Za-z]+', '-', target)[:40]}".rstrip("-")
        outcomes.append(
            fit(replace(request, target=target, drop=others, task="regression"), recipe, folder, check=check)
        )
        content = outcomes[-1].content
        scores.append(
            normal_scores(
                content.model.predict_distribution(content.X), pd.Series(content.y, content.X.index)
            )
        )
    first = outcomes[0].content.model
    joined = clone(first)
    joined.estimators_, joined.correlation_ = (
        [each.content.model for each in outcomes],
        correlation_of(scores),
    )
    joined.encoder_, joined.n_features_in_ = first.encoder_, first.n_features_in_
    write_files({out / "model.npz": model_bytes(joined)}, inputs=request.files, overwrite=request.force)
    return outcomes


def _targets(request: Request) -> list[str]:
    """One column may have a comma in its name, which only the table can tell."""
    if "," not in request.target or not Path(request.source).is_file():
        return [request.target]
    table = read_table(request.source, request.reading)
    found = Names(table.cells.columns, table.name).find_all([request.target], "--target")
    if len({*found}) < len(found):
        raise InputError(f"--target names a column twice, in {quoted(request.target)}.")
    return found
