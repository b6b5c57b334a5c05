"""A whole fit from a spec and the rows, without an estimator."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from bayes_prml import RVR
from bayes_prml.core.data import Data
from bayes_prml.core.families import FAMILIES
from bayes_prml.core.families.poisson import Poisson
from bayes_prml.core.families.response import Response
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.sparse.bases import Columns, Kernels
from bayes_prml.core.sparse.fit import fit
from bayes_prml.core.sparse.spec import Prior, Spec
from bayes_prml.core.terms.candidates import KernelCandidates
from bayes_prml.core.workers import Workers
from bayes_prml.selection import widths
from bayes_prml.selection.splitters import Validation


@pytest.mark.parametrize("memory", [2**30, 2**14], ids=["stored", "recomputed"])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_kernels_on_any_centres_compete_with_columns(kernel, memory):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(230, 3)) + np.array([0, 0, 50])
    rows, centres, settings = np.arange(200), np.arange(200, 230), KernelSettings(kernel, 1.0, 3, 0.0)
    bump = settings.build(X).block(*(settings.build(X).prepare(part) for part in (X[[207]], X)))[0]
    truth = 5 * bump + 2 * X[:, 2]

    class OnOtherCentres:
        def candidates(self, spec, observed, workers):
            return KernelCandidates(settings, X, observed.first, centres)

    data = Data.of(X, truth + 0.01 * rng.normal(size=230), np.isin(np.arange(230), rows) * 1.0)
    model = fit(Spec((OnOtherCentres(), Columns()), prior=Prior(sparsity=8.0)), data, Workers(memory=memory))
    assert (model.functions[0].rows.tolist(), model.functions[1].columns.tolist()) == ([207], [2])
    np.testing.assert_allclose(model.weights, [[5, 2]], atol=0.05)
    np.testing.assert_allclose(model.predictive(X, Workers()).mean(), truth, atol=0.05)


def test_an_estimator_stores_what_the_core_returns(wave):
    X, y = wave
    spec = Spec((Kernels("rbf", 0.5),), Response(transform="log", noise="varying"))
    direct = fit(spec, Data.of(X, np.exp(y)))
    model = RVR(gamma=0.5, transform="log", noise="varying", variance="book").fit(X, np.exp(y))
    np.testing.assert_array_equal(
        direct.predictive(X, Workers()).interval(0.9), model.predict_distribution(X).interval(0.9)
    )
    assert direct.diagnostics.log_evidence == model.log_evidence_


def test_a_whole_fit_does_not_load_scikit_learn():
    code = """
import sys, numpy as np
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.bases import Effects, Kernels
from bayes_prml.core.sparse.fit import fit
from bayes_prml.core.sparse.spec import Spec
X = np.random.default_rng(0).normal(size=(50, 2))
assert fit(Spec((Kernels(), Effects(("linear", "products")))), Data.of(X, X[:, 0] * X[:, 1])).diagnostics.converged
assert not {"sklearn", "pandas"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@dataclass(frozen=True, eq=False)
class WithWind(Data):
    wind: np.ndarray | None = None


@pytest.mark.parametrize("solver", ["sequential", "staged"])
def test_a_new_field_of_the_rows_reaches_the_family_in_every_fold_and_block(solver, monkeypatch):
    rng, seen = np.random.default_rng(0), []

    class Watched(Poisson):
        def log_normaliser(self):
            seen.append(len(self.observed.y))
            np.testing.assert_array_equal(
                self.observed.given.wind, self.observed.inputs[self.observed.row, 0]
            )
            return super().log_normaliser()

    monkeypatch.setitem(FAMILIES, "watched", Watched)
    monkeypatch.setattr("bayes_prml.core.sparse.staged.learning.FIRST_ROWS", 50)
    X = rng.normal(size=(200, 1)).round(1 + 5 * (solver == "staged"))
    data = WithWind.of(X, rng.poisson(np.exp(X[:, 0])) * 1.0, rng.choice([0.0, 1, 2], 200), wind=X[:, 0])
    width = widths.LearnedWidth("rbf", False, Validation(), None, 1024)
    fit(Spec((Kernels("rbf", width),), Response("watched"), solver=Solver(solver)), data)
    assert max(seen) == np.count_nonzero(data.weights) > min(seen)
