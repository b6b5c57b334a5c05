"""The encoding against scikit-learn's, and what happens to a table at prediction."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bayes_prml.errors import InputError
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.parsing.notices import sentences

TRAINING = """size;colour;day;code;y
1,5 kg;red;13/01/2024;007;1
2,5 kg;blue;01/02/2024;x;4
;red;15/02/2024;007;2,5
4 kg;green;02/03/2024;y;8
6 kg;red;20/03/2024;x;3
3 kg;blue;05/04/2024;y;7
3 kg;green;23/02/2024;y;7
"""


@pytest.fixture(scope="module")
def model(table_of):
    data = prepare(table_of(TRAINING), "y")
    return TableModel(LinearRegression(), columns=data.columns).fit(data.X, data.y)


def test_encoding_equals_scikit_learns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(40) < 0.2, np.nan, rng.normal(5, 3, 40)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 40), "D"),
            "colour": rng.choice(["red", "green", "blue"], 40),
            "sex": rng.choice(["f", "m"], 40),
        }
    )
    numbers = np.column_stack([frame["x"], frame["day"].map(pd.Timestamp.toordinal)])
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(numbers)
    indicators = OneHotEncoder(drop="if_binary", sparse_output=False).fit_transform(frame[["colour", "sex"]])
    encoder = ColumnEncoder().fit(frame)
    np.testing.assert_allclose(encoder.transform(frame), np.hstack([scaled, indicators]), atol=1e-11)
    assert list(encoder.get_feature_names_out())[1:] == [
        "day",
        "colour=blue",
        "colour=green",
        "colour=red",
        "sex=m",
    ]
    assert encoder.widths == [1, 1, 3, 1]


@pytest.mark.parametrize("scale", [1e-200, 1e140])
def test_standardising_does_not_depend_on_the_scale(scale):
    encoded = ColumnEncoder().fit_transform(pd.DataFrame({"x": [scale, 3 * scale]}))
    np.testing.assert_allclose(encoded.ravel(), [-1, 1])


def test_a_fold_learns_only_from_its_own_rows(table_of):
    data = prepare(table_of(TRAINING), "y", columns=["size"])
    plain = make_pipeline(SimpleImputer(strategy="median"), LinearRegression())
    np.testing.assert_allclose(
        cross_val_predict(TableModel(LinearRegression(), columns=data.columns), data.X, data.y, cv=3),
        cross_val_predict(plain, data.X, data.y, cv=3),
    )


def test_a_fold_may_lack_a_category_or_a_whole_column(table_of):
    data = prepare(table_of("x,c,y\n,a,1.5\n,a,2\n,b,3\n1,c,4\n2,,5\n3,b,6\n"), "y")
    encoder = ColumnEncoder(columns=data.columns).fit(data.X.iloc[:3])
    np.testing.assert_allclose(encoder.transform(data.X.iloc[3:5]), [[1, 1 / 3], [2, 1 / 3]])


def test_a_frame_from_plain_pandas_predicts_the_same(model, table_of):
    frame = pd.read_csv(io.StringIO(TRAINING), sep=";").rename(columns=str.upper).iloc[:, ::-1]
    np.testing.assert_array_equal(
        model.predict(frame), model.predict(model.encoder_.read(table_of(TRAINING)))
    )


def test_labels_that_pandas_takes_for_numbers_or_booleans(table_of):
    content = "code,flag,y\n01,TRUE,1.5\n02,FALSE,2\n,TRUE,4\n01,FALSE,3\n02,TRUE,5\n"
    data = prepare(table_of(content), "y", categorical=["code"])
    encoder = ColumnEncoder(columns=data.columns).fit(data.X)
    np.testing.assert_array_equal(
        encoder.transform(pd.read_csv(io.StringIO(content))), encoder.transform(data.X)
    )


def test_a_missing_column_is_named(model, table_of):
    with pytest.raises(InputError, match=r"lacks 2 columns .*: 'colour', 'code'. Did you mean 'color'"):
        model.encoder_.read(table_of("size,color,day\n1,red,2024-01-01\n"))


def test_one_column_does_not_stand_for_two():
    encoder = ColumnEncoder().fit(pd.DataFrame({"x": [1, 2], "X": [3, 5]}))
    with pytest.raises(InputError, match=r"lacks 1 column .*'X'"):
        encoder.transform(pd.DataFrame({"x": [1]}))


def test_new_categories_gaps_and_far_rows_are_reported(model, table_of):
    content = "size,colour,day,code\n3,RED,2024-02-01,7\n3,pink,2024-02-01,x\n90,red,,x\n"
    X = model.encoder_.read(table_of(content))
    new, gap, far = sentences(X.notices)
    assert "column 'colour', row 3: the model has not seen the category 'pink'" in new
    assert gap == "Filled 1 gap in 'day' with the training median, 2024-02-23."
    assert "column 'size': 1 value (row 4) far outside the training range, 1.5 to 6" in far
    np.testing.assert_allclose(model.encoder_.transform(X)[:2, 1:4], [[0, 0, 1], [2 / 7, 2 / 7, 3 / 7]])
    with pytest.warns(UserWarning, match="'pink'"):
        raw = model.predict(pd.read_csv(io.StringIO(content)))
    np.testing.assert_array_equal(raw, model.predict(X))


def test_ambiguous_cells_follow_the_training_table_with_a_notice(model, table_of):
    content = "size;colour;day;code\n1,250;red;01/03/2024;x\n"
    X = model.encoder_.read(table_of(content))
    assert (X.frame["size"][2], X.frame["day"][2]) == (1.25, pd.Timestamp("2024-03-01"))
    assert "--decimal" in sentences(X.notices)[0]
    assert "--month-first" in sentences(X.notices)[1]
    X = model.encoder_.read(table_of(content, day_first=False, decimal="."))
    assert (X.frame["size"][2], X.frame["day"][2]) == (1250, pd.Timestamp("2024-01-03"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1500 g;red;2024-01-01;x", "'1500 g' is in 'g', but the model was fitted on numbers in 'kg'"),
        ("big;red;2024-01-01;x", "'big' is not a finite number"),
        ("1.250;red;2024-01-01;x", "'1.250' is ambiguous"),
        ("1;red;2024;x", "'2024' is not a date"),
    ],
)
def test_cells_unlike_the_training_table_are_refused(model, table_of, row, message):
    with pytest.raises(InputError, match=f"row 2: {message}"):
        model.encoder_.read(table_of(f"size;colour;day;code\n{row}\n"))


def test_it_is_the_kind_of_estimator_that_it_wraps(model):
    frame = pd.DataFrame({"x": [0, 1, 2, 3]})
    classifier = TableModel(LogisticRegression()).fit(frame, ["a", "a", "b", "b"])
    assert is_classifier(classifier)
    assert list(classifier.classes_[classifier.predict_proba(frame).argmax(axis=1)]) == ["a", "a", "b", "b"]
    assert classifier.score(frame, ["a", "b", "b", "b"]) == 0.75
    assert is_regressor(model)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "classes_")
    with pytest.raises(ValueError, match="X must be one too, or an array with its 4 columns"):
        model.predict(np.ones((1, 3)))


def test_a_constant_deviation():
    frame = pd.DataFrame({"x": [0, 1, 2]})
    model = TableModel(LinearRegression()).fit(frame, [1, 3, 5])
    model.deviation_ = 0.5
    np.testing.assert_allclose(model.predict(frame, return_std=True), [[1, 3, 5], [0.5] * 3])


def test_percentages_that_have_lost_their_sign_are_not_taken_for_fractions():
    encoder = ColumnEncoder(as_codes=True).fit(pd.DataFrame({"rate": ["5%", "12%", "30%"]}))
    assert encoder.transform(pd.DataFrame({"rate": [0.12, 0.9]})).ravel().tolist() == [0.12, 0.9]
    for cells in ([12], ["12"]):
        with pytest.raises(InputError, match="'12' has no percent sign"):
            encoder.transform(pd.DataFrame({"rate": cells}))
