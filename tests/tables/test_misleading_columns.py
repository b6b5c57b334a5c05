"""Ordinary columns that are easy to misread. Each is judged by the error on new rows, against the true noise."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.metrics import root_mean_squared_error

from bayes_prml import RVR, AutoRVC, AutoRVR, SparseBayesRegressor
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.parsing.codes import gap_codes

N = 200
MODELS = {
    "automatic": lambda: AutoRVR(interactions=False),
    "linear": lambda: TableModel(SparseBayesRegressor()),
}
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(model, X, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return model.fit(X, y), " ".join(str(each.message) for each in caught)


def error(make, X, truth, rng, new=None):
    """Fit the first half with noise of deviation 1, and return the distance from the truth on the second."""
    model, _ = fitted(make(), X[: N // 2], truth[: N // 2] + rng.normal(size=N // 2))
    return root_mean_squared_error(truth[N // 2 :], model.predict((X if new is None else new)[N // 2 :]))


@every_model
@pytest.mark.parametrize("tick", [1, "x", True, pd.Timestamp("2024-01-31")])
def test_the_gaps_of_a_tick_box_are_its_information(make, rng, tick):
    ticked, x = rng.random(N) < 0.4, rng.normal(size=N)
    X = pd.DataFrame({"x": x, "box": pd.Series([tick if each else None for each in ticked])})
    assert error(make, X, x + 10 * ticked, rng) < 0.5


@every_model
def test_each_spelling_of_nothing_is_a_level_of_its_own(make, rng):
    effects = {"Low": 0, "High": 5, "None": 20, "NA": -10, "-": 12, None: -20}
    level = rng.choice([*effects], N)
    assert error(make, pd.DataFrame({"level": level}), np.array([effects[each] for each in level]), rng) < 0.5


@every_model
def test_an_empty_label_of_a_categorical_is_a_gap(make, rng):
    label = rng.choice(["a", "b", ""], N)
    X = pd.DataFrame({"label": pd.Categorical(label)})
    assert error(make, X, 10.0 * (label == "") + 3 * (label == "a"), rng) < 0.5


SPELLINGS = [(False, True), (0, 1), (0.0, 1.0), ("FALSE", "TRUE"), ("0", "1"), ("false", "1.0")]


@pytest.mark.parametrize("training", SPELLINGS[:5])
@pytest.mark.parametrize("dtype", [None, "category"])
def test_truth_values_and_numbers_are_the_same_values(rng, training, dtype):
    on = rng.integers(0, 2, 40)
    X = pd.DataFrame({"on": pd.Series([training[k] for k in on], dtype=dtype)})
    model, _ = fitted(MODELS["linear"](), X, 8 * on + rng.normal(0, 0.1, 40))
    for pair in SPELLINGS:
        assert_allclose(model.predict(pd.DataFrame({"on": pair})), [0, 8], atol=0.1)


@every_model
@pytest.mark.parametrize("codes", [[-999], [9999], [-999, -998, np.nan], [777.5], [0]])
def test_each_code_for_a_gap_has_an_effect_of_its_own(make, rng, codes):
    x, kind = rng.uniform(100, 110, N), rng.integers(0, 6, N)
    coded = np.select([kind == k for k in range(len(codes))], codes, x)
    truth = np.where(kind < len(codes), 40 - 25 * kind, 3 * (x - 105))
    assert error(make, pd.DataFrame({"x": coded}), truth, rng) < 0.6


@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray])
def test_a_code_gives_the_model_of_a_blank_and_is_named(rng, kind):
    X = rng.normal(size=(80, 2))
    y, X[::7, 0] = X.sum(axis=1) + rng.normal(0, 0.1, 80), np.nan
    coded, said = fitted(AutoRVR(), kind(np.nan_to_num(X, nan=-999)), y)
    assert "took -999 as a code for a gap" in said
    assert_allclose(coded.predict(kind(np.nan_to_num(X, nan=-999))), AutoRVR().fit(X, y).predict(X))
    assert "took -999" not in fitted(AutoRVR(keep_codes=True), kind(np.nan_to_num(X, nan=-999)), y)[1]


@pytest.mark.parametrize(
    ("others", "added", "in_an_input", "in_a_target"),
    [
        (np.arange(1, 6), [99] * 3, [99], [99]),
        (np.arange(0, 90_000, 500), [-999, -999], [-999], [-999]),
        (np.arange(1, 900), [-1] * 5, [-1], []),
        (np.arange(1000, 1050), [0] * 80, [0], []),
        (np.arange(0, 20), [-1] * 5, [], []),
        (np.arange(0, 99), [99] * 30, [], []),
        ([0, 1, 10], [100] * 9, [], []),
        (np.exp(np.arange(12)), [], [], []),
    ],
)
def test_what_counts_as_a_code(others, added, in_an_input, in_a_target):
    values = np.r_[others, added].astype(float)
    assert ([*gap_codes(values)], [*gap_codes(values, customary_only=True)]) == (in_an_input, in_a_target)


@pytest.mark.parametrize("kind", [AutoRVR, AutoRVC])
def test_a_code_in_the_target_is_refused_with_both_remedies(rng, kind):
    X, y = rng.normal(size=(40, 1)), np.r_[[-999] * 4, np.arange(36) % 3]
    with pytest.raises(ValueError, match=r"holds -999 in 4 rows.*NaN to drop.*keep_codes=True"):
        kind().fit(X, y)
    assert len(kind(keep_codes=True).fit(X, y).predict(X)) == 40


@pytest.mark.parametrize("name", ["NO", "index", "id"])
def test_a_measurement_is_kept_whatever_it_is_called(rng, name):
    values = rng.choice(5000, N, replace=False)
    X = pd.DataFrame({name: values, "other": np.r_[np.nan, rng.normal(size=N - 1)]})
    assert error(MODELS["automatic"], X, values / 100, rng) < 0.5


@pytest.mark.parametrize("step", [1, 37])
def test_an_identifier_that_follows_the_target_is_left_out_and_named(rng, step):
    x = rng.normal(size=N)
    order = np.argsort(y := x + rng.normal(size=N))
    X = pd.DataFrame({"x": x, "id": step * np.argsort(order)})
    model, said = fitted(MODELS["automatic"](), X, y)
    assert ([column.name for column in model.encoder_.columns_], "Left out 'id'" in said) == (["x"], True)


@pytest.mark.parametrize("copy", [lambda y: 3 - y / 1000, np.log, lambda y: np.round(y / 10)])
def test_a_copy_of_the_target_is_named(rng, copy):
    y = rng.lognormal(8, 0.5, N)
    X = pd.DataFrame({"near": y * rng.lognormal(0, 0.05, N), "copy": copy(y)})
    assert re.findall(r"'(\w+)' determines the target", fitted(MODELS["linear"](), X, y)[1]) == ["copy"]


def test_a_copy_of_the_classes_is_named(rng):
    y = rng.choice(["a", "b", "c"], 60)
    X = pd.DataFrame({"x": rng.normal(size=60), "status": np.char.add("is ", y)})
    assert "'status' determines the target" in fitted(AutoRVC(interactions=False), X, y)[1]


def test_a_duration_that_is_missing_from_the_target_drops_its_row(rng):
    X, hours = pd.DataFrame({"x": (x := rng.uniform(1, 9, 40))}), x + rng.normal(0, 0.1, 40)
    y = pd.Series(pd.to_timedelta(np.where(np.arange(40) % 8, hours, np.nan), "h"))
    model, said = fitted(MODELS["automatic"](), X, y)
    assert "Dropped 5 rows" in said
    assert_array_equal(model.predict(X), MODELS["automatic"]().fit(X[y.notna()], y.dropna()).predict(X))


@pytest.mark.parametrize("make", [*MODELS.values(), lambda: TableModel(RVR())])
def test_scikit_learns_choice_of_output_changes_nothing(make, rng):
    X = pd.DataFrame({"x": rng.normal(size=60), "c": rng.choice(["a", "b", "c"], 60)})
    y = X["x"] + rng.normal(size=60)
    with config_context(transform_output="pandas"):
        found = make().fit(X, y).predict(X)
    assert_array_equal(found, make().fit(X, y).predict(X))


@pytest.mark.parametrize("make", MODELS.values())
def test_new_rows_bring_their_known_errors(make, rng):
    table = pd.DataFrame({"x": rng.normal(size=80), "sd": rng.choice([0.1, 5.0], 80)})
    model = make().fit(table[["x"]], rng.normal(table["x"], table["sd"]), y_std=table["sd"])
    expected = np.hypot(model.predict(table[["x"]], return_std=True)[1], table["sd"])
    assert_allclose(model.predict(table, return_std=True)[1], expected)
    assert_allclose(model.predict_distribution(table).std(), expected)
    assert_allclose(model.predict(table, return_cov=True)[1].diagonal(), expected**2)


def test_an_estimator_that_takes_no_gaps_refuses_a_missing_duration():
    with pytest.raises(ValueError, match="y holds NaT"):
        RVR().fit([[0.0], [1.0], [2.0]], pd.to_timedelta([1, None, 3], "h").to_numpy())
