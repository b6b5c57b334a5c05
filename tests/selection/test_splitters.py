"""A caller's groups and splitter reach every search."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from bayes_prml import RVC, RVR, SVC, SVR, PlattScaling, cross_check
from bayes_prml.core.data import Data
from bayes_prml.selection import cost, widths
from bayes_prml.selection.splitters import DealtKFold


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
    monkeypatch.setattr(widths, "_held_out", lambda *given: seen.append(given[3:]) or held_out(*given))
    weights = np.arange(120) % 7 > 0
    kind(gamma="learn", cv=cv).fit(X, y > 0 if kind is RVC else y, weights, groups=groups)
    assert seen
    for train, test in seen:
        assert not {*train.X[:, 0]} & {*test.X[:, 0]}
        assert sorted([*train.X[:, 1], *test.X[:, 1]]) == np.flatnonzero(weights).tolist()


def test_the_svms_search_follows_the_splitter(subjects, monkeypatch):
    X, y, _ = subjects
    seen, path = [], cost._path
    monkeypatch.setattr(cost, "_path", lambda *given: seen.extend(given[3]) or path(*given))
    cost.search_svm(SVR(gamma=0.1), Data.of(X, y), cv=TimeSeriesSplit(3))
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
