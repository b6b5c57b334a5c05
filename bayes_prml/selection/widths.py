"""Learns the width of an RVM's kernel: a first guess from a Gaussian process, the rest from held-out rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from joblib import Parallel, delayed

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.bases import Kernels, WidthRule
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.resources import working
from bayes_prml.selection.input_scales import Guess, first_guess
from bayes_prml.selection.samples import SearchRows, excess
from bayes_prml.selection.screening import single_input_shares
from bayes_prml.selection.splitters import Validation

_PROCESS_ROWS = 800
_SEARCH_ROWS = 5000
_FARTHEST_STEP = 8
# Separate widths must gain the nat apiece that AIC (1.73) asks. Targets that are far from Gaussian, such as class
# labels, inflate that gain several times, so short of this many nats apiece they must also win on held-out rows.
_DECISIVE_GAIN = 10.0
# An input that explains this share of the variance by itself should not escape any model.
_PLAIN_SHARE = 0.2


@dataclass(frozen=True)
class _Trial:
    multiple: float
    vectors: float
    losses: Floats  # of each distinct held-out row
    shares: Floats  # their weights, which sum to 1
    squared_error: float | None  # its mean over those rows, if the sample is `plain`

    @property
    def loss(self) -> float:
        return float(self.shares @ self.losses)

    def excess(self, other: "_Trial") -> float:
        return excess(self.losses, other.losses, self.shares)


@dataclass(frozen=True)
class LearnedWidth:
    """The rule for γ that a `Spec`'s kernels take. They must be the first of its terms."""

    kernel: str  # "rbf" or "laplacian"
    per_input: bool
    validation: Validation
    n_jobs: int | None
    memory_mb: float

    def __call__(self, spec: Spec, observed: Observations) -> tuple[float | Floats, WidthRule | None]:
        table = SearchRows(observed, spec.response.likelihood)
        guess, X = _guess(self, table), table.X
        folds = (
            table.folds(self.validation, most_rows=_SEARCH_ROWS, count=5, budget=4000) if len(X) >= 5 else []
        )
        separate, multiple = guess.gain > _DECISIVE_GAIN, 1.0
        gamma = guess.separate if separate else guess.shared
        if folds:
            held_out = partial(_held_out, _for_comparing(spec), self.memory_mb)
            with Parallel(n_jobs=self.n_jobs) as parallel:
                best = _best_multiple(held_out, [gamma] * len(folds), folds, parallel)
                if 1 < guess.gain <= _DECISIVE_GAIN:
                    # Each fold finds its own widths, so that the contest is fair.
                    own = parallel(delayed(_guess)(self, train) for train, _ in folds)
                    rival = _best_multiple(held_out, [each.separate for each in own], folds, parallel)
                    if rival.excess(best) < -1:
                        gamma, best, separate = guess.separate, rival, True
            gamma, multiple = gamma * best.multiple, best.multiple
            if best.squared_error is not None and not isinstance(X, SparseRows):
                _warn_if_outdone(self, table, best.squared_error)
        return (
            (gamma, _GuessAgain(self, separate, multiple)) if self.per_input else (float(gamma.max()), None)
        )


@dataclass(frozen=True)
class _GuessAgain:
    """A fold weighs the inputs by its own rows, and keeps what the search has chosen."""

    rule: LearnedWidth
    separate: bool
    multiple: float
    per_input = True

    def __call__(self, spec: Spec, observed: Observations) -> tuple[Floats, None]:
        guess = _guess(self.rule, SearchRows(observed, spec.response.likelihood))
        return self.multiple * (guess.separate if self.separate else guess.shared), None


def _for_comparing(spec: Spec) -> Spec:
    """The targets are transformed already. Noise that varies would cost several fits for each one here."""
    response = replace(spec.response, transform=None, noise="constant")
    kernels = replace(cast(Kernels, spec.terms[0]), gamma=0.0)
    bands = replace(spec.bands, augmented=False, calibrated=False)
    return replace(spec, terms=(kernels, *spec.terms[1:]), response=response, bands=bands)


