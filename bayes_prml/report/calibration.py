"""The part of the verdict that says whether the intervals and the probabilities can be taken at their word."""

from collections.abc import Sequence
from dataclasses import replace

from bayes_prml.evaluation.coverage import Covered, allowance, coverage_table
from bayes_prml.evaluation.held_out import HeldOut, HeldOutClasses, HeldOutValues
from bayes_prml.evaluation.measures import share_interval
from bayes_prml.report.findings import Finding
from bayes_prml.report.text import level_text, listed, percent

# A gap of this size between the mean stated probability and the share of right answers does no harm.
_SOUND_CONFIDENCE_GAP = 0.03
# If chance leaves room for a coverage this many allowances short, the rows vouch for nothing. At 95% that is 85%.
_UNVOUCHED = 10 / 3
_MOST_NEGATIVE_BOUNDS = 0.05


def judge_calibration(held_out: HeldOut, untried: Sequence[str] = ()) -> Finding:
    """`untried` are the flags to suggest if the intervals do not hold."""
    if isinstance(held_out, HeldOutClasses):
        return _probabilities(held_out)
    if held_out.coverage is None:
        return Finding("plain", "No error bars", "This kind of model gives a prediction and no interval.")
    table = coverage_table(held_out)
    whole = next(one for one in table if one.level == held_out.level and one.third is None)
    detail = (
        f"The {level_text(whole.level)} intervals hold {percent(held_out.coverage)} of the held-out rows."
    )
    if held_out.coverage - whole.share > 0.001:
        detail += f" Allowing for the rows that lie exactly on an end, that is {percent(whole.share)}."
    if found := _on_average(whole, detail) or _in_parts(whole, table, detail):
        return (
            replace(found, detail=f"{found.detail} Try {listed(list(untried), 'or')}.") if untried else found
        )
    (low, high), least = whole.interval(), whole.level - _UNVOUCHED * allowance(whole.level)
    if whole.gap < -1 or low < least:
        doubt = f"With so few independent rows the true share could be anything from {low:.0%} to {high:.0%}."
        return Finding(
            "caution", "Too few rows to vouch for the error bars", f"{detail} {doubt}", whole.share < least
        )
    others = "Neither other levels nor any third of the predictions show a fault."
    return Finding("good", "Error bars hold up", f"{detail} {others}")


def negative_bounds(held_out: HeldOut, untried: Sequence[str]) -> list[Finding]:
    """Point out intervals that reach below 0 although the target never does."""
    if not isinstance(held_out, HeldOutValues) or held_out.interval is None or held_out.observed.min() < 0:
        return []
    share = held_out.sample.mean(held_out.interval[0] < 0)
    if share <= _MOST_NEGATIVE_BOUNDS:
        return []
    detail = f"No held-out value is below zero, yet {percent(share)} of the intervals reach below it."
    if remedies := [flag for flag in untried if "--transform" in flag or "binomial" in flag]:
        detail += f" With {listed(remedies, 'or')}, none can."
    return [Finding("caution", "Some lower bounds are negative", detail)]


def _on_average(whole: Covered, detail: str) -> Finding | None:
    if not whole.is_off():
        return None
    if whole.gap < 0:
        return Finding(
            "bad", "Error bars are too narrow", f"{detail} The model is surer than it should be.", True
        )
    return Finding("caution", "Error bars are wider than they need be", detail, alarming=True)


def _in_parts(whole: Covered, table: list[Covered], detail: str) -> Finding | None:
    """Among so many shares one is often off by chance, so a fault is certain only by Bonferroni's stricter test."""
    strict = 0.05 / len(table)
    faults = [one for one in table if one.is_off(0.05 if one.level == whole.level else strict)]
    if not faults:
        return None
    worst = max(
        faults, key=lambda one: (one.level == whole.level, one.is_off(strict), one.gap < 0, abs(one.gap))
    )
    certain, narrow, chosen = worst.is_off(strict), worst.gap < 0, worst.level == whole.level
    where = f"for the {worst.third} predictions" if chosen else f"at the {level_text(worst.level)} level"
    rows = f"Among the {worst.third} third of the predictions" if worst.third else "Over all rows"
    return Finding(
        "bad" if certain and narrow and chosen else "caution",
        f"Error bars {'are' if certain else 'may be'} too {'narrow' if narrow else 'wide'} {where}",
        f"{detail} {rows}, the {level_text(worst.level)} intervals hold {percent(worst.share)}.",
        alarming=certain and chosen,
    )


def _probabilities(held_out: HeldOutClasses) -> Finding:
    if held_out.proba is None or held_out.log_loss is None:
        return Finding("plain", "No probabilities", "This kind of model names a class and gives no odds.")
    sample, hits = held_out.sample, 1.0 * (held_out.proba.argmax(axis=1) == held_out.observed)
    stated, right = sample.mean(held_out.proba.max(axis=1)), sample.mean(hits)
    low, high = share_interval(right, sample.effective_size(hits))
    detail = f"On average it is {percent(stated)} sure, and it is right {percent(right)} of the time."
    if stated > max(float(high), right + _SOUND_CONFIDENCE_GAP):
        return Finding("bad", "Probabilities are too confident", detail, alarming=True)
    if held_out.log_loss.value >= held_out.log_loss.baseline:
        return Finding("caution", "Probabilities say no more than the class rates", detail)
    if stated < min(float(low), right - _SOUND_CONFIDENCE_GAP):
        return Finding("caution", "Probabilities are too timid", detail)
    if high - low > 0.2:
        return Finding("caution", "Too few rows to vouch for the probabilities", detail)
    return Finding("good", "Probabilities hold up on average", detail)
