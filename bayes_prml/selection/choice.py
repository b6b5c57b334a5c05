"""Chooses an RVM's widths, terms, sparsity, transform and likelihood on held-out rows, one thing at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.families.response import Response, look_like_counts
from bayes_prml.selection.trials import Setting, Trials

_LINES, _ADDITIVE, _ALL = ("linear",), ("linear", "additive"), ("linear", "additive", "products")
_PENALTIES = (0.15, 1.0, 3.0, 8.0)
# A prior deviation of 1.6 in the log odds. Without a floor, a few rows that one term parts from the rest would be
# predicted with near certainty.
_MIN_ALPHA = 0.4
# Kernels alone need larger weights, which partly cancel.
_KERNEL_MIN_ALPHA = 0.05
_WIDTH_STEP, _MOST_STEPS = 2.5, 6
# Among so many settings some do better by chance. So one takes the lead only if it wins by this many standard errors,
_MARGINS = {"amounts": 0.3, "classes": 1.0, "noise": 0.5}
# unless it is the leader with something left out. Then it need only come within this share of the leader's loss.
_TIED = 0.002
# A setting is given up once it is this many standard errors behind on the folds so far; a simpler one at twice that.
_HOPELESS = 1.0
_MEMORISING = 0.25  # functions for each row
# Gaussian errors have a fourth moment of 3. Past this, Student's t is worth the time that it takes.
_HEAVY_TAILS = 8.0


def choose(trials: Trials, fixed: Mapping[str, Any], *, seasons: bool) -> Setting:
    """Return the chosen setting. `fixed` holds the fields that the caller has settled."""
    search = _Search(trials, fixed, ("seasons",) * seasons)
    if not trials.folds:
        return search.with_terms(search.starts[0], _LINES, sparsity=1.0)
    return search.run()


def _is_simpler(new: Setting, old: Setting) -> bool:
    """Say whether `new` is `old` less its kernel, some terms or its transform, or under a higher penalty.

    Straight lines are simpler than kernels, so they may take the kernels' place.
    """
    terms = {*old.terms}
    if new.widths is None and old.widths is not None:
        new, terms = replace(new, widths=old.widths, multiple=old.multiple), {*terms, *_LINES}
    same = replace(new, terms=old.terms, sparsity=old.sparsity, transform=new.transform or old.transform)
    no_freer = {*new.terms} <= terms and new.sparsity >= old.sparsity and new.min_alpha >= old.min_alpha
    return no_freer and replace(same, min_alpha=old.min_alpha) == old


class _Search:
    def __init__(self, trials: Trials, fixed: Mapping[str, Any], seasons: tuple[str, ...]) -> None:
        self.trials, self.fixed, self.seasons, self.classes = (
            trials,
            fixed,
            seasons,
            trials.rows.n_classes > 0,
        )
        start = Setting(
            terms=_ALL + seasons, sparsity=_PENALTIES[0], min_alpha=_MIN_ALPHA * self.classes, **fixed
        )
        self.starts = [start] if self.classes else self._scales(start)
        self.leader, self.margin = self.starts[0], _MARGINS["classes" if self.classes else "amounts"]

    def with_terms(self, setting: Setting, terms: tuple[str, ...], **changes: Any) -> Setting:
        """A series keeps its trend and its seasons, whatever else is left out."""
        return replace(setting, terms=(terms or _LINES) + self.seasons if self.seasons else terms, **changes)

    def run(self) -> Setting:
        """Terms alone are quick to fit, so they settle the scale. The search then starts from the fullest model.

        The square root leads at first, since it lies between the other scales and is seldom far wrong.
        """
        n_rows, n_inputs = self.trials.rows.X.shape
        self.leader = next((one for one in self.starts if one.transform == "sqrt"), self.leader)
        for start in self.starts:
            self._challenge(start)
        if n_rows < 10 * n_inputs:
            self._raise_the_penalty()
        base = self.trials.guess_on = self.leader
        if self.trials.has_kernel_inputs:
            self._try_kernels(base)
        self._leave_out_parts()
        self._raise_the_penalty()
        if self.classes:
            self._challenge(replace(self.leader, min_alpha=0.0))
        else:
            self._refine_the_noise()
        return self.leader

    def _try_kernels(self, base: Setting) -> None:
        """Kernels alone are quickest to fit, so they find their own width first."""
        full = replace(base, widths="separate")
        self.leader = self._winner(full, base, self.margin)
        alone = self.with_terms(full, (), min_alpha=_KERNEL_MIN_ALPHA * self.classes, sparsity=0.0)
        alone = self._walk_the_widths(self._winner(alone, replace(alone, widths="shared"), 0.0), 0.0)
        self._challenge(replace(full, widths=alone.widths, multiple=alone.multiple))
        self._challenge(alone)
        if self.leader.widths is not None and self.leader != alone:
            self.leader = self._walk_the_widths(self.leader, self.margin, steps=(_WIDTH_STEP,))

    def _leave_out_parts(self) -> None:
        leader = self.leader
        plain = replace(leader, widths=None, multiple=1.0, min_alpha=self.starts[0].min_alpha)
        if "products" in leader.terms:
            self._challenge(self.with_terms(leader, _ADDITIVE))
        if leader.widths is not None:
            self._challenge(self.with_terms(leader, _LINES))
        for terms in (_ADDITIVE, _LINES):
            self._challenge(self.with_terms(plain, terms))

    def _refine_the_noise(self) -> None:
        for start in self.starts:
            if self.trials.done[start].complete and self.leader.widths is not None:
                self._challenge(replace(self.leader, transform=start.transform, likelihood=start.likelihood))
        scores = self.trials.done[self.leader].scores
        heavy = scores is not None and np.mean(scores**4) > _HEAVY_TAILS * np.mean(scores**2) ** 2
        offers: list[dict[str, Any]] = [{"likelihood": "student", "transform": None}] * bool(heavy)
        offers += [{"noise": "varying"}] * self.trials.shows_uneven_noise(self.leader)
        for changes in offers:
            if self._is_sound(setting := replace(self.leader, **changes | dict(self.fixed))):
                self.leader = self._winner(self.leader, setting, _MARGINS["noise"], least_gain=_TIED)

    def _scales(self, start: Setting) -> list[Setting]:
        """Return the scales on which these targets could be modelled."""
        y = self.trials.rows.observed.y
        changes: list[dict[str, Any]] = [{}]
        if y.min() >= 0 and y.max() > 2 * y.min():  # Over a narrower range, every scale is all but straight.
            changes += [{"transform": "sqrt"}, *[{"transform": "log"}] * bool(y.min() > 0)]
        if look_like_counts(y):
            changes += [{"likelihood": "negative_binomial"}]
        settings = dict.fromkeys(replace(start, **change | dict(self.fixed)) for change in changes)
        return [setting for setting in settings if self._is_sound(setting)]

    def _is_sound(self, one: Setting) -> bool:
        known = self.trials.rows.observed.known is not None
        return Response(one.likelihood, one.transform, one.noise).conflict(y_std=known) is None

    def _challenge(self, setting: Setting) -> None:
        self.leader = self._winner(self.leader, setting, self.margin)

    def _winner(self, old: Setting, new: Setting, margin: float, least_gain: float = 0.0) -> Setting:
        held, simpler = self.trials.score(old), _is_simpler(new, old)
        trial = self.trials.score(new, held, _HOPELESS * (1 + simpler))
        if not trial.complete:
            return old
        # A handful of rows cannot tell models apart, and then the simpler is the safer.
        tied = trial.loss <= held.loss * (1 + _TIED + 2 / len(held.losses) ** 1.2) and trial.excess(held) < 1
        wins = trial.excess(held) < -margin and trial.loss <= held.loss * (1 - least_gain)
        return new if wins or (tied and simpler) else old

    def _walk_the_widths(
        self, start: Setting, margin: float, steps: Sequence[float] = (_WIDTH_STEP, 1 / _WIDTH_STEP)
    ) -> Setting:
        """Step one way for as long as each step wins, or failing that the other way."""
        best = start
        for step in steps:
            for count in range(1, _MOST_STEPS):
                new = replace(start, multiple=_rounded(start.multiple * step**count))
                if (best := self._winner(best, new, margin)) != new:
                    break
            if best != start:
                break
        return best

    def _raise_the_penalty(self) -> None:
        for penalty in [penalty for penalty in _PENALTIES[1:] if penalty > self.leader.sparsity]:
            self._challenge(new := replace(self.leader, sparsity=penalty))
            # While a model memorises, one penalty is as bad as the next, and only a much higher one may help.
            if self.leader != new and self.trials.done[new].functions < _MEMORISING * len(self.trials.rows.X):
                break


def _rounded(multiple: float) -> float:
    return float(_WIDTH_STEP ** round(np.log(multiple) / np.log(_WIDTH_STEP)))


def choices_table(trials: Trials, chosen: Setting) -> pd.DataFrame:
    """Return what was tried, in order, with the held-out scores."""
    classes, rows = trials.rows.n_classes > 0, []
    for trial in trials.done.values():
        one = asdict(trial.setting) | {"terms": ", ".join(trial.setting.terms) or "none"}
        one |= {"widths": one["widths"] or "no kernel", "transform": one["transform"] or "none"}
        scores = (
            {"log_loss": trial.loss, "error_rate": trial.error}
            if classes
            else {"crps": trial.loss, "rms_error": trial.error, "error_scale": trial.error_scale}
        )
        rows.append(
            one
            | {"functions": trial.functions, "held_out_rows": len(trial.losses)}
            | scores
            | {"chosen": trial.setting == chosen}
        )
    unused = ["transform", "likelihood", "noise"] if classes else ["min_alpha"]
    return pd.DataFrame(rows).drop(columns=unused, errors="ignore")
