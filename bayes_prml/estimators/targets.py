"""Several targets side by side, each with its own model, and errors that go together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import LEAST_SHARE, Distribution, Seed, generator
from bayes_prml.errors import InputError, advised


def columns_of(y: Any) -> dict[str, pd.Series]:
    """Return the targets by name, or nothing unless there are several."""
    if len(shape := getattr(y, "shape", None) or np.asarray(y).shape) != 2 or shape[1] < 2:
        return {}
    own = nw.from_native(y, eager_only=True, pass_through=True) if not isinstance(y, pd.DataFrame) else y
    frame = own.to_pandas() if isinstance(own, nw.DataFrame) else own
    frame = frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(np.asarray(y)).add_prefix("y")
    if not frame.columns.is_unique:
        raise ValueError("Each column of y needs a name of its own.")
    return {str(name): values.reset_index(drop=True).infer_objects() for name, values in frame.items()}


def require_one_target(model: Any) -> None:
    if hasattr(model, "estimators_") and hasattr(model, "correlation_"):
        raise advised(
            InputError,
            "This model has several targets.",
            python="Give one of its estimators_, each of which is the model of one.",
            shell="Give the model of one, which lies in a folder beside it.",
        )


def normal_scores(stated: Distribution, y: pd.Series) -> pd.Series:
    """Return the standard Gaussian value that has each target's place in its own distribution."""
    values = y.to_numpy(float)
    return pd.Series(ndtri(np.clip(stated.cdf(values) - stated.mass(values) / 2, 1e-7, 1 - 1e-7)), y.index)


def correlation_of(scores: Sequence[pd.Series]) -> Floats:
    """A fitted row's error is a share of the one that it would have had if left out, so they correlate alike."""
    found = pd.concat(scores, axis=1).corr(min_periods=4).fillna(0.0).to_numpy(copy=True)
    np.fill_diagonal(found, 1.0)
    root = symmetric_root(found)
    return np.asarray(root.T @ root)


def symmetric_root(correlation: Floats) -> Floats:
    """Of all roots, this mixes the targets least. Pairs with different gaps can leave the matrix indefinite."""
    values, vectors = np.linalg.eigh(correlation)
    root = vectors * np.sqrt(np.maximum(values, 0.0)) @ vectors.T
    return np.asarray(root / np.linalg.norm(root, axis=0))


@dataclass(frozen=True, eq=False)
class SideBySide(Distribution):
    """Each target's own distribution. Arguments and results have a last axis for the targets."""

    parts: tuple[Distribution, ...]

    def mean(self) -> Floats:
        return np.stack([each.mean() for each in self.parts], -1)

    def std(self) -> Floats:
        return np.stack([each.std() for each in self.parts], -1)

    def ppf(self, q: ArrayLike) -> Floats:
        return self._each("ppf", q)

    def cdf(self, x: ArrayLike) -> Floats:
        return self._each("cdf", x)

    def logpdf(self, x: ArrayLike) -> Floats:
        return self._each("logpdf", x)

    def mass(self, x: ArrayLike) -> Floats:
        return self._each("mass", x)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Floats:
        """Draw for each row and target independently."""
        return self.ppf(np.maximum(generator(random_state).random(size or self.mean().shape), LEAST_SHARE))

    def _each(self, method: str, argument: ArrayLike) -> Floats:
        columns = np.moveaxis(np.asarray(argument) + np.zeros(len(self.parts)), -1, 0)
        return np.stack(
            [getattr(each, method)(own) for each, own in zip(self.parts, columns, strict=True)], -1
        )
