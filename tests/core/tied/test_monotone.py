"""A monotone effect holds for every row and every value, and costs little where it is true."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from bayes_prml import AutoRVC, AutoRVR

TARGETS = {
    "plain": lambda z: z,
    "skewed": np.exp,
    "floor": lambda z: np.maximum(z, 0),
    "counts": lambda z: np.floor(np.exp(z / 2)),
    "classes": lambda z: z > 0,
    "order": lambda z: pd.Series(pd.cut(z, [-99, -0.5, 0.5, 99], labels=["c", "a", "b"])),
}


def applicants(rng, n):
    gappy = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n))
    columns = {"income": rng.lognormal(size=n), "age": rng.integers(20, 70, n), "other": gappy}
    return pd.DataFrame(columns | {"job": rng.choice([*"xyz"], n)})


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", TARGETS)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_no_row_breaks_it_even_where_the_truth_does(kind, seed):
    X = applicants(rng := np.random.default_rng(seed), 200)
    z = (
        np.sin(2 * np.log(X["income"])) * (1 + (X["job"] == "x"))
        + X["other"].fillna(0) * (X["age"] - 45) / 20
    )
    y, ways = TARGETS[kind](z.to_numpy() + rng.normal(0, 0.3, 200)), {"income": 1, "age": -1}
    model = (AutoRVC if kind in ("classes", "order") else AutoRVR)(monotonic_cst=ways).fit(X, y)
    rows = applicants(rng, 25).assign(other=lambda rows: 5 * rows["other"], job=[*"xyzw", None] * 5)
    for name, way in ways.items():
        values = np.sort(
            np.r_[rng.choice(X[name], 60) + rng.normal(0, 0.1, 60), 100 * rng.standard_cauchy(20), 1e9, -1e9]
        )
        moved = rows.loc[rows.index.repeat(len(values))].assign(**{name: np.tile(values, len(rows))})
        if kind == "order":  # The chance of the top class rises, and that of the bottom one falls.
            curves = model.predict_proba(moved)[:, 1:].T * [[1], [-1]]
        else:
            curves = model.predict_proba(moved)[:, 1] if kind == "classes" else model.predict(moved)
        assert (way * np.diff(curves.reshape(-1, len(values)))).min() >= -1e-12 * np.abs(curves).max()


@pytest.mark.parametrize(
    "truth",
    [
        lambda a, b, c: 2 * np.sqrt(a) + np.sin(6 * c) + b * c,
        lambda a, b, c: 3 * expit(6 * (a + b + c - 1.5)),
    ],
    ids=["product", "ridge"],
)
def test_a_true_constraint_costs_next_to_nothing_and_the_bands_cover(truth):
    rng = np.random.default_rng(0)
    X, new = rng.uniform(size=(500, 4)), rng.uniform(size=(4000, 4))
    y, fresh = (truth(*each.T[:3]) + rng.normal(0, 0.4, len(each)) for each in (X, new))
    held, free = AutoRVR(monotonic_cst=[1, 1, 0, 0]).fit(X, y), AutoRVR().fit(X, y)
    assert np.std(held.predict(new) - fresh) < 1.01 * np.std(free.predict(new) - fresh)
    low, high = held.predict_distribution(new, include_noise=False).interval(0.95)
    assert np.mean((low < truth(*new.T[:3])) & (truth(*new.T[:3]) < high)) > 0.9
    assert_allclose(held.explain(new[:50]).sum(axis=1), held.predict(new[:50]))


def test_the_order_of_two_classes_says_which_one_rises():
    X = np.linspace(0, 1, 60)[:, None]
    y = np.where(np.random.default_rng(0).random(60) < X[:, 0], "bad", "good")
    chances = AutoRVC(monotonic_cst={0: 1}, order=["good", "bad"]).fit(X, y).predict_proba(X)[:, 0]
    assert np.diff(chances).min() >= 0
    assert np.ptp(chances) > 0.5


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (AutoRVR(monotonic_cst={"job": 1}), "'job' holds categories"),
        (AutoRVR(monotonic_cst={"salary": 1}), "'salary', which is no column"),
        (AutoRVR(monotonic_cst={"age": 2}), "must be 1, -1 or 0 for 'age'"),
        (AutoRVR(monotonic_cst=[1, 0]), "each of the 4 columns"),
        (AutoRVR(monotonic_cst={"age": 1}, max_functions=9), "cannot be combined with max_functions"),
        (AutoRVC(monotonic_cst={"age": 1}), "two classes or ordered ones"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(applicants(np.random.default_rng(0), 60), np.arange(60) % 3)
