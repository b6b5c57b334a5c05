"""The verdict in plain words. A claim that the held-out rows cannot support is not made."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

import numpy as np
from scipy.stats import entropy

from bayes_prml.evaluation.held_out import HeldOut, HeldOutClasses, HeldOutValues
from bayes_prml.evaluation.measures import clearly_lower, confusion_counts, share_interval
from bayes_prml.report.content import ComparisonContent, Contender, FitContent
from bayes_prml.report.text import counted, listed, number, percent, quoted, sentence

Tone = Literal["good", "caution", "bad", "plain"]

# A smaller cut in the baseline's error may be real, but is of little use.
_USEFUL_GAIN = 0.1
# 95% intervals that cover a share in this range are as good as their word, however many rows there are.
_SOUND_COVERAGE = (0.92, 0.98)
# Likewise a gap of this size between the mean stated probability and the share of right answers.
_SOUND_CONFIDENCE_GAP = 0.03
# A model that keeps more of its rows than this is not sparse.
_SPARSE_SHARE = 0.25


@dataclass(frozen=True)
class Finding:
    """One line of the verdict: a few words, and the figures behind them. The terminal repeats an `alarming` one."""

    tone: Tone
    lead: str
    detail: str
    alarming: bool = False


def judge_fit(content: FitContent) -> list[Finding]:
    """Accuracy first, then whatever else can be said of this kind of model."""
    held_out = content.held_out
    missed = _missed_classes(held_out) if isinstance(held_out, HeldOutClasses) else []
    return [_accuracy(held_out), *missed, _honesty(held_out), _sparsity(content), _check(content)]


def judge_comparison(content: ComparisonContent) -> list[Finding]:
    """Which model did best, whether it beats the baseline, and whose error bars mislead."""
    ranked = content.ranked
    best = ranked[0]
    accuracy = _accuracy(best.held_out)
    if clearly_lower(best.held_out.losses, best.held_out.baseline_losses):
        findings = [_ranking(best, ranked[1:]), _about(best, accuracy)]
    else:
        lead = f"No model {'beats' if accuracy.tone == 'bad' else 'clearly beats'} the baseline"
        findings = [
            Finding(accuracy.tone, lead, f"The {best.name} does best. {accuracy.detail}", accuracy.alarming)
        ]
    honesty = [_about(contender, _honesty(contender.held_out)) for contender in ranked]
    return findings + [finding for finding in honesty if finding.tone != "plain"]


def error_text(held_out: HeldOut, *, baseline: bool = False) -> str:
    """The RMS error, or the error rate."""
    error = held_out.baseline_error if baseline else held_out.error
    return number(error) if isinstance(held_out, HeldOutValues) else percent(error)


def _accuracy(held_out: HeldOut) -> Finding:
    """How the model's error stands against the baseline's."""
    ours, theirs = error_text(held_out), error_text(held_out, baseline=True)
    if isinstance(held_out, HeldOutValues):
        guess = "always guessing the mean"
        detail = f"On rows it had not seen, its RMS error is {ours}, against {theirs} for {guess}."
    else:
        guess = "always guessing the commonest class"
        detail = f"Of rows it had not seen, it gets {ours} wrong, against {theirs} for {guess}."
    if not held_out.error < held_out.baseline_error:
        return Finding("bad", f"No better than {guess}", detail, alarming=True)
    gain = 1 - held_out.error / held_out.baseline_error
    if not clearly_lower(held_out.losses, held_out.baseline_losses):
        doubt = f"On {counted(len(held_out.observed), 'row')}, that difference could be chance."
        return Finding("caution", f"Not clearly better than {guess}", f"{detail} {doubt}")
    if gain < _USEFUL_GAIN:
        return Finding("caution", f"Only slightly better than {guess}", detail)
    if held_out.error == 0:
        return Finding(
            "good",
            "No errors on rows it had not seen",
            f"{detail} Make sure that no input gives the answer away.",
        )
    return Finding("good", sentence(f"{percent(gain, digits=0)} less error than {guess}"), detail)


def _about(contender: Contender, finding: Finding) -> Finding:
    return Finding(
        finding.tone, f"{sentence(contender.name)}: {finding.lead.lower()}", finding.detail, finding.alarming
    )


def _ranking(best: Contender, others: list[Contender]) -> Finding:
    error = error_text(best.held_out)
    if not others:
        return Finding("plain", f"Only the {best.name} ran", "There is no other model to compare it with.")
    # A model that ranks behind a beaten one is beaten too, however erratic its errors.
    level = list(takewhile(lambda other: not _beats(best.held_out, other.held_out), others))
    names = listed([f"the {other.name} ({error_text(other.held_out)})" for other in level or others])
    if level:
        detail = f"The {best.name} has an error of {error}, but any lead over {names} could be chance."
        return Finding("plain", "No clear winner", f"{detail} Choose by size, speed or error bars.")
    return Finding(
        "good", f"The {best.name} predicts best", f"Its error is {error}, clearly ahead of {names}."
    )


def _beats(best: HeldOut, other: HeldOut) -> bool:
    # One wild prediction inflates the t test's variance as much as its mean, and would pass for chance.
    far_behind = isinstance(other, HeldOutValues) and other.error > 2 * best.error
    return far_behind or clearly_lower(best.losses, other.losses)


def _honesty(held_out: HeldOut) -> Finding:
    return _intervals(held_out) if isinstance(held_out, HeldOutValues) else _probabilities(held_out)


def _intervals(held_out: HeldOutValues) -> Finding:
    coverage = held_out.coverage
    if coverage is None:
        return Finding("plain", "No error bars", "This kind of model gives a prediction and no interval.")
    low, high = share_interval(coverage, len(held_out.observed))
    detail = f"The 95% intervals hold {percent(coverage)} of the held-out rows."
    if coverage < _SOUND_COVERAGE[0] and high < 0.95:
        return Finding(
            "bad",
            "Error bars are too narrow",
            f"{detail} The model is surer than it should be.",
            alarming=True,
        )
    if coverage > _SOUND_COVERAGE[1] and low > 0.95:
        return Finding("caution", "Error bars are wider than they need be", detail, alarming=True)
    if coverage < _SOUND_COVERAGE[0] or low < 0.85:
        doubt = f"With so few rows the true share could be anything from {low:.0%} to {high:.0%}."
        return Finding(
            "caution", "Too few rows to vouch for the error bars", f"{detail} {doubt}", coverage < 0.85
        )
    return Finding("good", "Error bars hold up", detail)


def _probabilities(held_out: HeldOutClasses) -> Finding:
    if held_out.proba is None or held_out.log_loss is None:
        return Finding("plain", "No probabilities", "This kind of model names a class and gives no odds.")
    stated = float(held_out.proba.max(axis=1).mean())
    right = float(np.mean(held_out.proba.argmax(axis=1) == held_out.observed))
    low, high = share_interval(right, len(held_out.observed))
    rates_alone = float(entropy(np.bincount(held_out.observed)))
    detail = (
        f"On average it is {percent(stated)} sure, and it is right {percent(right)} of the time. "
        f"Its log loss is {number(held_out.log_loss)}, against {number(rates_alone)} for the class rates."
    )
    if stated > max(float(high), right + _SOUND_CONFIDENCE_GAP):
        return Finding("bad", "Probabilities are too confident", detail, alarming=True)
    if held_out.log_loss >= rates_alone:
        return Finding("caution", "Probabilities say no more than the class rates", detail)
    if stated < min(float(low), right - _SOUND_CONFIDENCE_GAP):
        return Finding("caution", "Probabilities are too timid", detail)
    if high - low > 0.2:
        return Finding("caution", "Too few rows to vouch for the probabilities", detail)
    return Finding("good", "Probabilities hold up on average", detail)


def _missed_classes(held_out: HeldOutClasses) -> list[Finding]:
    """A low error rate can hide a rare class that is mostly missed."""
    counts = confusion_counts(held_out.observed, held_out.predicted, len(held_out.classes))
    rows, found = counts.sum(axis=1), counts.diagonal()
    missed = sorted(np.flatnonzero(2 * found < rows), key=lambda k: found[k] / rows[k])
    if not missed:
        return []
    parts = [
        f"{found[k]:,} of the {counted(rows[k], 'row')} of {quoted(held_out.classes[k])}" for k in missed[:3]
    ]
    lead = "One class is mostly missed" if len(missed) == 1 else f"{len(missed)} classes are mostly missed"
    return [Finding("caution", lead, f"{'At worst, it' if len(missed) > 3 else 'It'} finds {listed(parts)}.")]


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
    kept, rows = len(content.vectors), len(content.X)
    if kept == 0:
        return Finding(
            "plain", "Keeps no vectors", "No row was worth keeping, so it predicts the same for every input."
        )
    detail = f"Its predictions rest on {kept:,} of the {counted(rows, 'row')} ({percent(kept / rows)})."
    if kept <= _SPARSE_SHARE * rows:
        return Finding("good", f"Sparse: {counted(kept, 'vector')}", detail)
    return Finding("plain", f"Not sparse: {counted(kept, 'vector')}", detail)


def _check(content: FitContent) -> Finding:
    check = content.check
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
