"""The rows that a search works on: distinct inputs with their observations, and their folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.solvers.effort import COMPARING
from bayes_prml.core.sparse.fit import fit
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.workers import Workers
from bayes_prml.selection.splitters import Validation, subsample


@dataclass(frozen=True)
class SearchRows:
    observed: Observations
    likelihood: str

    @property
    def X(self) -> Floats:
        return self.observed.inputs

    @property
    def n_classes(self) -> int:
        """0 for amounts."""
        return self.observed.n_classes

    @property
    def plain(self) -> bool:
        """Whether the targets have Gaussian noise of one size, so that squared errors are the right measure."""
        return self.likelihood == "gaussian" and self.observed.known is None

    def __getitem__(self, which: Ints) -> "SearchRows":
        """Take some of the observations, with their rows."""
        return replace(self, observed=self.observed[which])

    def means(self) -> Floats:
        """Return each distinct row's mean target, or its share of each class."""
        y = Response(self.likelihood).rough_outputs(self.observed)
        columns = [y == k for k in range(self.n_classes)] or [y - y.min()]
        return np.column_stack([self.observed.means(column) for column in columns])

    def some_rows(self, most: int) -> Ints:
        return subsample(self.means().argmax(axis=1), most, classes=self.n_classes > 0)

    def folds(
        self, validation: Validation, *, most_rows: int, count: int, budget: int
    ) -> list[tuple["SearchRows", "SearchRows"]]:
        """Deal at `most_rows` into `count` folds, and use as many as the `budget` of rows allows, but at least one.

        A row's copies stay in one fold, or memorising would pay.
        """
        which = np.flatnonzero(np.isin(self.observed.row, self.some_rows(most_rows)))
        sample = self[which]
        row, most = sample.observed.row, int(np.clip(budget // len(sample.X), 1, count))
        strata = sample.means().argmax(axis=1)[row]
        pairs = validation.folds(
            sample.observed.given, strata, classes=self.n_classes > 0, count=count, most=most, copies=row
        )
        folds = [(sample[train], sample[test]) for train, test in pairs]
        return [fold for fold in folds if len(np.unique(fold[0].observed.y)) >= self.n_classes]

    def fitted(self, spec: Spec, workers: Workers) -> SparseModel:
        """Return a rough fit, which is enough to compare settings. The rows' weights are final already."""
        classes = np.arange(self.n_classes) if self.n_classes else None
        response = replace(spec.response, classes=classes, class_weight=None, count_copies_once=False)
        return fit(replace(spec, response=response, solver=COMPARING), self.observed.as_data(), workers)

    def predicted(self, model: SparseModel, workers: Workers) -> Any:
        """Return the model's distribution for each observation."""
        data = self.observed.as_data()
        return model.predictive(data.X, workers, y_std=data.y_std, exposure=data.exposure)


def excess(losses: Floats, others: Floats, shares: Floats) -> float:
    """Return by how many standard errors the mean of `losses` exceeds that of `others`, on the same rows."""
    difference = shares @ (losses - others)
    error = np.sqrt(shares**2 @ (losses - others - difference) ** 2)
    return float(difference / error) if error > 0 else 0.0
