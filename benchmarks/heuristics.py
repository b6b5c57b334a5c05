"""Switches each of the RVM solvers' heuristics off in turn, and prints the table of docs/performance.md.

    python benchmarks/heuristics.py [WORD ...]    only the heuristics whose name has one of the words

Each is tried on the suites of `heuristic_cases.py` that reach it. Times are processor times, on one thread.
"""

import sys
import time
import warnings
from contextlib import ExitStack
from functools import cache
from pkgutil import resolve_name
from unittest.mock import patch

import heuristic_cases as suites
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss
from tables import rms
from threadpoolctl import threadpool_limits

_HOME = "bayes_prml.core."


def _original(path):
    return resolve_name(_HOME + path)


def _no_exchanges():
    climb, scores = _original("solvers.working_set.climb"), _original("solvers.scores._scores")

    def without(objective, posterior, numbers, factors):
        factors[:, 3] = 0.0
        return scores(objective, posterior, numbers, factors)

    return {
        "solvers.working_set.climb": lambda *given: climb(*given[:-1], False),
        "solvers.scores._scores": without,
    }


def _only_the_best(scores, size, *, evenly):
    active, order = scores.numbers[scores.active], np.argsort(-scores.priority[~scores.active])
    return np.union1d(active, scores.numbers[~scores.active][order[: max(size, len(active) // 2)]])


def _every_row(problem, block, at):
    return np.ones(len(block))


KERNELS = ("kernel_regressions", "kernel_classifiers", "simulators")
PENALISED = ("wide_tables", "rare_words", "penalised_terms")
LAPLACE = (
    "kernel_classifiers",
    "separable_classes",
    "rare_words",
    "penalised_terms",
    "own_parameters",
    "low_rank_kernels",
)
PENALISED_LAPLACE = ("rare_words", "penalised_terms")

# For each heuristic: the suites that reach it, and what stands in for each name while it is off.
HEURISTICS = {
    "Broad start": (KERNELS, {"solvers.sequential.better_start": lambda _, empty: empty}),
    "No broad start for uncorrelated functions": (
        PENALISED,
        {"solvers.starts._far_from_collinear": lambda _: False},
    ),
    "Exchanges": (KERNELS, _no_exchanges()),
    "Spread-out working set": (KERNELS, {"solvers.sequential._members": _only_the_best}),
    "Loose early climbs": (
        (*KERNELS, "long_tables"),
        {"solvers.sequential._Search._climbing_tolerance": lambda self, whole: self._tol / 2},
    ),
    "Low-noise restarts": (
        ("simulators",),
        {"solvers.sequential.with_low_noise_starts": lambda best, *_: best},
    ),
    "Group moves": (PENALISED, {"solvers.sequential.with_a_group": lambda *_: None}),
    "Group moves: skipped when clear-cut": (PENALISED, {"solvers.groups._is_clear_cut": lambda *_: False}),
    "Group moves: repeated first stage": (PENALISED, {"solvers.groups._WIDENINGS": 0}),
    "Group moves: allowance for the search": (
        ("wide_tables", "wide_noise"),
        {"solvers.groups._corrected_evidence": lambda posterior, _: posterior.log_evidence},
    ),
    "Group moves: sweeps of a wide table": (("wide_tables",), {"solvers.wide.suits": lambda *_: False}),
    "Milder penalty for correlated candidates": (("wide_tables",), {"sparse.penalty._WORTH_A_REFIT": np.inf}),
    "Backtracking": (LAPLACE, {"solvers.working_set._SETBACK": np.inf}),
    "Noticing a cycle": (LAPLACE, {"solvers.cycles.Progress.observe": lambda *_: None}),
    "Damping of a cycle": (("repeated_rows",), {"solvers.cycles.Progress.strides": lambda *_: 1.0}),
    "Penalty waived in a cycle": (
        PENALISED_LAPLACE,
        {"solvers.objective.Objective.waived_for": lambda self, _: self},
    ),
    "Additions confirmed by a refit": (
        PENALISED_LAPLACE,
        {f"solvers.{module}.pays_its_penalty": lambda *_: True for module in ("additions", "removals")},
    ),
    "Removal of functions below their penalty": (
        PENALISED_LAPLACE,
        {"solvers.removals._without_unearned": lambda *_: None},
    ),
    "Rough scans of many classes": (("many_classes",), {"families.softmax._MANY_CLASSES": np.inf}),
    "Fresh starts after the noise changes": (("own_parameters",), {"sparse.alternation._UPHEAVAL": np.inf}),
    "Staged: second pass for a doubled model": (
        ("staged_regressions",),
        {"sparse.staged.stages.were_too_few": lambda *_: False},
    ),
    "Staged: thinning of well-classified rows": (
        ("long_staged_classifiers",),
        {"sparse.staged.expansion.Problem.chances": _every_row},
    ),
    "Staged: centres drawn by their errors": (
        ("staged_classifiers",),
        {"sparse.staged.fresh._appeal": lambda *_: 1.0},
    ),
    "Staged: repeated attempts": (("staged_classifiers",), {"sparse.staged.stages._MOST_ATTEMPTS": 1}),
    "Staged: shortlist for the last climb": (
        ("staged_classifiers",),
        {"sparse.staged.stages.Stages._shortlist": lambda _, sums, *rest: np.arange(sums.n_weights)},
    ),
}


@cache
def cases(suite):
    return list(getattr(suites, suite)())


def measure(model, X, y, X_test, y_test):
    times = []
    while sum(times) < 0.03:
        if not is_classifier(model):  # Only the solver is to be timed.
            model.set_params(variance="book")
        start, fitted = time.process_time(), clone(model).fit(X, y)
        times.append(time.process_time() - start)
    functions = np.isfinite(np.atleast_2d(fitted.alpha_)[:, 1:]).sum()
    return {
        "objective": fitted.log_evidence_ - fitted.sparsity_ * functions,
        "loss": log_loss(y_test, fitted.predict_proba(X_test), labels=fitted.classes_)
        if is_classifier(model)
        else rms(fitted.predict(X_test) - y_test),
        "functions": max(functions, 1),
        "seconds": min(times),
        "unconverged": not fitted.converged_,
    }


def on_and_off(case, stand_ins):
    """The machine's speed drifts, so the two fits follow each other."""
    on = measure(*case)
    with ExitStack() as stack:
        for path, stand_in in stand_ins.items():
            stack.enter_context(patch(_HOME + path, stand_in))
        return on, measure(*case)


def row(name, reached, stand_ins):
    every = [case for suite in reached for case in cases(suite)]
    measure(*every[0])  # This compiles.
    on, off = map(pd.DataFrame, zip(*(on_and_off(case, stand_ins) for case in every), strict=True))
    lost, loss = on["objective"] - off["objective"], off["loss"] / on["loss"]
    return (
        f"| {name} | {np.sum(lost.abs() > 0.01)} of {len(on)} | {lost.mean():.1f}; {lost.max():.1f} "
        f"| {gmean(loss):.3f}; {loss.max():.2f} | {gmean(off['functions'] / on['functions']):.2f} "
        f"| {gmean(off['seconds'] / on['seconds']):.2f} | {off['unconverged'].sum() - on['unconverged'].sum()} |"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # A fit that does not converge is counted.
    print(
        "| Switched off | Fits that change | Nats lost: mean; most | Test loss: mean; worst | Functions | Time "
        "| More unconverged |\n|---|" + "--:|" * 6
    )
    with threadpool_limits(1):
        for name, (reached, stand_ins) in HEURISTICS.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                print(row(name, reached, stand_ins), flush=True)
