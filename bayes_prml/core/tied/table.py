"""The rows as a fit with tied precisions takes them: in order, with their subjects, and sampled if they are many."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.tied.derived import NEW, Levels
from bayes_prml.core.tied.order import in_order
from bayes_prml.core.tied.sample import SampledTable, landmarks
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.subjects import MOST_SUBJECTS, repeated_traits
from bayes_prml.core.tied.terms import Offer, offered

# The terms, the widths and the noise are learned from about this many distinct rows. The weights use them all.
SAMPLE_ROWS = 4000
_ROWS_FOR_AN_INPUT = 4
_ROWS_OF_A_CLASS, FOLDS = 100, 5
# A small table of classes may well repeat its rows without a single disagreement.
_FEWEST_ROWS_FOR_COPIES = 50


@dataclass(frozen=True, eq=False)
class Table:
    observed: Observations  # with the targets as they were given; X ends in the groups' numbers, if they have a term
    columns: Ints  # in order
    copies: float
    sampled: Ints  # the observations of the sample
    offer: Offer
    Z: Floats  # of the sample's distinct rows
    subjects: Ints | None  # of each distinct row, whether given or found
    too_many_subjects: bool  # for an intercept each
    traits: Levels | None  # that were found to tell subjects apart
    correlation: float = 0.0  # of a subject's errors, where the rows have been weighed down by it

    @classmethod
    def of(cls, spec: TiedSpec, data: Data | SampledTable) -> Self:
        observed, columns = in_order(data if isinstance(data, Data) else data.sample)
        X, classes = observed.inputs, spec.response.classes is not None
        counted_once = spec.response.count_copies_once and (len(X) >= _FEWEST_ROWS_FOR_COPIES or not classes)
        traits, few, groups, subjects, too_many = _subjects(
            observed, columns, spec, getattr(data, "many_groups", False)
        )
        sampled = _sample(observed, spec, subjects if too_many else None)
        rows = np.unique(observed.row[sampled])
        offer = offered(X[rows], columns, spec)
        if traits is not None and few:
            offer.add_levels("subjects", traits)
        if groups is not None:
            offer.add_levels(
                "groups", Levels(np.empty(0, np.intp), np.empty(0), np.arange(groups.max() + 1.0))
            )
            observed = replace(observed, X=np.column_stack([observed.X, groups[observed.row]]))
        copies, Z = observed.copies() if counted_once else 1.0, offer.derived.values(observed.inputs[rows])
        return cls(observed, columns, copies, sampled, offer, Z, subjects, too_many, traits)

    @property
    def is_whole(self) -> bool:
        """Whether the sample has every row."""
        return len(self.sampled) == len(self.observed.y)

    @property
    def n_rows(self) -> float:
        """The number of observations, with copies counted once."""
        return max(len(self.observed.first), round(float(self.observed.weights.sum()) / self.copies))

    @property
    def is_wide(self) -> bool:
        """Whether the rows are so few for the inputs that a choice among the terms learns much from each."""
        return self.n_rows < _ROWS_FOR_AN_INPUT * len(self.columns)

    @property
    def X(self) -> Floats:
        """The inputs of the sample's distinct rows."""
        return self.Z[:, : self.offer.n_inputs]

    @property
    def sampled_subjects(self) -> Ints | None:
        return None if self.subjects is None else self.subjects[np.unique(self.observed.row[self.sampled])]

    def folds(self, spec: TiedSpec, *, by_subject: bool) -> list[tuple[Ints, Ints]]:
        """Return the sample's distinct rows to fit on and to predict, fold by fold; or none, for one row at a time."""
        count, subjects = len(self.Z), self.sampled_subjects if by_subject else None
        # Where most rows are repeated, a fold of distinct rows would ask for inputs that were never seen.
        if subjects is None and (spec.folds is None or self.n_rows > 2 * len(self.observed.first)):
            return []
        if spec.folds is None or isinstance(spec.folds, int):
            dealt = (np.arange(count) if subjects is None else numbered(subjects)) % (spec.folds or FOLDS)
            sides = [(dealt != k, dealt == k) for k in range(dealt.max() + 1)]
        else:
            sample = self.observed[self.sampled]
            sides = [
                tuple(sample.sums(np.isin(sample.given.numbers, side)) > 0 for side in fold)
                for fold in spec.folds
            ]
        folds = [(np.flatnonzero(train & ~test), np.flatnonzero(test)) for train, test in sides]
        return [(train, test) for train, test in folds if len(train) and len(test)]


def numbered(labels: NDArray[Any], apart: float | None = None) -> Ints:
    """Number the labels in the order in which they first occur. Each row with the label `apart` gets its own."""
    labels = labels if apart is None else np.where(labels == apart, apart - np.arange(len(labels)), labels)
    _, first, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[numbers])


def _subjects(
    observed: Observations, columns: Ints, spec: TiedSpec, many_groups: bool
) -> tuple[Levels | None, bool, Ints | None, Ints | None, bool]:
    """Return any traits, whether they need a term, groups that do, each row's subject, and whether those are too many.

    Subjects that are the levels of a category have a term already.
    """
    X, labels = observed.inputs, observed.given.groups
    # Another value of a trait makes a row a new subject, which is no monotone effect.
    columns = columns[~np.isin(columns, [*spec.monotone])]
    traits = (
        repeated_traits(observed.X, columns)
        if len(X) > 3 and len(columns) and spec.response.noise != "little"
        else None
    )
    found = None if traits is None else numbered(traits.values(X), apart=NEW)
    given = None if labels is None else numbered(labels[observed.first])

    def is_new(subjects: Ints) -> bool:
        return not any(np.array_equal(subjects, numbered(X[:, column])) for column in spec.categories)

    found = found if found is not None and is_new(found) else None
    if (subjects := found if given is None else given) is None:
        return None, False, None, None, False
    too_many = bool((many_groups or subjects.max() >= MOST_SUBJECTS) and is_new(subjects))
    few = found is not None and found.max() < MOST_SUBJECTS
    repeated = given is not None and 0 < given.max() < len(observed.y) - 1
    covered = too_many or not is_new(subjects) or (few and np.array_equal(subjects, found))  # type: ignore[arg-type]
    groups = (
        np.unique(labels[observed.first], return_inverse=True)[1]
        if labels is not None and repeated and not covered
        else None
    )
    return traits if found is not None else None, few, groups, subjects, too_many


def _sample(observed: Observations, spec: TiedSpec, subjects: Ints | None) -> Ints:
    """Take the first rows or subjects, and with them every level, both ends of each range, and some of each class."""
    X = observed.inputs
    if len(X) <= SAMPLE_ROWS:
        return np.arange(len(observed.y))
    rows = [np.arange(SAMPLE_ROWS) if subjects is None else np.argsort(subjects, kind="stable")[:SAMPLE_ROWS]]
    rows.append(landmarks(X, spec.categories))
    if spec.response.classes is not None:
        rows += [observed.row[observed.y == label][:_ROWS_OF_A_CLASS] for label in spec.response.classes]
    return np.flatnonzero(np.isin(observed.row, np.concatenate(rows)))
