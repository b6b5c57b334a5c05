"""`fit`: score a model on held-out rows, fit it on all of them, check it, and write it with its report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from bayes_prml import checks
from bayes_prml.core.progress import announce
from bayes_prml.errors import InputError
from bayes_prml.evaluation.coefficients import coefficients
from bayes_prml.evaluation.held_out import HeldOut
from bayes_prml.evaluation.importance import pool_importance
from bayes_prml.persistence.atomic import Content, check_outputs, write_files
from bayes_prml.persistence.model_file import model_bytes
from bayes_prml.persistence.ownership import sign_draws
from bayes_prml.report.content import FitContent, Provenance
from bayes_prml.report.pages import render_fit
from bayes_prml.tables.files.svmlight import TooWide
from bayes_prml.tables.model import EncodedModel
from bayes_prml.workflows.fitting import Fitted, fit_arguments, fit_rows
from bayes_prml.workflows.folder import fit_folder, large_folder, require_stages
from bayes_prml.workflows.parallel import is_shared, jobs_for, run_all, stage, workers
from bayes_prml.workflows.recipes import Recipe
from bayes_prml.workflows.request import Request, Study, open_study
from bayes_prml.workflows.scoring import (
    Fold,
    about_the_scores,
    fold_warnings,
    pool,
    score_fitted,
    score_fold,
    try_fold,
)
from bayes_prml.workflows.settings import choice_in_words, is_tied, machine_of, noise_in_words, settings
from bayes_prml.workflows.wide import open_wide

_FILE_NAMES = {"model": "model.npz", "report": "report.html", "draws": "check.nc"}
_SETTING_LABELS = {
    "degree": "Degree",
    "kernel": "Kernel",
    "gamma": "Kernel γ",
    "C": "C",
    "epsilon": "Tube ε",
    "sparsity": "Penalty per function, in nats",
    "noise_std": "Noise deviation",
    "error_scale": "Scale from held-out rows",
    "degrees_of_freedom": "Degrees of freedom",
    "dispersion": "Dispersion",
    "power": "Tweedie power",
    "log_evidence": "Log evidence",
}


@dataclass(frozen=True)
class FitOutcome:
    """A finished fit, and the files written, by role: "model", "report" and perhaps "draws"."""

    recipe: Recipe
    content: FitContent
    files: dict[str, Path]


def fit(request: Request, recipe: Recipe, out: Path, *, check: bool = False) -> FitOutcome:
    """Do the whole job. Nothing in `out` changes until every new file is complete.

    If the check or the report raises, what there is of the rest is written before the error goes on.
    """
    paths = {role: out / name for role, name in _FILE_NAMES.items()}
    check_outputs(
        (paths[role] for role in paths if check or role != "draws"),
        inputs=request.files,
        overwrite=request.force,
    )
    request = replace(request, as_codes=recipe.kind.is_automatic or recipe.tied)
    if (folder := large_folder(request)) is None:
        try:
            study = open_study(request)
        except TooWide as refusal:
            study, recipe = open_wide(request, recipe, refusal.cases)
        with (
            workers(jobs_for(*study.data.X.shape))
            if request.chooses_jobs and recipe.kind.is_automatic
            else nullcontext()
        ):
            content = _fit_and_score(study, recipe, request.seed)
    else:
        require_stages(request, recipe, folder, check=check)
        study, scored, fitted, shown, vectors = fit_folder(request, recipe, folder)
        fold = score_fitted(scored, study.data, study.plan.splits[0], request.seed)
        content = replace(_content(study, recipe, [fold], fitted), X=shown.X, y=shown.y, vectors=vectors)
    # Draws or a report from an earlier fit would seem to belong to the new model.
    files: dict[Path, Content | None] = dict.fromkeys(paths.values())
    files[paths["model"]], faults = model_bytes(content.model), list[Exception]()
    if check:
        with _surviving("The check", faults):
            announce("Checking")
            given = fit_arguments(recipe, study.data)
            result = checks.cross_check(
                content.model, content.X, content.y, random_state=request.seed, **given
            )
            content = replace(content, check=result)
            files[paths["draws"]] = None if result.idata is None else partial(_write_draws, result)
    with _surviving("Drawing the report", faults):
        announce("Drawing the report")
        files[paths["report"]] = render_fit(content)

    announce("Writing")
    write_files(files, inputs=request.files, overwrite=request.force)
    written = {role: path for role, path in paths.items() if files[path] is not None}
    if faults:
        faults[0].add_note(
            f"The model was fitted, and is kept. Wrote {', '.join(map(str, written.values()))}."
        )
        raise faults[0]
    return FitOutcome(recipe, content, written)


def _write_draws(result: checks.CheckResult, path: Path) -> None:
    result.to_netcdf(path)
    sign_draws(path)


@contextmanager
def _surviving(step: str, faults: list[Exception]) -> Iterator[None]:
    """Put off a failure until the model has been written, since the fit may have taken long."""
    try:
        yield
    except Exception as error:
        faults.append(error)
        faults[0].add_note(f"{step} failed, with {type(error).__name__}.")


def _fit_and_score(study: Study, recipe: Recipe, seed: int) -> FitContent:
    data, run = study.data, study.run
    if reason := recipe.kind.obstacle(study):
        raise InputError(f"{run.source}: {reason}. Use --model auto.")
    shuffling = None if data.is_sparse else seed
    tasks: list[Callable[[], Any]] = [
        *(partial(score_fold, recipe, data, split, shuffle_seed=shuffling) for split in study.plan.splits),
        # As the saved model is, these are fitted without being told of the subjects or the times.
        *(partial(try_fold, recipe, data, split) for each in study.further for split in each.plan.splits),
    ]
    last = partial(fit_rows, recipe, data)
    # One automatic fit cannot be shared among the workers, so the last runs beside the folds.
    if recipe.kind.is_automatic and is_shared([last, *tasks]):
        fitted, *folds = run_all(list[Callable[[], Any]]([last, *tasks]), "Fit")
    else:
        folds = run_all(tasks, "Held-out fit")
        with stage(f"Fitting all {run.n_rows:,} rows"):
            fitted = last()
    return _content(study, recipe, folds, fitted)


def _scores(study: Study, results: list[Any]) -> list[tuple[Provenance, HeldOut]]:
    """Pool the results of each way of holding rows out, the leading one first."""
    found, remaining = [], iter(results)
    for each in (study, *study.further):
        folds = [fold for fold in islice(remaining, len(each.plan.splits)) if isinstance(fold, Fold)]
        if sum(len(fold.rows) for fold in folds) > 1:
            found.append((each.run, pool(folds, each)))
    return [*found[1:], found[0]]


def _content(study: Study, recipe: Recipe, results: list[Any], fitted: Fitted) -> FitContent:
    (leading, held_out), *others = _scores(study, results)
    data, folds = study.data, results[: len(study.plan.splits)]
    run = replace(study.run, method=leading.method, scored_for=leading.scored_for)
    model, notices = fitted.model, run.notices + recipe.offer_of_counts(data)
    notices += model.describe_fit() if recipe.kind.is_automatic else ()
    notices += about_the_scores(folds, data)
    if data.task == "regression" and not (data.is_sparse or hasattr(model, "predict_distribution")):
        model.deviation_ = held_out.error.value
        notices += (
            "An SVM has no error bars of its own, so every row's deviation is the held-out RMS error.",
        )
    if data.task == "regression":
        model.level_, model.y_std_column_, model.exposure_column_ = (
            study.level,
            data.roles.y_std,
            data.roles.exposure,
        )
    warnings = (*run.warnings, *fitted.warnings, *fold_warnings(recipe, folds, besides=fitted.warnings))
    shuffles = [fold.shuffles for fold in folds if fold.shuffles]
    return FitContent(
        run=replace(run, notices=notices, warnings=warnings),
        name=recipe.kind.name,
        model=model,
        X=data.X,
        inputs=tuple(column.name for column in data.columns),
        y=data.y,
        held_out=held_out,
        other_scores=tuple(others),
        seconds=fitted.seconds,
        vectors=fitted.vectors,
        settings=_for_the_page(model),
        summary=model.summary() if is_tied(model) else None,
        terms=model.terms_ if is_tied(model) else None,
        choices=getattr(model, "choices_", None),
        importance=pool_importance(shuffles, data) if shuffles else None,
        coefficients=coefficients(model, data.columns, study.level),
        untried=recipe.untried(data) if data.task == "regression" else (),
        evidence_by_degree=_evidence_by_degree(machine_of(model)),
    )


def _for_the_page(model: EncodedModel) -> dict[str, str | float]:
    found, choice = settings(model), choice_in_words(model)
    if isinstance(widths := found.get("gamma"), dict):
        found["gamma"] = f"one per input, {min(widths.values()):.3g} to {max(widths.values()):.3g}"
    words = noise_in_words(found)
    labels = _SETTING_LABELS | ({"noise_std": "Typical scale of the noise"} if words else {})
    named = {labels[name]: value for name, value in found.items() if name in labels and value is not None}
    return ({"Chosen": choice} if choice else {"Noise model": words} if words else {}) | named


def _evidence_by_degree(estimator: Any) -> dict[int, float]:
    if not hasattr(estimator, "degrees_"):
        return {}
    return dict(zip(estimator.degrees_.tolist(), estimator.log_evidences_.tolist(), strict=True))
