"""The verdict in plain words. A claim that the held-out rows cannot support is not made."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from bayes_prml.evaluation.held_out import COST, LOG_LOSS, RMS_ERROR, HeldOut, HeldOutClasses, Score
from bayes_prml.evaluation.measures import clearly_lower, confusion_counts
from bayes_prml.report.calibration import judge_calibration, negative_bounds
from bayes_prml.report.content import ComparisonContent, Contender, FitContent, Provenance
from bayes_prml.report.findings import Finding
from bayes_prml.report.scores import guess_of, score_text
from bayes_prml.report.text import counted, listed, percent, quoted, sentence

# A smaller cut in the baseline's error may be real, but is of little use.
_ROWS_TO_TRUST_A_HALVING = 30
_USEFUL_GAIN = 0.1
# A model that keeps more of its rows than this is not sparse.
_SPARSE_SHARE = 0.25


def judge_fit(content: FitContent) -> list[Finding]:
    """Accuracy first, then whatever else can be said of this kind of model."""
    held_out, untried = content.held_out, content.untried
    findings = [_accuracy(held_out, held_out.leading)]
    if content.other_scores:
        findings[0] = _for(content.run, findings[0])
    if isinstance(held_out, HeldOutClasses):
        # With costs, the decisions are not the likeliest classes, so those are not judged.
        findings += (
            [_accuracy(held_out, held_out.log_loss)]
            if held_out.cost and held_out.log_loss
            else _missed_classes(held_out)
        )
    findings += [judge_calibration(held_out, untried), *negative_bounds(held_out, untried)]
    findings += [_other_score(run, other) for run, other in content.other_scores]
    return [*findings, _sparsity(content), _check(content)]


def judge_comparison(content: ComparisonContent) -> list[Finding]:
    """Which model did best, whether it beats the baseline, and whose error bars mislead."""
    ranked = content.ranked
    best, score = ranked[0], ranked[0].held_out.leading
    accuracy = _accuracy(best.held_out, score)
    if clearly_lower(score.losses, score.baseline_losses, score.sample):
        findings = [_ranking(best, ranked[1:]), _about(best, accuracy)]
    else:
        lead = f"No model {'beats' if accuracy.tone == 'bad' else 'clearly beats'} the baseline"
        findings = [
            Finding(accuracy.tone, lead, f"The {best.name} does best. {accuracy.detail}", accuracy.alarming)
        ]
    honesty = [_about(contender, judge_calibration(contender.held_out)) for contender in ranked]
    others = [_other_score(each.run, each.ranked[0].held_out, each.ranked[0].name) for each in content.others]
    return findings + [finding for finding in honesty if finding.tone != "plain"] + others


def _other_score(run: Provenance, held_out: HeldOut, best: str | None = None) -> Finding:
    score, whose = held_out.leading, f"the {best} does best, and its" if best else "its"
    return Finding(
        "plain",
        f"For {run.scored_for}, {whose} {score.name} is {score_text(score)}",
        f"That is by {run.method}, against {score_text(score, baseline=True)} for {guess_of(score)}.",
    )


def _accuracy(held_out: HeldOut, score: Score) -> Finding:
    """How one of the model's scores stands against the baseline's."""
    guess, ours, theirs = guess_of(score), score_text(score), score_text(score, baseline=True)
    detail = f"On rows it had not seen, its {score.name} is {ours}, against {theirs} for {guess}."
    if isinstance(held_out, HeldOutClasses) and score.name == LOG_LOSS:
        if held_out.auc is not None:
            detail += f" Its AUC is {held_out.auc:.3f}, where 0.5 is chance and 1 a perfect ranking."
        wrong, usual = score_text(held_out.error), score_text(held_out.error, baseline=True)
        detail += f" The likeliest class is wrong for {wrong} of the rows, and the commonest for {usual}."
    if not score.value < score.baseline:
        return Finding("bad", f"No better than {guess}", detail, alarming=True)
    # A few large rows inflate the t test's variance as much as its mean.
    halved = score.name == RMS_ERROR and 2 * score.value < score.baseline
    many = len(score.sample.by_cluster(score.losses)) >= _ROWS_TO_TRUST_A_HALVING
    if not ((halved and many) or clearly_lower(score.losses, score.baseline_losses, score.sample)):
        rows = counted(len(score.losses), "row")
        if score.sample.clusters is not None:
            rows += f" in {counted(len(np.unique(score.sample.clusters)), 'independent set')}"
        return Finding(
            "caution",
            f"Not clearly better than {guess}",
            f"{detail} On {rows}, that difference could be chance.",
        )
    if score.name == COST and not 0 <= score.value < score.baseline:  # A share of a gain means nothing.
        return Finding("good", f"Costs less than {guess}", detail)
    if (gain := 1 - score.value / score.baseline) < _USEFUL_GAIN:
        return Finding("caution", f"Only slightly better than {guess}", detail)
    if held_out.error.value == 0:
        return Finding(
            "good",
            "No errors on rows it had not seen",
            f"{detail} Make sure that no input gives the answer away.",
        )
    noun = {LOG_LOSS: LOG_LOSS, COST: "cost"}.get(score.name, "error")
    return Finding("good", sentence(f"{percent(gain, digits=0)} less {noun} than {guess}"), detail)


def _for(run: Provenance, finding: Finding) -> Finding:
    return replace(finding, lead=f"For {run.scored_for}: {finding.lead[0].lower()}{finding.lead[1:]}")


def _about(contender: Contender, finding: Finding) -> Finding:
    return Finding(
        finding.tone, f"{sentence(contender.name)}: {finding.lead.lower()}", finding.detail, finding.alarming
    )


def _ranking(best: Contender, others: list[Contender]) -> Finding:
    score = best.held_out.leading
    if not others:
        return Finding("plain", f"Only the {best.name} ran", "There is no other model to compare it with.")
    # A model that ranks behind a beaten one is beaten too, however erratic its errors.
    level = list(takewhile(lambda other: not _beats(score, other.held_out.leading), others))
    names = listed([f"the {other.name} ({score_text(other.held_out.leading)})" for other in level or others])
    if level:
        detail = f"The {best.name}'s {score.name} is {score_text(score)}, but any lead over {names} could be chance."
        return Finding("plain", "No clear winner", f"{detail} Choose by size, speed or error bars.")
    detail = f"Its {score.name} is {score_text(score)}, clearly ahead of {names}."
    return Finding("good", f"The {best.name} predicts best", detail)


def _beats(best: Score, other: Score) -> bool:
    # One wild prediction inflates the t test's variance as much as its mean, and would pass for chance.
    far_behind = other.name == RMS_ERROR and other.value > 2 * best.value
    return far_behind or clearly_lower(best.losses, other.losses, best.sample)


def _missed_classes(held_out: HeldOutClasses) -> list[Finding]:
    """A low error rate can hide a rare class that is mostly missed."""
    counts = confusion_counts(
        held_out.observed, held_out.predicted, len(held_out.classes), held_out.sample.weights
    )
    rows, found = counts.sum(axis=1), counts.diagonal()
    missed = sorted(np.flatnonzero(2 * found < rows), key=lambda k: found[k] / rows[k])
    if not missed:
        return []
    parts = [
        f"{found[k]:,} of the {counted(rows[k], 'row')} of {quoted(held_out.classes[k])}" for k in missed[:3]
    ]
    lead = "One class is mostly missed" if len(missed) == 1 else f"{len(missed)} classes are mostly missed"
    detail = f"Naming the likeliest class finds {'at worst ' * (len(missed) > 3)}{listed(parts)}."
    return [
        Finding("caution", lead, f"{detail} If a miss costs more than a false alarm, say so with --loss.")
    ]


def _sparsity(content: FitContent) -> Finding:
    if (found := content.coefficients) is not None:
        kept = len({one.input for one in found.kept})
        detail = "Each category counts as an input. The others' coefficients are exactly zero."
        lead = f"Keeps {kept:,} of {counted(kept + len(found.pruned), 'input')}"
        return Finding("plain", lead, detail if found.pruned else "Every input earned its place.")
    if content.vectors is None:
        return Finding(
            "plain", "Keeps none of the rows", "The model is a formula: only its coefficients are stored."
        )
    kept, rows = len(content.vectors), content.run.n_rows
    if terms := 0 if content.terms is None else len(content.terms):
        detail = "Each is a function of one input or a few. The evidence set how large each may be."
        return Finding("plain", f"{counted(terms, 'term')}, and none of the rows", detail)
    if kept == 0:
        return Finding(
            "plain", "Keeps no vectors", "No row was worth keeping, so it predicts the same for every input."
        )
    detail = f"Its predictions rest on {kept:,} of the {counted(rows, 'row')} ({percent(kept / rows)})."
    sparse = kept <= _SPARSE_SHARE * rows
    return Finding(
        "good" if sparse else "plain",
        f"{'Sparse' if sparse else 'Not sparse'}: {counted(kept, 'vector')}",
        detail,
    )


def _check(content: FitContent) -> Finding:
    check = content.check
    if check is None and len(content.X) < content.run.n_rows:
        return Finding("plain", "Not checked", "A table that is fitted in parts is too large for --check.")
    if check is None:
        return Finding(
            "plain",
            "Not checked",
            "Add --check to hold the fit against an independent statement of the model.",
        )
    if check.status == "passed":
        count = counted(int((check.table["verdict"] == "passed").sum()), "test")
        detail = f"The fit agrees with an independent statement of the same model, in {count}."
        return Finding(
            "good",
            "The check passed",
            f"{detail} That vouches for the arithmetic, not for the choice of model.",
        )
    quantities = check.table.loc[check.table["verdict"] == check.status, "quantity"].tolist()
    named = "; ".join(quantities[:3]) + (f"; and {len(quantities) - 3} more" if len(quantities) > 3 else "")
    if check.status == "failed":
        detail = (
            f"Do not rely on this fit. It disagrees with an independent statement of the model on: {named}."
        )
        return Finding("bad", "The check failed", detail)
    return Finding(
        "caution",
        "The check was inconclusive",
        f"It neither confirms nor refutes the fit. Unsettled: {named or 'everything'}.",
    )
