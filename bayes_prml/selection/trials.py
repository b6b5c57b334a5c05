"""Scores one setting of an RVM on held-out rows, for the automatic search."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy import stats

from bayes_prml.core import families
from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import concatenate
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.bases import Effects, Kernels, screened_products
from bayes_prml.core.sparse.spec import Prior, Spec
from bayes_prml.core.terms.candidates import Candidates
from bayes_prml.core.transforms import TRANSFORMS
from bayes_prml.core.workers import Workers
from bayes_prml.selection.input_scales import QUICK, Guess, first_guess, in_units_of_range
from bayes_prml.selection.samples import SearchRows, excess
from bayes_prml.selection.screening import single_input_shares
from bayes_prml.selection.splitters import Validation
from bayes_prml.selection.widths import DECISIVE_GAIN

_SEARCH_ROWS, _PROCESS_ROWS = 4000, 1000
# The mean pinball loss at these shares stands for the continuous ranked probability score. It is in the target's own
# units, so it can compare transforms and likelihoods, and one wild row sways it less than a squared error.
_SHARES = np.array([0.025, 0.1, 0.3, 0.5, 0.7, 0.9, 0.975])[:, None]
_LEVELS = np.array([0.925, 0.95, 0.975])


@dataclass(frozen=True)
class Setting:
    """What the search chooses. The kernel's γ is `multiple` times a Gaussian process's `widths`, if there is one."""

    widths: str | None = None  # "shared" or "separate"
    multiple: float = 1.0
    terms: tuple[str, ...] = ()
    sparsity: float = 0.0
    min_alpha: float = 0.0
    transform: str | None = None
    likelihood: str = "gaussian"
    noise: str = "constant"


@dataclass(frozen=True)
class Trial:
    """A setting's losses at the distinct held-out rows of the folds that it was fitted on."""

    setting: Setting
    losses: Floats
    weights: Floats
    functions: float
    complete: bool
    error: float  # the RMS error, or the share of wrong classes
    error_scale: float = 1.0
    scores: Floats | None = None  # each held-out error over its deviation, on the scale of the transform
    below_zero: float = 0.0  # the share of 95% intervals that would reach below 0

    @property
    def loss(self) -> float:
        return float(np.average(self.losses, weights=self.weights))

    def excess(self, other: "Trial") -> float:
        """Return by how many standard errors this loss exceeds the other's, on the rows that this one has."""
        return excess(self.losses, other.losses[: len(self.losses)], self.weights / self.weights.sum())


@dataclass(frozen=True)
class _CachedEffects:
    """`Effects` for the many fits to one fold. The products that matter on one scale serve for the others too."""

    kinds: tuple[str, ...]
    cache: dict[Any, Any]

    def candidates(self, spec: Spec, observed: Observations, workers: Workers) -> Candidates:
        if "products" in self.kinds and "products" not in self.cache:
            self.cache["products"] = screened_products(spec, observed, workers)
        if self.cache.get("key") != (key := (self.kinds, spec.response.magnified)):
            effects = Effects(self.kinds, self.cache.get("products"))
            # The values are large, so only one set is kept.
            self.cache.update(key=key, candidates=effects.candidates(spec, observed, workers))
        return cast(Candidates, self.cache["candidates"])


