import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bayes_prml.evaluation.splits import inner_folds, plan_splits
from bayes_prml.tables.dataset import Rows


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(2, 40), st.integers(0, 99))
def test_every_row_is_held_out_once_and_every_class_is_always_fitted(sizes, folds, seed):
    sizes = np.array([2, *sizes])
    y = np.repeat(np.arange(len(sizes)), sizes)
    plan = plan_splits(Rows.of(y, y), stratify=True, folds=folds, seed=seed)
    held_out = np.concatenate([split.test for split in plan.splits])
    assert sorted(held_out) == np.flatnonzero(sizes[y] > 1).tolist()
    assert plan.unscored_classes == tuple(map(str, np.flatnonzero(sizes == 1)))
    for split in plan.splits:
        assert sorted([*split.train, *split.test]) == list(range(len(y)))
        assert set(y[split.train]) == set(y)
        assert (np.bincount(y[split.test], minlength=len(sizes)) <= np.ceil(sizes / folds)).all()


def test_a_sorted_table_is_shuffled():
    y = np.arange(20_000.0)
    (split,) = plan_splits(Rows.of(y, y), stratify=False, folds=None, seed=0).splits
    assert len(split.test) == 4_000
    assert np.histogram(split.test, 4)[0].min() > 900


KEYED = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2)), min_size=4, max_size=60)


def all_folds(rows, stratify):
    outer = plan_splits(rows, stratify=stratify, folds=None, seed=0).splits
    return [(one.train, one.test) for one in outer] + inner_folds(rows, stratify=stratify)


@given(KEYED, st.booleans())
def test_no_fold_splits_a_group_or_looks_ahead(pairs, stratify):
    key, y = np.array(pairs).T
    for train, test in all_folds(Rows.of(y, y, groups=key), stratify):
        assert not {*key[train]} & {*key[test]}
    for train, test in all_folds(Rows.of(y, y, times=key), stratify):
        assert key[train].max() < key[test].min()


@given(KEYED, st.sampled_from(["groups", "times"]))
def test_no_class_is_scored_that_was_not_fitted(pairs, field):
    key, y = np.array(pairs).T
    for train, test in all_folds(Rows.of(y, y, **{field: key}), stratify=True):
        assert {*y[test]} <= {*y[train]}
