import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bayes_prml.evaluation.splits import plan_splits
from bayes_prml.workflows.scoring import _rms_of_the_others


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(2, 40), st.integers(0, 99))
def test_every_row_is_held_out_once_and_every_class_is_always_fitted(sizes, folds, seed):
    sizes = np.array([2, *sizes])
    y = np.repeat(np.arange(len(sizes)), sizes)
    plan = plan_splits(y, stratify=True, folds=folds, seed=seed)
    held_out = np.concatenate([split.test for split in plan.splits])
    assert sorted(held_out) == np.flatnonzero(sizes[y] > 1).tolist()
    assert plan.unscored_classes == tuple(map(str, np.flatnonzero(sizes == 1)))
    for split in plan.splits:
        assert sorted([*split.train, *split.test]) == list(range(len(y)))
        assert set(y[split.train]) == set(y)
        assert (np.bincount(y[split.test], minlength=len(sizes)) <= np.ceil(sizes / folds)).all()


def test_a_sorted_table_is_shuffled():
    (split,) = plan_splits(np.arange(20_000.0), stratify=False, folds=None, seed=0).splits
    assert len(split.test) == 4_000
    assert np.histogram(split.test, 4)[0].min() > 900


def test_no_row_widens_its_own_svr_interval():
    residuals = np.array([1.0, -2.0, 30.0, 0.5])
    expected = [np.sqrt(np.mean(np.delete(residuals, row) ** 2)) for row in range(4)]
    np.testing.assert_allclose(_rms_of_the_others(residuals), expected)
