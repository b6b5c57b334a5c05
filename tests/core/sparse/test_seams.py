"""Each seam takes a new part without a change to the others."""

import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from bayes_prml import RVC, RVR, SVC, SVR, PlattScaling, cross_check
from bayes_prml.checks.bayesian import likelihoods as checked
from bayes_prml.core import families as solved
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.solvers import sequential
from bayes_prml.core.sparse.learning import Rules, learn
from bayes_prml.core.terms.candidates import ColumnCandidates, KernelCandidates
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.workers import Workers
from bayes_prml.estimators.rvm.linear import SparseBayesRegressor
from bayes_prml.selection import cost as svm
from bayes_prml.selection import widths
from bayes_prml.selection.splitters import DealtKFold


@pytest.mark.parametrize("memory", [2**30, 2**14], ids=["stored", "recomputed"])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_kernels_on_any_centres_compete_with_columns(kernel, memory):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(230, 3)) + np.array([0, 0, 50])
    rows, centres, settings = np.arange(200), np.arange(200, 230), KernelSettings(kernel, 1.0, 3, 0.0)
    bump = settings.build(X).block(*(settings.build(X).prepare(part) for part in (X[[207]], X)))[0]
    truth = 5 * bump + 2 * X[:, 2]
    parts = [
        KernelCandidates(settings, X, rows, centres),
        ColumnCandidates(X, rows, np.ones(200), centre=True),
    ]
    dictionary = Dictionary(parts, 200, Workers(memory=memory), bias=True)
    observed = Observations(rows, truth[:200] + 0.01 * rng.normal(size=200), np.ones(200))
    solver = partial(sequential.maximise, tol=1e-3, max_rounds=100)
    model = learn(dictionary, observed, Rules("gaussian", {}, 8.0, 1e-3, 100), solver).model
    assert (model.functions[0].rows.tolist(), model.functions[1].columns.tolist()) == ([207], [2])
    np.testing.assert_allclose(model.weights, [[5, 2]], atol=0.05)
    np.testing.assert_allclose(model.predictive(X, Workers()).mean(), truth, atol=0.05)


@pytest.mark.parametrize("active", [[0, 3, 20], [0, 3, 20, 70, 75, 200, 500]], ids=["one class", "several"])
def test_a_rough_scan_of_many_classes_never_overstates_a_gain(active):
    rng = np.random.default_rng(0)
    X, rows = rng.normal(size=(60, 2)), np.arange(60)
    kernels = KernelCandidates(KernelSettings("rbf", 0.5, 3, 0.0), X, rows, rows)
    observed = Observations(rows, rows % 9, rng.uniform(0.5, 2, 60), n_classes=9)
    (softmax,) = solved.named("softmax").problems(Dictionary([kernels], 60, Workers(), bias=True), observed)
    posterior = softmax.posterior(
        softmax.design(np.array(active)), np.full(len(active), 0.1), np.zeros(len(active))
    )
    rough, exact = softmax.rough_scan(posterior), softmax.scan(posterior, np.arange(9 * 61))
    np.testing.assert_allclose(rough[:, 1:3], exact[:, 1:3], atol=1e-12)
    assert np.all(rough[:, 0] >= exact[:, 0] - 1e-12)
    assert np.allclose(rough[:61, 0], exact[:61, 0], atol=1e-12) == (max(active) < 61)


class WaitRegressor(SparseBayesRegressor):
    _likelihood = "example"

    def _restore(self, model):
        super()._restore(model)
        self.noise_precision_ = 1.0


@pytest.fixture
def add_the_manuals_file(tmp_path, monkeypatch):
    """Put one of the files that docs/architecture.md spells out into a package of likelihoods."""
    text = (Path(__file__).parents[3] / "docs" / "architecture.md").read_text(encoding="utf-8")
    solver_side, check_side = re.findall(r"^```py\n(.*?)^```", text, re.MULTILINE | re.DOTALL)

    def add(package):
        (folder := tmp_path / package.__name__).mkdir()
        (folder / "example.py").write_text(solver_side if package is solved else check_side, encoding="utf-8")
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])

    yield add
    solved.named.cache_clear()
    for package in (solved, checked):
        sys.modules.pop(f"{package.__name__}.example", None)


