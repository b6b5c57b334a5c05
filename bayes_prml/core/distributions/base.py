"""What every distribution of an amount offers."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.core.arrays import Floats

Seed = int | np.random.Generator | np.random.RandomState | None
# A share that is drawn at random stays this far from 0 and 1, whose quantiles are infinite.
LEAST_SHARE = 1e-16


def generator(seed: Seed) -> np.random.Generator:
    """Return a generator for any of the seeds that scikit-learn and SciPy take."""
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


class Distribution(ABC):
    """An amount at each row, with the methods of a frozen SciPy distribution. Arguments broadcast against the rows."""

    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def std(self) -> Floats: ...

    @abstractmethod
    def ppf(self, q: ArrayLike) -> Floats:
        """Return the quantile at the share q."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Floats:
        """Return the probability of x or less."""

    @abstractmethod
    def logpdf(self, x: ArrayLike) -> Floats:
        """Return the log density, or the log probability of a value that has one of its own, as a count does."""

    def var(self) -> Floats:
        return self.std() ** 2

    def median(self) -> Floats:
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike) -> tuple[Floats, Floats]:
        """Return the ends of the central interval that holds this share of the probability."""
        level = np.asarray(confidence)
        if not np.all((level >= 0) & (level <= 1)):
            raise ValueError(f"confidence must lie between 0 and 1, not {confidence!r}. Write 95% as 0.95.")
        return self.ppf((1 - level) / 2), self.ppf((1 + level) / 2)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Floats:
        """Draw for each row independently. As in SciPy, `size` is the whole shape, such as (draws, rows)."""
        rows = self.mean().shape
        shares = generator(random_state).random(rows if size is None else size)
        if rows != (1,) and shares.shape[-1:] != rows:
            raise ValueError(
                f"size does not match the broadcast shape of the parameters: {size} must end in the number of "
                f"rows, as (draws, {rows[0]}) does."
            )
        return self.ppf(np.maximum(shares, LEAST_SHARE))

    def mass(self, x: ArrayLike) -> Floats:
        """Return the probability of exactly x."""
        return np.zeros(np.broadcast(x, self.mean()).shape)
