"""Rows as the terms so far fit them, and what they say of one more effect on their outputs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.bernoulli import moderated_logit
from bayes_prml.core.sparse.calibration import factor_on_errors
from bayes_prml.core.tied.calibration import divisor_of_log_odds

_FAR = 3.0  # deviations


@dataclass(frozen=True, eq=False)
class Leftovers(ABC):
    is_gaussian: ClassVar[bool]

    weights: Floats
    y: Floats  # on the model's scale, or the share of the second class
    outputs: Floats
    levels: Floats  # the precision of any noise, for a weight of 1

    def moved(self, effects: Floats | float) -> Self:
        return replace(self, outputs=self.outputs + effects)

    def merged(self, starts: Ints) -> Self:
        """Join the runs of rows that begin at these places. Those of a run have the same inputs."""
        weights = np.add.reduceat(self.weights, starts)
        y = np.add.reduceat(self.weights * self.y, starts) / weights
        return type(self)(weights, y, self.outputs[starts], self.levels[starts])

    def sums(self, effects: Floats) -> Floats:
        """Return each row's weight, and the curvature and the slope at 0 of its parabola around these `effects`."""
        there = self.moved(effects)
        return np.array([self.weights, there.curvatures, there.slopes + there.curvatures * effects])

    @cached_property
    def slopes(self) -> Floats:
        return self.weights * self.levels * (self.y - self._means)

    @cached_property
    def curvatures(self) -> Floats:
        return self.weights * self.levels

    @property
    def tame_slopes(self) -> Floats:
        """The slopes, with none so steep that a few outliers could pass for an effect."""
        return self.slopes

    @property
    @abstractmethod
    def _means(self) -> Floats: ...

    @property
    @abstractmethod
    def deviance(self) -> float: ...

    @abstractmethod
    def error_scale(self, variances: Floats, noise: float) -> float:
        """Return the one that suits these rows, given the outputs' `variances` and the share of noise left."""


class OfAmounts(Leftovers):
    is_gaussian = True

    @property
    def _means(self) -> Floats:
        return self.outputs

    @property
    def tame_slopes(self) -> Floats:
        reach = _FAR * np.sqrt(self.deviance / len(self.y) * self.curvatures)
        return np.clip(self.slopes, -reach, reach)

    @property
    def deviance(self) -> float:
        return float(self.slopes @ (self.y - self.outputs))

    def error_scale(self, variances: Floats, noise: float) -> float:
        errors = (self.y - self.outputs) / np.sqrt(variances + noise / self.levels)
        return factor_on_errors(errors, self.weights, np.inf)


class OfTwoClasses(Leftovers):
    is_gaussian = False

    @cached_property
    def _means(self) -> Floats:
        return np.asarray(expit(self.outputs))

    @cached_property
    def curvatures(self) -> Floats:
        return self.weights * self._means * (1 - self._means)

    @property
    def deviance(self) -> float:
        return 2 * float(self.weights @ (np.logaddexp(0, self.outputs) - self.y * self.outputs))

    def error_scale(self, variances: Floats, noise: float) -> float:
        odds = moderated_logit(self.outputs, variances)
        return divisor_of_log_odds(odds, odds, self.weights * self.y, self.weights * (1 - self.y))