def _warn_if_outdone(rule: LearnedWidth, table: SearchRows, squared_error: float) -> None:
    """Warn if, on held-out rows, the best width explains far less than one input does by itself."""
    rows = table.some_rows(_SEARCH_ROWS)
    alone = float(single_input_shares(table.X[rows], table.means()[rows]).max())
    y, weights = table.observed.y, table.observed.weights
    explained = 1 - squared_error / (
        np.average((y - np.average(y, weights=weights)) ** 2, weights=weights) or 1.0
    )
    if explained < alone / 2 and alone > _PLAIN_SHARE:
        per_input = "" if rule.per_input else "gamma='learn_per_input' or "
        warn(
            f"With the best width the model explains {max(explained, 0):.0%} of the variance of held-out rows, "
            f"although one input explains about {alone:.0%} by itself. The kernel is lost among the idle inputs.",
            python=f"Try {per_input}SparseBayesRegressor, which finds the columns that matter.",
            shell="Try --model linear, which finds the columns that matter, or choose some with --columns.",
        )


def _guess(rule: LearnedWidth, table: SearchRows) -> Guess:
    per_input = rule.per_input
    if isinstance(table.X, SparseRows):  # The walk starts where the kernel of a typical pair is about 1/e.
        size = np.abs(table.X.data).sum() if rule.kernel == "laplacian" else table.X.data @ table.X.data
        gamma = np.array(len(table.X) / (2 * size) if size else 1.0)
        return Guess(gamma, gamma, 0.0)
    rows = table.some_rows(_PROCESS_ROWS if per_input else _PROCESS_ROWS // 2)
    with working(rule.memory_mb):
        guess = first_guess(table.X, rows, table.means()[rows], per_input=per_input)
    if rule.kernel == "rbf":
        return guess
    count = max(1, int(np.count_nonzero(guess.shared)))  # The Laplacian sums distances, not their squares.
    return Guess(np.sqrt(guess.shared / count), np.sqrt(guess.separate / count), guess.gain)


def _best_multiple(
    held_out: Any, gammas: list[Floats], folds: list[tuple[SearchRows, SearchRows]], parallel: Any
) -> _Trial:
    """Walk along the powers of 2 times each fold's γ, each way until the held-out loss has turned upwards.

    Among the widths within half a standard error of the best, take the sparsest that is not far from γ.
    """
    weights = np.concatenate([test.observed.totals for _, test in folds])
    trials: list[_Trial] = []
    for steps in (range(0, -_FARTHEST_STEP - 1, -1), range(1, _FARTHEST_STEP + 1)):
        misses = 0
        for multiple in 2.0 ** np.array(steps):
            announce(f"Trying kernel width {len(trials) + 1}")
            tasks = (delayed(held_out)(multiple * g, *fold) for g, fold in zip(gammas, folds, strict=True))
            vectors, losses, squares = zip(*parallel(tasks), strict=True)
            squared_error = (
                None if squares[0] is None else float(np.average(np.concatenate(squares), weights=weights))
            )
            trials.append(
                _Trial(
                    multiple, np.mean(vectors), np.concatenate(losses), weights / weights.sum(), squared_error
                )
            )
            best = min(trials, key=lambda trial: trial.loss)
            misses = 0 if best is trials[-1] else misses + 1
            if misses == 2 or trials[-1].excess(best) > 4:
                break
    good = [trial for trial in trials if trial.excess(best) <= 0.5]
    return min(good, key=lambda trial: np.log1p(trial.vectors) + 0.1 * abs(np.log2(trial.multiple)))


def _held_out(
    spec: Spec, memory_mb: float, gamma: Floats, train: SearchRows, test: SearchRows
) -> tuple[int, Floats, Floats | None]:
    """Return the vectors kept, each test row's negative log probability and, if `plain`, its squared error."""
    kernels = replace(cast(Kernels, spec.terms[0]), gamma=gamma if np.ndim(gamma) else float(gamma))
    with working(memory_mb) as workers:
        model = train.fitted(replace(spec, terms=(kernels, *spec.terms[1:])), workers)
        stated, kept, y = test.predicted(model, workers), len(model.functions[0].means), test.observed.y
    if train.n_classes:
        chances = stated.probabilities()[np.arange(len(y)), y]
        return kept, test.observed.means(-np.log(np.maximum(chances, 1e-15))), None
    if not train.plain:
        return kept, test.observed.means(np.minimum(-stated.logpdf(y), 1e100)), None
    mean, std = stated.mean(), stated.std()
    # The variance is the squared error itself, which makes this a contest of squared errors, unless that is over
    # four times what the model states. Otherwise memorising noise would tie with ignoring it.
    squares, typical = (y - mean) ** 2, np.average(std**2, weights=test.observed.weights)
    variance = np.clip(np.average(squares, weights=test.observed.weights), 1e-12 * typical, 4 * typical)
    return (
        kept,
        test.observed.means(np.log(variance) + squares / variance) / 2,
        test.observed.means(squares),
    )