class Trials:
    """Fits settings to the folds of `rows`, and remembers the results."""

    def __init__(
        self, rows: SearchRows, validation: Validation, dates: Mapping[int, float], workers: Workers
    ) -> None:
        self.rows, self._dates, self._workers = rows, dates, workers
        count = 10 if len(rows.X) <= 50 else 5 if len(rows.X) <= 120 else 4 if len(rows.X) <= 500 else 3
        folds = (
            rows.folds(validation, most_rows=_SEARCH_ROWS, count=count, budget=4500)
            if len(rows.X) > 3
            else []
        )
        self.folds = [fold for fold in folds if len(fold[0].X) > 1]
        self.done: dict[Setting, Trial] = {}
        self.guess_on: Setting = Setting()  # The widths are guessed on the scale of this setting's transform.
        self._fits: dict[Setting, list[tuple[Any, SearchRows]]] = {}
        self._guesses: dict[int | None, Guess] = {}
        self._effects: list[dict[Any, Any]] = [{} for _ in self.folds]

    def score(self, setting: Setting, rival: Trial | None = None, hopeless: float = np.inf) -> Trial:
        """Return the setting's trial. It is cut short once it is `hopeless` standard errors behind the `rival`."""
        trial, fits = self.done.get(setting), self._fits.setdefault(setting, [])
        announce(f"Trying model {len(self._fits)}")
        while trial is None or not (trial.complete or (rival is not None and trial.excess(rival) > hopeless)):
            wanted = (
                len(self.folds)
                if rival is None
                else min(len(self.folds), max(2 * len(fits), len(self.folds) // 4, 1))
            )
            fits += [(self._fit(setting, fold), self.folds[fold][1]) for fold in range(len(fits), wanted)]
            trial = self.done[setting] = self._score(setting, fits)
        return trial

    def shows_uneven_noise(self, setting: Setting) -> bool:
        """Say whether the size of a complete trial's held-out errors goes with any input, or with the prediction."""
        trial = self.done[setting]
        if trial.scores is None:
            return False
        X = np.vstack(
            [np.column_stack([test.X[test.observed.row], fit[1].loc]) for fit, test in self._fits[setting]]
        )
        return bool(single_input_shares(X, np.sqrt(np.abs(trial.scores))[:, None]).any())

    @property
    def has_kernel_inputs(self) -> bool:
        return bool(np.delete(np.ptp(self.rows.X, axis=0), [*self._dates]).any())

    def gamma(self, setting: Setting, fold: int | None = None) -> Floats | str:
        """Return a setting's widths, for one fold or for all rows."""
        if setting.widths is None:
            return "scale"
        return setting.multiple * (
            self._guess(None).shared if setting.widths == "shared" else self._guess(fold).separate
        )

    def _guess(self, fold: int | None) -> Guess:
        """Widths that were found from all rows would flatter the kernels, unless the rows leave no doubt of them."""
        if fold is not None and self._guess(None).gain > DECISIVE_GAIN:
            fold = None
        if fold not in self._guesses:
            rows, on = self.rows if fold is None else self.folds[fold][0], self.guess_on
            if not rows.n_classes:
                observed = replace(rows.observed, y=TRANSFORMS[on.transform].forward(rows.observed.y))
                rows = replace(rows, observed=observed, likelihood=on.likelihood)
            X, some = rows.X.copy(), rows.some_rows(_PROCESS_ROWS)
            X[:, [*self._dates]] = 0.0  # A kernel in a date would fade away in any forecast.
            like = self._guesses.get(None)
            guess = first_guess(X, some, rows.means()[some], per_input=True, effort=QUICK, like=like)
            self._guesses[fold] = replace(guess, shared=in_units_of_range(guess.shared, X))
        return self._guesses[fold]

    def _fit(self, setting: Setting, fold: int) -> tuple[int, Any]:
        """Return the functions that a rough fit keeps, and what it predicts for the fold's held-out rows."""
        train, test = self.folds[fold]
        kernels = Kernels(None if setting.widths is None else "rbf", self.gamma(setting, fold))
        terms = (kernels, _CachedEffects(setting.terms, self._effects[fold])) if setting.terms else (kernels,)
        likelihood = train.likelihood if train.n_classes else setting.likelihood
        response = Response(likelihood, setting.transform, setting.noise)
        prior = Prior(sparsity=setting.sparsity, min_alpha=setting.min_alpha)
        model = train.fitted(Spec(terms, response, prior, dates=self._dates), self._workers)
        stated = test.predicted(model, self._workers)
        return model.weights.shape[1], stated.probabilities() if train.n_classes else stated

    def _score(self, setting: Setting, fits: list[tuple[Any, SearchRows]]) -> Trial:
        tests, predicted = [test.observed for _, test in fits], [fit[1] for fit, _ in fits]
        y, weights = (np.concatenate([getattr(test, name) for test in tests]) for name in ("y", "weights"))
        found = (
            _of_classes(np.vstack(predicted), y, weights)
            if self.rows.n_classes
            else _of_amounts(setting, predicted, y, weights)
        )
        pieces = np.split(found.pop("losses"), np.cumsum([len(test.y) for test in tests])[:-1])
        return Trial(
            setting,
            np.concatenate([test.means(own) for test, own in zip(tests, pieces, strict=True)]),
            np.concatenate([test.totals for test in tests]),
            float(np.mean([fit[0] for fit, _ in fits])),
            len(fits) == len(self.folds),
            **found,
        )


def _of_classes(chances: Floats, y: Any, weights: Floats) -> dict[str, Any]:
    losses = -np.log(np.maximum(chances[np.arange(len(y)), y], 1e-15))
    return {"losses": losses, "error": float(np.average(chances.argmax(axis=1) != y, weights=weights))}


def _of_amounts(setting: Setting, predicted: list[Any], y: Floats, weights: Floats) -> dict[str, Any]:
    """Score the predictions with their deviations scaled so that they cover. Counts have no noise level to scale."""
    stated, found = concatenate(predicted), dict[str, Any]()
    if families.named(setting.likelihood).link == "identity":
        scores = (TRANSFORMS[setting.transform].forward(y) - stated.loc) / np.maximum(stated.scale, 1e-300)
        if hasattr(stated, "least"):  # Where 0 was both predicted and seen, there is no error.
            scores[(y == 0) & (stated.loc < 0)] = 0.0
        scale = _error_scale(np.abs(scores), weights, getattr(stated, "df", None))
        stated = replace(stated, scale=scale * stated.scale)
        if setting.transform == "log":  # as the fitted model bounds it
            stated = replace(stated, scale=np.minimum(stated.scale, 5.0))
        found = {"error_scale": scale, "scores": scores}
        if setting.transform is None:
            found["below_zero"] = float(np.average(stated.loc < 1.96 * stated.scale, weights=weights))
    misses = y - stated.ppf(_SHARES)
    return found | {
        "losses": 2 * np.maximum(_SHARES * misses, (_SHARES - 1) * misses).mean(axis=0),
        "error": float(np.sqrt(np.average((y - stated.mean()) ** 2, weights=weights))),
    }


def _error_scale(sizes: Floats, weights: Floats, freedom: Floats | None) -> float:
    """Return the factor under which 95% intervals would have held 95% of errors of these standardised sizes.

    Many rows show that by their own quantiles. Few do not, so their mean square stands in, widened as by Student's
    t for being so uncertain.
    """
    count = min(len(sizes), weights.sum())
    ends = (1 + _LEVELS) / 2
    expected = stats.norm.ppf(ends) if freedom is None else stats.t.ppf(ends, np.median(freedom))
    scale = float(np.mean(np.quantile(sizes, _LEVELS, weights=weights, method="inverted_cdf") / expected))
    if freedom is None:
        pooled = np.sqrt(
            np.average(np.minimum(sizes, 3 * sizes.max() if count < 40 else 4 * scale) ** 2, weights=weights)
        )
        share = count / (count + 40)
        scale = share * scale + (1 - share) * float(pooled)
    return float(np.clip(scale * stats.t.ppf(0.975, max(count - 1, 2)) / stats.norm.ppf(0.975), 0.5, 1e6))
