"""What a page is made from. The workflows fill these records; the pages only present them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from bayes_prml.core.arrays import Ints
from bayes_prml.estimators.rvm.summary import Summary
from bayes_prml.evaluation.coefficients import Coefficients
from bayes_prml.evaluation.held_out import HeldOut
from bayes_prml.evaluation.importance import Importance

if TYPE_CHECKING:
    import pandas as pd

LIKE_THESE = "rows like these"


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What both kinds of page say about the data and the command.

    Attributes
    ----------
    source, target : str
        The names of the data file and of the target column.
    n_rows : int
        Rows used.
    method : str
        How rows were held out, to follow "measured by", as in "5-fold cross-validation".
    scored_for : str
        What those rows stand for, as in "new subjects".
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
    scored_for: str = LIKE_THESE


@dataclass(frozen=True, kw_only=True)
class FitContent:
    """Everything on the page of one fitted model.

    Attributes
    ----------
    name : str
        The kind of model as it stands inside a sentence, as in "relevance vector machine".
    model : estimator
        Predicting from DataFrames like `X`.
    X : DataFrame
        The input columns that the model uses, gaps and all; of a large folder, a sample of the rows.
        Numbers and dates must have such dtypes: the fit itself is drawn where there are one or two of them.
        Sparse rows are not drawn at all.
    inputs : tuple of str
        The names of those columns.
    y : ndarray of shape (n_rows,)
        The target: values, or labels as in `model.classes_`.
    vectors : ndarray, or None for a polynomial or a linear model
        Positions in `X` of the relevance or support vectors.
    settings : mapping
        What was chosen or learned, for a small table, as in {"Kernel": "rbf", "C": 10.0}.
    coefficients : record, or None unless the model is linear
    summary : Summary, or None unless the precisions are tied
    terms : DataFrame, or None unless the model was offered terms
        As `AutoRVR.terms_` gives them.
    choices : DataFrame, or None unless the model is automatic
    evidence_by_degree : mapping
        A polynomial's log evidence at each degree tried.
    untried : tuple of str
        The flags to suggest if the error bars do not hold.
    other_scores : tuple
        Of the same model, on rows that were held out in other ways.
    check : the result of `cross_check`, or None where no check was asked for
    """

    run: Provenance
    name: str
    model: Any
    X: pd.DataFrame
    y: NDArray[Any]
    held_out: HeldOut
    seconds: float
    inputs: tuple[str, ...] = ()
    vectors: Ints | None = None
    settings: Mapping[str, str | float] = field(default_factory=dict)
    importance: Importance | None = None
    evidence_by_degree: Mapping[int, float] = field(default_factory=dict)
    coefficients: Coefficients | None = None
    summary: Summary | None = None
    terms: pd.DataFrame | None = None
    choices: pd.DataFrame | None = None
    untried: tuple[str, ...] = ()
    other_scores: tuple[tuple[Provenance, HeldOut], ...] = ()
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
    terms : float
        Terms kept, likewise.
    seconds : float
        Time for one fit with its search: the median over the folds.
    """

    name: str
    held_out: HeldOut
    vectors: float | None
    seconds: float
    terms: float = 0.0

    @property
    def functions(self) -> float | None:
        return None if self.vectors is None else self.vectors + self.terms


@dataclass(frozen=True, kw_only=True)
class ComparisonContent:
    """Everything on the page that compares models. Say in `run.notices` why any model is missing."""

    run: Provenance
    contenders: tuple[Contender, ...]
    others: tuple[ComparisonContent, ...] = ()  # on rows that were held out in other ways

    @property
    def ranked(self) -> list[Contender]:
        """The contenders, the best first."""
        return sorted(self.contenders, key=lambda contender: contender.held_out.leading.value)