def test_the_manuals_new_likelihood_fits_and_is_checked(add_the_manuals_file):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 8))
    y = rng.exponential(np.exp(1 + 0.5 * X[:, 0] - 0.4 * X[:, 5]))
    with pytest.raises(ValueError, match="The solver has no likelihood named 'example'"):
        WaitRegressor().fit(X, y)

    add_the_manuals_file(solved)
    model = WaitRegressor().fit(X, y)
    peer = GammaRegressor(alpha=0).fit(X[:, model.support_], y)
    assert {0, 5} <= {*model.support_}
    # The prior shrinks a coefficient that is z deviations from 0 by 1/z of a deviation, and a kept one has z > 2.
    assert np.all(np.abs(model.coef_[model.support_] - peer.coef_) < model.coef_std_[model.support_] / 2)
    with pytest.raises(ValueError, match="The check has no likelihood named 'example'"):
        cross_check(model, X, y)

    add_the_manuals_file(checked)
    assert (result := cross_check(model, X, y, random_state=0)).passed, result
    model.coef_ *= 1.02
    assert cross_check(model, X, y, random_state=0).status == "failed"


def test_an_unknown_likelihood_is_never_checked_as_another():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = RVC().fit(X, y := np.digitize(X[:, 0], [-0.5, 0.5]))
    with pytest.raises(ValueError, match="no likelihood named 'ordinal'"):
        cross_check(model.set_params(multi_class="ordinal"), X, y)


@pytest.fixture
def subjects():
    """Twelve subjects of ten rows each. The first input names the subject, and the second is the time."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(120) % 12
    X = np.column_stack([groups, np.arange(120.0), rng.normal(size=120)])
    return X, np.sin(X[:, 2]) + 0.3 * rng.normal(size=120), groups


# One width cannot suit a name, a time and an input.
@pytest.mark.filterwarnings("ignore:With the best width")
@pytest.mark.parametrize("cv", [None, 3, GroupKFold(4)], ids=repr)
@pytest.mark.parametrize("kind", [RVR, RVC])
def test_the_width_search_never_splits_a_group(subjects, monkeypatch, kind, cv):
    X, y, groups = subjects
    seen, held_out = [], widths._held_out
    monkeypatch.setattr(widths, "_held_out", lambda *given: seen.append(given[2:]) or held_out(*given))
    weights = np.arange(120) % 7 > 0
    kind(gamma="learn", cv=cv).fit(X, y > 0 if kind is RVC else y, weights, groups=groups)
    assert seen
    for train, test in seen:
        assert not {*train.X[:, 0]} & {*test.X[:, 0]}
        assert sorted([*train.X[:, 1], *test.X[:, 1]]) == np.flatnonzero(weights).tolist()


def test_the_svms_search_follows_the_splitter(subjects, monkeypatch):
    X, y, _ = subjects
    seen, path = [], svm._path
    monkeypatch.setattr(svm, "_path", lambda *given: seen.extend(given[3]) or path(*given))
    svm.search_svm(SVR(gamma=0.1), X, y, cv=TimeSeriesSplit(3))
    assert [(train.max(), test.min()) for train, test in seen] == [(29, 30), (59, 60), (89, 90)]


@pytest.mark.parametrize("cv", [4, GroupKFold(4)], ids=repr)
def test_platts_folds_keep_groups_whole_and_can_be_checked(subjects, monkeypatch, cv):
    X, y, groups = subjects
    fitted, fit = [], SVC.fit
    with monkeypatch.context() as patch:
        patch.setattr(SVC, "fit", lambda model, X, y: fitted.append(X[:, 0].astype(int)) or fit(model, X, y))
        model = PlattScaling(SVC(gamma=[0, 0, 1]), cv=cv).fit(X, y > 0, groups=groups)
    assert len(fitted) == 5
    assert {count for rows in fitted for count in np.bincount(rows)} == {0, 10}
    assert (result := cross_check(model, X, y > 0, groups=groups)).passed, result


def test_the_splitter_holds_each_group_out_once(subjects):
    X, _, groups = subjects
    folds = list(DealtKFold(5, stratify=True, seed=3).split(X, groups % 3, groups))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(120))
    for train, test in folds:
        assert not {*groups[train]} & {*groups[test]}
        assert {*groups[train] % 3} == {0, 1, 2}
