"""What a page is made from. The workflows fill these records; the pages only present them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bayes_prml.core.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

#: Half the width of a 95% interval, in standard deviations.
Z95 = float(ndtri(0.975))


@dataclass(frozen=True, kw_only=True)
class HeldOutValues:
    """A regressor's predictions for n rows that it was not fitted on.

    Attributes
    ----------
    observed, predicted : ndarray of shape (n,)
    baseline : ndarray of shape (n,)
        For each row, the mean target of the rows that its model was fitted on.
    std : ndarray of shape (n,), or None for a model without error bars
    """

    observed: Floats
    predicted: Floats
    baseline: Floats
    std: Floats | None = None

    @property
    def error(self) -> float:
        """Root mean squared error."""
        return float(np.sqrt(np.mean(self.losses)))

    @property
    def baseline_error(self) -> float:
        """Root mean squared error of the baseline."""
        return float(np.sqrt(np.mean(self.baseline_losses)))

    @property
    def losses(self) -> Floats:
        """Each row's squared error."""
        return np.square(self.observed - self.predicted, dtype=float)

    @property
    def baseline_losses(self) -> Floats:
        """Each row's squared error under the baseline."""
        return np.square(self.observed - self.baseline, dtype=float)

    @property
    def coverage(self) -> float | None:
        """The share of rows inside their 95% interval."""
        if self.std is None:
            return None
        return float(np.mean(np.abs(self.observed - self.predicted) <= Z95 * self.std))


@dataclass(frozen=True, kw_only=True)
class HeldOutClasses:
    """A classifier's predictions for n rows that it was not fitted on.

    Attributes
    ----------
    classes : ndarray of shape (K,)
        The labels, as they are to be shown.
    observed, predicted : ndarray of shape (n,)
        Class numbers: positions in `classes`.
    baseline : ndarray of shape (n,)
        For each row, the number of the commonest class among the rows that its model was fitted on.
    proba : ndarray of shape (n, K), or None for a model without probabilities
    """

    classes: NDArray[Any]
    observed: Ints
    predicted: Ints
    baseline: Ints
    proba: Floats | None = None

    @property
    def error(self) -> float:
        """The share of rows misclassified."""
        return float(np.mean(self.losses))

    @property
    def baseline_error(self) -> float:
        """The share of rows that the baseline misclassifies."""
        return float(np.mean(self.baseline_losses))

    @property
    def losses(self) -> Floats:
        """1 for each misclassified row, else 0."""
        return np.not_equal(self.observed, self.predicted).astype(float)

    @property
    def baseline_losses(self) -> Floats:
        """1 for each row that the baseline misclassifies, else 0."""
        return np.not_equal(self.observed, self.baseline).astype(float)

    @property
    def log_loss(self) -> float | None:
        """Mean negative log probability of the observed class, in nats."""
        if self.proba is None:
            return None
        given = self.proba[np.arange(len(self.observed)), self.observed]
        return float(-np.mean(np.log(np.maximum(given, np.finfo(float).eps))))


HeldOut = HeldOutValues | HeldOutClasses


@dataclass(frozen=True, kw_only=True)
class Importance:
    """How much worse held-out predictions get when one input column is shuffled.

    Attributes
    ----------
    names : tuple of str
        The table's own columns, in any order.
    increase, spread : ndarray of shape (len(names),)
        The mean rise of `measure`, and its standard deviation over the shuffles.
    measure : str
        What rises, as in "RMS error" or "log loss".
    """

    names: tuple[str, ...]
    increase: Floats
    spread: Floats
    measure: str


@dataclass(frozen=True, kw_only=True)
class Run:
    """What both kinds of page say about the data and the command.

    Attributes
    ----------
    source, target : str
        The names of the data file and of the target column.
    n_rows : int
        Rows used.
    method : str
        How rows were held out, to follow "measured by", as in "5-fold cross-validation".
    command : str
        The shell command that repeats the run.
    notices : tuple of str
        Sentences on what was done to the data.
    warnings : tuple of str
        Sentences that the reader must not miss, such as a fit that did not converge.
    """

    source: str
    target: str
    n_rows: int
    method: str
    command: str
    notices: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FitContent:
    """Everything on the page of one fitted model.

    Attributes
    ----------
    name : str
        The kind of model as it stands inside a sentence, as in "relevance vector machine".
    model : estimator
        Fitted on all rows, and predicting from DataFrames like `X`.
    X : DataFrame
        The input columns that the model uses, gaps and all. Numbers and dates must have such dtypes:
        the fit itself is drawn where there are one or two of them.
    y : ndarray of shape (n_rows,)
        The target: values, or labels as in `model.classes_`.
    vectors : ndarray, or None for a polynomial
        Positions in `X` of the relevance or support vectors.
    settings : mapping
        What was chosen or learned, for a small table, as in {"Kernel": "rbf", "C": 10.0}.
    evidence_by_degree : mapping
        A polynomial's log evidence at each degree tried.
    check : the result of `cross_check`, or None where no check was asked for
    """

    run: Run
    name: str
    model: Any
    X: pd.DataFrame
    y: NDArray[Any]
    held_out: HeldOut
    seconds: float
    vectors: Ints | None = None
    settings: Mapping[str, str | float] = field(default_factory=dict)
    importance: Importance | None = None
    evidence_by_degree: Mapping[int, float] = field(default_factory=dict)
    check: Any = None


@dataclass(frozen=True, kw_only=True)
class Contender:
    """One model in a comparison.

    Attributes
    ----------
    name : str
        As in `FitContent`.
    held_out : record
        The same rows in the same order for every contender.
    vectors : float, or None for a polynomial
        Vectors kept, averaged over the folds.
    seconds : float
        Time for one fit with its search: the median over the folds.
    """

    name: str
    held_out: HeldOut
    vectors: float | None
    seconds: float


@dataclass(frozen=True, kw_only=True)
class ComparisonContent:
    """Everything on the page that compares models. Say in `run.notices` why any model is missing."""

    run: Run
    contenders: tuple[Contender, ...]

    @property
    def ranked(self) -> list[Contender]:
        """The contenders, the lowest error first."""
        return sorted(self.contenders, key=lambda contender: contender.held_out.error)
