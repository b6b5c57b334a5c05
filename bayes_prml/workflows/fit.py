"""`fit`: score a model on held-out rows, fit it on all of them, check it, and write it with its report."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayes_prml import checks
from bayes_prml.core.progress import announce
from bayes_prml.errors import InputError
from bayes_prml.evaluation.coefficients import coefficients
from bayes_prml.evaluation.importance import pool_importance
from bayes_prml.persistence.atomic import Content, check_outputs, write_files
from bayes_prml.persistence.model_file import model_bytes
from bayes_prml.report.content import FitContent
from bayes_prml.report.pages import render_fit
from bayes_prml.workflows.parallel import run_all, stage
from bayes_prml.workflows.recipes import Recipe, fit_rows, obstacle, settings
from bayes_prml.workflows.request import Request, Study, open_study
from bayes_prml.workflows.scoring import fold_warnings, pool, score_fold

_FILE_NAMES = {"model": "model.npz", "report": "report.html", "draws": "check.nc"}
_SETTING_LABELS = {
    "degree": "Degree",
    "kernel": "Kernel",
    "gamma": "Kernel γ",
    "C": "C",
    "epsilon": "Tube ε",
    "sparsity": "Charge per input, in nats",
    "noise_std": "Noise deviation",
    "log_evidence": "Log evidence",
}


@dataclass(frozen=True)
class FitOutcome:
    """A finished fit, and the files written, by role: "model", "report" and perhaps "draws"."""

    recipe: Recipe
    content: FitContent
    files: dict[str, Path]


def fit(request: Request, recipe: Recipe, out: Path, *, check: bool = False) -> FitOutcome:
    """Do the whole job. Nothing in `out` changes until every new file is complete."""
    paths = {role: out / name for role, name in _FILE_NAMES.items()}
    check_outputs(paths.values(), inputs=request.files)
    study = open_study(request)
    if reason := obstacle(recipe, study):
        raise InputError(f"{study.run.source}: {reason}. Use --model rvm.")
    content = _fit_and_score(study, recipe, request.seed)
    if check:
        announce("Checking")
        result = checks.cross_check(content.model, content.X, content.y, random_state=request.seed)
        content = replace(content, check=result)

    announce("Drawing the report")
    sampled = check and content.check.idata is not None
    files: dict[Path, Content | None] = {
        # Draws from an earlier check would seem to belong to the new model.
        paths["draws"]: content.check.to_netcdf if sampled else None,
        paths["model"]: model_bytes(content.model),
        paths["report"]: render_fit(content),
    }
    announce("Writing")
    write_files(files, inputs=request.files)
    return FitOutcome(
        recipe, content, {role: path for role, path in paths.items() if files[path] is not None}
    )


def _fit_and_score(study: Study, recipe: Recipe, seed: int) -> FitContent:
    data, run = study.data, study.run
    tasks = [partial(score_fold, recipe, data, split, shuffle_seed=seed) for split in study.plan.splits]
    folds = run_all(tasks, "Held-out fit")
    held_out = pool(folds, data)
    with stage(f"Fitting all {run.n_rows:,} rows"):
        fitted = fit_rows(recipe, data, np.arange(run.n_rows))
    model, notices = fitted.model, run.notices
    if recipe.kind == "svm" and data.task == "regression":
        model.deviation_ = held_out.error
        notices += (
            "An SVM has no error bars of its own, so every row's deviation is the held-out RMS error.",
        )
    warnings = (*run.warnings, *fitted.warnings, *fold_warnings(recipe, folds, besides=fitted.warnings))
    return FitContent(
        run=replace(run, notices=notices, warnings=warnings),
        name=recipe.name,
        model=model,
        X=data.X,
        y=data.y,
        held_out=held_out,
        seconds=fitted.seconds,
        vectors=fitted.vectors,
        settings=_for_the_page(settings(model)),
        importance=pool_importance([fold.shuffles for fold in folds if fold.shuffles], data),
        coefficients=coefficients(model),
        evidence_by_degree=_evidence_by_degree(model.estimator_),
    )


def _for_the_page(found: dict[str, Any]) -> dict[str, str | float]:
    if isinstance(widths := found.get("gamma"), dict):
        found["gamma"] = f"one per input, {min(widths.values()):.3g} to {max(widths.values()):.3g}"
    return {_SETTING_LABELS[name]: value for name, value in found.items()}


def _evidence_by_degree(estimator: Any) -> dict[int, float]:
    if not hasattr(estimator, "degrees_"):
        return {}
    return dict(zip(estimator.degrees_.tolist(), estimator.log_evidences_.tolist(), strict=True))
