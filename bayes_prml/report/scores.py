"""The held-out scores in words, as the terminal and the page both give them."""

from typing import NamedTuple

from bayes_prml.evaluation.held_out import (
    COST,
    ERROR_RATE,
    LOG_LOSS,
    RMS_ERROR,
    HeldOut,
    HeldOutValues,
    Score,
)
from bayes_prml.report.text import level_text, number, percent, sentence

REPEATING = "repeating the last season or value"
#: What the baseline does, under each score.
_GUESSES = {
    RMS_ERROR: "always guessing the mean",
    ERROR_RATE: "always guessing the commonest class",
    LOG_LOSS: "always stating the class rates",
    COST: "always making the same decision",
}


class Figure(NamedTuple):
    """A score's name and value, and the baseline's value where that says something."""

    name: str
    value: str
    baseline: str | None = None
    guess: str | None = None


def score_text(score: Score, *, baseline: bool = False) -> str:
    value = score.baseline if baseline else score.value
    return percent(value) if score.name == ERROR_RATE else number(value)


def guess_of(score: Score) -> str:
    return REPEATING if score.repeats else _GUESSES[score.name]


def baseline_name(held_out: HeldOut) -> str:
    if held_out.error.repeats:
        return "the last season or value"
    return "the mean" if isinstance(held_out, HeldOutValues) else "the class rates"


def figures(held_out: HeldOut) -> list[Figure]:
    """Return the scores, the leading one first. Every model of one table has the same ones."""
    if isinstance(held_out, HeldOutValues):
        coverage = "–" if held_out.coverage is None else percent(held_out.coverage)
        return [_figure(held_out.error), Figure(f"In {level_text(held_out.level)} interval", coverage)]
    return [
        *([] if held_out.cost is None else [_figure(held_out.cost)]),
        Figure(sentence(LOG_LOSS), "–") if held_out.log_loss is None else _figure(held_out.log_loss),
        Figure("AUC", "–" if held_out.auc is None else f"{held_out.auc:.3f}"),
        _figure(held_out.error),
    ]


def _figure(score: Score) -> Figure:
    return Figure(sentence(score.name), score_text(score), score_text(score, baseline=True), guess_of(score))
