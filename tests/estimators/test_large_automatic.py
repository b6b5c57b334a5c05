"""Tables past the size of the sample give one model, in memory and from Dask, however they are sorted."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from bayes_prml import RVR, AutoRVC, AutoRVR
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.staged.rows import LocalRows
from bayes_prml.core.tied.sample import SAMPLE_ROWS, draw
from bayes_prml.core.workers import Workers

N = 30_000
rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (N, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.3, N)
TABLE = pd.DataFrame(
    {"a": X[:, 0], "b": X[:, 1], "shop": rng.choice([*"xyz"], N), "years": rng.uniform(0.5, 2, N)}
)
TABLE["day"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(N) // 100, "D")).strftime("%d/%m/%Y")
TABLE["amount"] = Y + (TABLE["shop"] == "x")
TABLE["claims"] = rng.poisson(TABLE["years"] * np.exp(Y / 3))
TABLE["grade"] = pd.cut(Y, [-9, -1, 1, 9], labels=["low", "mid", "high"])
TABLE.loc[[7, 20_000], "a"], TABLE.loc[[9, 21_000], "amount"] = np.nan, np.nan


def drawn(X, y, **more):
    options = {"classes": y.dtype.kind == "U", "grouped": "groups" in more}
    return draw(LocalRows(Data.of(X, y, **more), Workers()), (1,), **options)


def test_the_sample_has_all_that_is_rare_and_ignores_the_order_of_the_rows():
    own = np.random.default_rng(1)
    rows, y = np.c_[own.random(200_000), np.zeros(200_000)], own.integers(1, 99, 200_000).astype(float)
    rows[[5, 6, 7], 0], rows[[8, 9], 1], y[[10, 11, 12, 13]] = (-1, 2, np.nan), (1, 2), (0, 0.5, 50.5, 100)
    sample, order = drawn(rows, y).sample, own.permutation(len(y))
    assert {5, 6, 7, 8, 9, 10, 11, 13} <= {*sample.numbers}
    assert SAMPLE_ROWS <= len(sample) < SAMPLE_ROWS + 20
    assert_array_equal(np.sort(order[drawn(rows[order], y[order]).sample.numbers]), sample.numbers)
    assert np.sum(drawn(rows, np.where(np.arange(len(y)) < 150, "rare", "usual")).sample.y == "rare") >= 100


def test_few_different_inputs_are_all_in_the_sample_however_many_targets_they_have():
    rows = np.c_[np.arange(300_000) % 50, np.zeros(300_000)]
    table = drawn(rows, np.random.default_rng(1).normal(size=len(rows)))
    assert (len(np.unique(table.sample.X[:, 0])), table.is_whole) == (50, False)
    assert len(table.sample) < 100_000
    assert drawn(rows, rows[:, 0]).sample.weights.tolist() == [6000] * 50


def test_copies_of_a_large_table_count_once():
    once, thrice = (
        RVR(precisions="tied", kernel=None)
        .fit(np.tile(X, (k, 1)), np.tile(Y, k))
        .predict_distribution(X[:20], include_noise=False)
        for k in (1, 3)
    )
    assert_allclose([thrice.mean(), thrice.std()], [once.mean(), once.std()], rtol=1e-3)


def test_threads_change_no_digit():
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(AutoRVR().fit(X, Y).predict(X[:5000], return_std=True))
    assert_array_equal(*found)


def test_arrays_give_the_model_of_memory_in_any_order():
    here, order = AutoRVR().fit(X, Y), np.random.default_rng(1).permutation(N)
    there = AutoRVR().fit(da.from_array(X[order], chunks=(7000, 1)), Y[order])
    assert_allclose(there.predict(X[:50], return_std=True), here.predict(X[:50], return_std=True), atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "target", "roles"),
    [(AutoRVR, "amount", {}), (AutoRVR, "claims", {"exposure": "years"}), (AutoRVC, "grade", {})],
)
def test_frames_give_the_model_of_memory(kind, target, roles):
    inputs, models = ["a", "b", "shop", "day", "years"], []
    for table in (TABLE, dd.from_pandas(TABLE, npartitions=4)):
        with pytest.warns(UserWarning) as caught:  # noqa: PT030
            models.append(
                kind(interactions=False).fit(
                    table[inputs], table[target], **{k: table[v] for k, v in roles.items()}
                )
            )
        assert (
            "Dropped 2 rows without 'amount' (rows 9, 21000)." in map(str, (each.message for each in caught))
        ) == (target == "amount")
    here, there = (getattr(each, "predict_proba", each.predict)(TABLE[inputs][:50]) for each in models)
    assert_allclose(there, here, atol=1e-7)
    assert {*models[0].notices_} == {*models[1].notices_}
    assert models[1].target == target


@pytest.mark.slow
@pytest.mark.parametrize("n_groups", [30, 1500])
def test_groups_leave_the_curve_as_unsure_as_their_number_says(n_groups):
    """The input is the group's own, so its line is known only as well as from one row of each."""
    own, groups = np.random.default_rng(1), np.arange(N) % n_groups
    x, effect = own.normal(size=(2, n_groups))[:, groups]
    rows, y = np.c_[x, X[:, 0]], x + effect + own.normal(0, 0.2, N)
    model = AutoRVR(interactions=False, fixed={"noise": "constant"})
    here = model.fit(rows, y, groups=groups).predict(rows[:50], return_std=True)
    sigma = model.estimator_.sigma_
    assert np.sqrt(sigma[0, 0]) == pytest.approx(n_groups**-0.5, rel=0.5)
    lazy = [da.from_array(each, chunks=9000) for each in (rows, y, groups)]
    assert_allclose(model.fit(*lazy[:2], groups=lazy[2]).predict(rows[:50], return_std=True), here, atol=1e-6)
