"""`compare`: the polynomial, the RVMs and the SVM on the same folds, each with its own search inside every fold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from bayes_prml.core.progress import announce
from bayes_prml.errors import InputError
from bayes_prml.persistence.atomic import check_outputs, write_files
from bayes_prml.report.content import ComparisonContent, Contender
from bayes_prml.tables.dataset import Dataset
from bayes_prml.workflows.parallel import run_all
from bayes_prml.workflows.recipes import KINDS, Recipe
from bayes_prml.workflows.request import Request, Study, open_study
from bayes_prml.workflows.scoring import Fold, fold_warnings, pool, try_fold

_COMPARED = ("polynomial", "rvm", "svm", "auto")


@dataclass(frozen=True)
class Comparison:
    """The scores, the kind of each contender, why any kind was left out, and the page if one was written."""

    content: ComparisonContent
    kinds: tuple[str, ...]
    left_out: dict[str, str]
    page: Path | None = None


def compare(request: Request, out: Path | None = None, rvm: Recipe | None = None) -> Comparison:
    """Score the models, both RVMs with the options of `rvm`. Given a folder or an .html file, write their page."""
    page = out if out is None or out.suffix.lower() in (".html", ".htm") else out / "comparison.html"
    if page is not None:
        check_outputs([page], inputs=request.files, overwrite=request.force)
    comparison = _in_every_way(open_study(request), rvm or Recipe("rvm"))
    if page is not None:
        from bayes_prml.report.pages import render_comparison

        announce("Drawing the page")
        text = render_comparison(comparison.content)
        announce("Writing")
        write_files({page: text}, inputs=request.files, overwrite=request.force)
    return replace(comparison, page=page)


def _in_every_way(study: Study, rvm: Recipe) -> Comparison:
    """Further scores count only if every model has them."""
    plain, further = _cross_validate(study, study.data, rvm), []
    for each in study.further:
        with suppress(InputError):
            found = _cross_validate(
                replace(each, run=replace(each.run, notices=study.run.notices)), study.data, rvm
            )
            further += [found.content] * (found.kinds == plain.kinds)
    first, *others = *further, plain.content
    return replace(plain, content=replace(first, others=tuple(others)))


def _cross_validate(study: Study, data: Dataset, rvm: Recipe) -> Comparison:
    """The models are fitted to `data`, which lacks any subjects or times that the user did not name."""
    run, splits = study.run, study.plan.splits
    recipes = {kind: replace(rvm, model=kind) if KINDS[kind].is_rvm else Recipe(kind) for kind in _COMPARED}
    left_out = {kind: f"{reason}." for kind in _COMPARED if (reason := KINDS[kind].obstacle(study))}
    kinds = [kind for kind in _COMPARED if kind not in left_out]
    results = run_all([partial(try_fold, recipes[kind], data, s) for kind in kinds for s in splits], "Fit")

    contenders, warnings = {}, run.warnings
    for position, kind in enumerate(kinds):
        own = results[position * len(splits) : (position + 1) * len(splits)]
        if refusals := [result for result in own if isinstance(result, str)]:
            left_out[kind] = refusals[0]
            continue
        folds = [result for result in own if isinstance(result, Fold)]
        contenders[kind] = _contender(KINDS[kind].name, folds, study)
        warnings += fold_warnings(recipes[kind], folds)
    absences = tuple(f"Left out the {KINDS[kind].name}: {reason}" for kind, reason in left_out.items())
    if not contenders:
        raise InputError(" ".join([f"No model can be fitted to {run.source}.", *absences]))
    run = replace(run, notices=run.notices + rvm.offer_of_counts(data) + absences, warnings=warnings)
    return Comparison(
        ComparisonContent(run=run, contenders=tuple(contenders.values())), (*contenders,), left_out
    )


def _contender(name: str, folds: Sequence[Fold], study: Study) -> Contender:
    counts = [fold.vectors for fold in folds if fold.vectors is not None]
    return Contender(
        name=name,
        held_out=pool(folds, study),
        vectors=float(np.mean(counts)) if counts else None,
        terms=float(np.mean([fold.terms for fold in folds])),
        # The median, as a process's first fit also loads or compiles the solver.
        seconds=float(np.median([fold.seconds for fold in folds])),
    )
