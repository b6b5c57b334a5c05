"""The fit in progress, on rows that are all in memory."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from bayes_prml.core.arrays import Floats, Mask, consecutive_slices
from bayes_prml.core.families.base import RowDesign
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.solvers.posterior import Posterior, log_occam
from bayes_prml.core.terms.products import product, weighted_gram
from bayes_prml.core.tied.evidence import LONGEST_STEP, TYPICAL, Slope, Variances, by_term, determined
from bayes_prml.core.tied.likelihood import Rows, is_gaussian, refitted
from bayes_prml.core.tied.surface import Surface
from bayes_prml.core.tied.terms import Block
from bayes_prml.core.workers import Workers

# A curve that the rows determine less than this, in weights, changes no prediction and no band.
_NEGLIGIBLE = 0.02
# The surface starts with this logarithm of a share of the variance. From far lower, its widths would have no slope.
_FIRST_JOINT = -3.0


class Climb:
    """Holds the terms, their variances and the likelihood, and improves them in turn.

    `phi` is Φᵀ at the rows Z: the bias, the functions of the `blocks`, and lastly those of the `surface`.
    """

    def __init__(
        self, problems: list[LaplaceFamily], Z: Floats, variances: Variances, workers: Workers
    ) -> None:
        self.problems, self.Z, self.variances, self.workers = problems, Z, variances, workers
        self.blocks: list[Block] = []
        self.surface: Surface | None = None
        self.phi, self.n_iter = np.ones((1, len(Z))), 0
        self.outputs = [np.zeros((each.n_outputs, len(Z))) for each in problems]
        self.posteriors: list[Posterior] = []
        self.one_of_each = np.ones(len(Z))  # the share of each distinct row's weight that one observation has
        # Gaussian noise changes H only by a factor. This is H among the first functions, and the curvatures it is for.
        self._gram, self._curvatures = np.empty((0, 0)), np.ones(len(Z))
        self._unsettled = 0.0

    def add(
        self,
        blocks: Sequence[Block],
        logs: Floats | None = None,
        typical: Floats | None = None,
        pool: str = "",
    ) -> None:
        """Add terms, with these first variances. Those of one kind and `pool` share a part of their hyperprior."""
        old, at = self.variances, len(self.blocks)
        typical = (
            np.array([TYPICAL[block.kind] + old.unit for block in blocks]) if typical is None else typical
        )
        start = 1 + int(old.counts[:at].sum())
        self.variances = replace(
            old,
            logs=np.insert(old.logs, at, typical + 1 if logs is None else logs),
            counts=np.insert(old.counts, at, [len(block.gains) for block in blocks]),
            typical=np.insert(old.typical, at, typical),
            pools=(*old.pools[:at], *(block.kind + pool for block in blocks), *old.pools[at:]),
        )
        self.blocks, self._gram = [*self.blocks, *blocks], self._gram[:start, :start]
        self.phi = np.vstack(
            [self.phi[:start], *(block.values(self.Z) for block in blocks), self.phi[start:]]
        )

    def set_surface(self, surface: Surface, values: Floats) -> None:
        """Add the joint term with its `values` at the rows, or put it in the place of the old one."""
        old, at = self.variances, len(self.blocks)
        if self.surface is None:
            typical = TYPICAL["joint"] + old.unit
            old = replace(
                old,
                logs=np.append(old.logs, old.unit + _FIRST_JOINT),
                typical=np.append(old.typical, typical),
                pools=(*old.pools, "joint"),
            )
        self.variances, start = (
            replace(old, counts=np.append(old.counts[:at], len(values))),
            1 + old.counts[:at].sum(),
        )
        self.surface, self.phi, self._gram = (
            surface,
            np.vstack([self.phi[:start], values]),
            self._gram[:start, :start],
        )

    def prune(self) -> None:
        """Drop the curves that are negligible, to save time. Lines and levels stay."""
        freedoms = self.freedoms()
        kept = np.ones(len(freedoms), dtype=bool)
        kept[: len(self.blocks)] = [block.kind not in ("smooth", "rough") for block in self.blocks]
        self.keep(kept | (freedoms > _NEGLIGIBLE))

    def keep(self, kept: Mask) -> None:
        """Drop the terms that are not marked."""
        old = self.variances
        functions, pools = np.append(kept, True)[old.owners], tuple(compress(old.pools, kept))
        self.variances = replace(
            old, logs=old.logs[kept], counts=old.counts[kept], typical=old.typical[kept], pools=pools
        )
        cached = np.flatnonzero(functions[: len(self._gram)])
        self.blocks, self.phi = list(compress(self.blocks, kept)), self.phi[functions]
        self._gram = self._gram[np.ix_(cached, cached)]

    def settle(self) -> None:
        """Take one step of Newton's method towards the mode of the weights, which for Gaussian noise is all the way."""
        self.posteriors, self._unsettled, self.n_iter = [], 0.0, self.n_iter + 1
        for number, problem in enumerate(self.problems):
            rows = Rows.at(problem, self.outputs[number])
            found = self.variances.posterior(
                self._hessian(problem, rows), rows.linear(self.phi), self._design(1)
            )
            outputs = found.mean.reshape(problem.n_outputs, -1) @ self.phi
            self.posteriors.append(replace(found, at_rows=rows.moved(outputs)))
            change = outputs - rows.outputs
            if not is_gaussian(problem):
                self._unsettled += float(np.einsum("kn,kln,ln->", change, rows.curvatures, change)) / 2
            # Far from the mode the parabolas are poor guides.
            limit = np.inf if problem.link == "identity" else LONGEST_STEP
            self.outputs[number] = rows.outputs + np.clip(change, -limit, limit)
            # An exponential magnifies what they miss, and the dispersion would take that for scatter.
            if problem.link == "log" and np.abs(change).max() > limit:
                self.find_mode()

    def move(self, step: Floats) -> float:
        """Move the variances, refit the family's own parameters, and return the nats that the latter promise."""
        self.variances = self.variances.moved(step, self.posteriors)
        self.problems, gains = map(list, zip(*map(refitted, self.problems, self.posteriors), strict=True))
        return self._unsettled + sum(gains)

    def slope(self) -> Slope:
        return self.variances.slope(self.posteriors)

    def ascend(self, tol: float, most: int) -> bool:
        """Climb until a step promises under `tol` nats, and say whether it came to that. It ends settled."""
        last, share = np.zeros(len(self.variances.logs)), 1.0
        for _ in range(most):
            self.settle()
            slope, before = self.slope(), (self.variances, self.problems)
            step, gain = slope.step()
            # A slope that points back as steeply shows that the last step went too far.
            overshot = -(slope.gradient @ last) > 0.4 * (last @ slope.information @ last)
            share = share / 2 if overshot else min(1.0, 1.3 * share)
            if gain + self.move(last := share * step) < tol:
                self.variances, self.problems = before
                return True
        self.settle()
        return False

    def find_mode(self) -> bool:
        """End at the exact mode, by the damped steps of the book's RVM, and say whether they reached it."""
        if is_gaussian(self.problems[0]):
            return True
        found = [
            problem.posterior(self._design(problem.n_outputs), posterior.ridges, _start(problem, posterior))
            for problem, posterior in zip(self.problems, self.posteriors, strict=True)
        ]
        self.outputs = [each.mean.reshape(-1, len(self.phi)) @ self.phi for each in found]
        self.posteriors = [
            replace(each, at_rows=Rows.at(problem, outputs))
            for each, problem, outputs in zip(found, self.problems, self.outputs, strict=True)
        ]
        return all(each.at_mode for each in found)

    def log_evidence(self) -> float:
        """Return (7.85), or Laplace's (7.114), for the targets in the caller's units."""
        total = 0.0
        for problem, each in zip(self.problems, self.posteriors, strict=True):
            height = problem.log_density(each.at_rows.outputs)[0] - float(each.ridges @ each.mean**2) / 2
            total += problem.log_evidence(
                replace(each, log_evidence=height + log_occam(each.cholesky, each.ridges))
            )
        return total

    def freedoms(self) -> Floats:
        """Return each term's Σγ."""
        return by_term(np.concatenate([determined(each) for each in self.posteriors]), self.variances.owners)

    def term_values(self, weights: Floats) -> Floats:
        """Return what each term adds to one output at each row, shape (terms, n)."""
        spans = consecutive_slices(np.r_[1, self.variances.counts].astype(np.intp))[1:]
        return np.array([weights[span] @ self.phi[span] for span in spans]).reshape(-1, len(self.Z))

    def weights(self) -> Floats:
        """Return the posterior means, with a row for each output."""
        return np.concatenate([each.mean for each in self.posteriors]).reshape(-1, len(self.phi))

    def shares(self) -> dict[int, float]:
        """Return the variance of the outputs that each input's own terms account for."""
        variances, found = (
            sum(self.term_values(each).var(axis=1) for each in self.weights()),
            dict[int, float](),
        )
        for block, variance in zip(self.blocks, np.asarray(variances), strict=False):
            for column in block.inputs if block.kind != "subjects" else ():
                found[column] = found.get(column, 0.0) + float(variance)
        return found

    def _design(self, n_outputs: int) -> RowDesign:
        values = self.phi if n_outputs == 1 else np.tile(self.phi, (n_outputs, 1))
        return RowDesign(np.arange(len(values)), np.arange(len(values)) // len(self.phi), values)

    def _hessian(self, problem: LaplaceFamily, rows: Rows) -> Floats:
        if not is_gaussian(problem):
            return rows.hessian(self.phi, self.workers)
        curvatures, phi = rows.curvatures[0, 0], self.phi
        ratios = curvatures / self._curvatures
        known = len(self._gram) if np.ptp(ratios) < 1e-13 * ratios[0] else 0
        gram = np.empty((len(phi), len(phi)))
        gram[:known, :known] = self._gram[:known, :known] * ratios[0]
        if known < len(phi):
            gram[known:, :known] = product(phi[known:] * curvatures, phi[:known].T, self.workers)
            gram[:known, known:] = gram[known:, :known].T
            gram[known:, known:] = weighted_gram(phi[known:], curvatures, self.workers)
        self._gram, self._curvatures = gram, curvatures
        return gram


def no_terms(unit: float, **hyperprior: float) -> Variances:
    """Return the variances of a model that has only its bias."""
    return Variances(np.empty(0), np.empty(0, np.intp), np.empty(0), (), unit, **hyperprior)


def _start(problem: LaplaceFamily, posterior: Posterior) -> Floats:
    """Shrink the weights as far as that raises the posterior. The curvature at wild ones would swamp the prior."""
    outputs, prior = posterior.at_rows.outputs, float(posterior.ridges @ posterior.mean**2) / 2
    heights = {
        each: problem.log_density(each * outputs)[0] - each**2 * prior for each in (1.0, 0.5, 0.25, 0.0)
    }
    return max(heights, key=heights.__getitem__) * posterior.mean
