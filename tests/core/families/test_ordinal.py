"""Ordered classes, against the cumulative-logit model that made them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from bayes_prml import RVC, AutoRVC

GRADES, CUTS = ["poor", "fair", "good", "best"], np.array([-1.5, 0.0, 2.0])


def graded(n, seed):
    """Return the inputs, the grades, and their true probabilities in rising order."""
    rng = np.random.default_rng(seed)
    score = (X := rng.uniform(-2, 2, (n, 2)))[:, 0] + np.sin(2 * X[:, 1])
    y = np.array(GRADES)[np.digitize(score + rng.logistic(size=n), CUTS)]
    return X, y, np.diff(expit(CUTS - score[:, None]), prepend=0, append=1)


def test_the_order_gives_better_probabilities_than_a_softmax():
    (X, y, _), (new, _, truth) = graded(500, 0), graded(1000, 1)
    ordered, softmax = AutoRVC(order=GRADES).fit(X, y), RVC(precisions="tied").fit(X, y)
    rising = np.searchsorted(ordered.classes_, GRADES)
    errors = [np.abs(each.predict_proba(new)[:, rising] - truth).mean() for each in (ordered, softmax)]
    assert errors[0] < min(0.04, errors[1])
    assert_allclose(ordered.predict_proba(50 * new).sum(axis=1), 1)
    assert "'poor' | -1." in ordered.summary().facts["Order"]


def test_every_way_to_give_the_order_gives_one_model():
    X, y, _ = graded(120, 0)
    expected, table = AutoRVC(order=GRADES).fit(X, y).predict_proba(X), pd.DataFrame(X, columns=["a", "b"])
    for target in (
        pd.Series(pd.Categorical(y, ["unused", *GRADES], ordered=True)),
        pl.Series(y, dtype=pl.Enum(GRADES)),
    ):
        assert_allclose(AutoRVC().fit(table, target).predict_proba(table), expected, atol=1e-6)
    assert_allclose(AutoRVC(order=GRADES[::-1]).fit(X, y).predict_proba(X), expected, atol=0.01)
    assert AutoRVC().fit(X, pd.Categorical(y, GRADES)).choices_["likelihood"].item() == "ovr"


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (AutoRVC(order=GRADES[1:]), "leaves out 'poor'"),
        (AutoRVC(order=[*GRADES, "poor"]), "each class once"),
        (AutoRVC(order="poor,fair,good,best"), "each class once"),
        (RVC(order=GRADES), "order needs precisions='tied'"),
    ],
)
def test_a_faulty_order_is_refused(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(*graded(60, 0)[:2])
