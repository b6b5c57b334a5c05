"""A saved model comes back whole, and any other file gets a clear refusal."""

import io
import json
import pickle
import zipfile
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from bayes_prml import (
    RVC,
    RVR,
    SVC,
    SVR,
    BayesianPolynomialRegressor,
    PlattScaling,
    PolynomialRegressor,
    SparseBayesClassifier,
    SparseBayesRegressor,
    limits,
    load,
    save,
)
from bayes_prml.errors import InputError
from bayes_prml.persistence import model_file
from bayes_prml.tables.model import TableModel

X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["größe", "$x$"])
VALUES = np.sin(X["größe"]) + 0.1 * np.random.default_rng(1).normal(size=30)
SIDE = X["größe"].to_numpy() > 0
THIRD = np.digitize(X["größe"], [-0.4, 0.4])


def assert_same(left, right):
    assert type(left) is type(right)
    if isinstance(left, BaseEstimator):
        assert_same(vars(left) | {"findings_": ()}, vars(right) | {"findings_": ()})  # These are never saved.
    elif is_dataclass(left):
        for field in fields(left):
            assert_same(getattr(left, field.name), getattr(right, field.name))
    elif isinstance(left, dict):
        assert left.keys() == right.keys()
        for key in left:
            assert_same(left[key], right[key])
    elif isinstance(left, tuple):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    elif isinstance(left, np.ndarray):
        np.testing.assert_array_equal(left, right, strict=True)
    else:
        assert left == right


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (PolynomialRegressor(3, penalty=np.float32(0.5)), VALUES),
        (BayesianPolynomialRegressor("evidence"), VALUES),
        (RVR(gamma=np.array([0.5, 0.1]), variance="augmented"), VALUES),
        (RVC(class_weight={0: 2.0, np.int64(1): 1, 2: 1}, gamma=[0.5, 0.1]), THIRD),
        (RVC(), SIDE),
        (SVC(C=np.inf, kernel="linear"), np.where(SIDE, "ja", "nö").astype(object)),
        (SVR(), VALUES),
        (SparseBayesRegressor(), VALUES),
        (SparseBayesClassifier(), THIRD),
        (SparseBayesClassifier(fit_intercept=False, sparsity=1), SIDE),
        (PlattScaling(SVC(), cv=3), np.array(["a", "b", "c"])[THIRD]),
        (TableModel(RVR()), VALUES),
    ],
    ids=lambda value: type(value).__name__,
)
def test_everything_survives(tmp_path, model, y):
    model = clone(model).fit(X, y)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_same(loaded, model)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)


def test_what_cannot_be_saved_leaves_no_file(tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(ValueError, match="callable kernel"):
        save(PlattScaling(SVC(kernel=lambda A, B: A @ B.T), cv=2).fit(X, SIDE), path)
    with pytest.raises(ValueError, match="of type Ridge"):
        save(Ridge().fit(X, VALUES), path)
    with pytest.raises(NotFittedError):
        save(RVR(), path)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def model():
    return TableModel(PolynomialRegressor(2)).fit(X, VALUES)


@pytest.fixture(scope="module")
def content(model):
    return model_file.model_bytes(model)


@pytest.fixture(scope="module")
def load_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.npz"

    def read(content):
        path.write_bytes(content)
        return load(path)

    return read


def rewritten(content, change, *, sign=False):
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").item())
    change(header, arrays)
    if sign:
        header["sha256"] = model_file._digest(header["model"], arrays)
    np.savez(out := io.BytesIO(), header=json.dumps(header), **arrays)
    return out.getvalue()


COEF = "model.estimator_.coef_"


def inner(header):
    return header["model"]["attributes"]["estimator_"]


def test_an_argument_newer_than_the_file_takes_its_default(model, content, load_bytes):
    older = rewritten(content, lambda header, _: inner(header)["parameters"].pop("penalty"), sign=True)
    assert_same(load_bytes(older), model)


def test_the_file_holds_only_the_attributes_of_the_schema(tmp_path):
    model = RVR(variance="augmented").fit(X, VALUES)
    model.note_ = "fitted on Tuesday"
    save(model, tmp_path / "model.npz")
    assert vars(load(tmp_path / "model.npz")).keys() == vars(model).keys() - {"note_"}


def test_a_users_own_attribute_in_a_file_of_version_2_still_opens(load_bytes):
    content = (Path(__file__).parent / "saved" / "v2" / "rvr.npz").read_bytes()
    noted = rewritten(
        content, lambda header, _: header["model"]["attributes"].update(note_="Tuesday"), sign=True
    )
    assert load_bytes(noted).note_ == "Tuesday"


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (lambda header, _: header.update(format_version=4), False, "format version 4.*Upgrade"),
        (lambda header, _: header.update(format_version="1"), False, "no format version"),
        (lambda header, _: header.pop("format"), False, "another program's"),
        (lambda _, arrays: arrays.pop(COEF), False, "checksum"),
        (lambda _, arrays: arrays.update({COEF: arrays[COEF] + 1}), False, "checksum"),
        (lambda header, _: header["model"]["attributes"].pop("encoder_"), False, "checksum"),
        (lambda header, _: header["model"].update(estimator="Popen"), True, "names the class 'Popen'"),
        (
            lambda header, _: header["model"]["attributes"].update(predict=1),
            True,
            "more than fitted attributes",
        ),
        (
            lambda header, _: header["model"]["attributes"].update(__class__=1),
            True,
            "more than fitted attributes",
        ),
        (lambda header, _: header["model"]["attributes"].pop("encoder_"), True, "lacks encoder_"),
        (lambda header, _: inner(header).update(fitted=None), True, "fitted record"),
        (lambda header, _: inner(header)["parameters"].update(new=1), True, "later release.*'new'.*Upgrade"),
        (lambda header, _: header.update(model=[1]), True, "damaged"),
    ],
)
def test_altered_files(content, load_bytes, change, sign, message):
    with pytest.raises(InputError, match=rf"model\.npz .*{message}"):
        load_bytes(rewritten(content, change, sign=sign))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_pickles_are_never_run(content, load_bytes, tmp_path):
    payload = Touch(tmp_path / "ran")
    inside = rewritten(content, lambda _, arrays: arrays.update({COEF: np.array([payload])}))
    for file in (inside, pickle.dumps(payload)):
        with pytest.raises(InputError, match="not a bayes-prml model file"):
            load_bytes(file)
    assert not payload.path.exists()


def test_other_files(load_bytes, tmp_path):
    np.savez(other := io.BytesIO(), x=np.ones(3))
    for file in (b"", b"x,y\n1,2\n", other.getvalue()):
        with pytest.raises(InputError, match="not a bayes-prml model file"):
            load_bytes(file)
    with pytest.raises(InputError, match="Cannot read"):
        load(tmp_path / "absent.npz")


def test_an_oversized_model_is_neither_unpacked_nor_written(model, content, load_bytes, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_MEGABYTES", replace(limits.MODEL_MEGABYTES, most=1))
    with zipfile.ZipFile(padded := io.BytesIO(content), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.npy", bytes(2**20))
    with pytest.raises(InputError, match="more than 1 MB"):
        load_bytes(padded.getvalue())
    monkeypatch.setattr(model, "deviation_", np.zeros(2**17))
    with pytest.raises(InputError, match="more than 1 MB"):
        model_file.model_bytes(model)


@given(place=st.floats(0, 1), removed=st.sampled_from([0, 1, 1, 9, 10**6]), inserted=st.binary(max_size=2))
def test_damage_never_gives_another_model(model, content, load_bytes, place, removed, inserted):
    at = int(place * len(content))
    try:
        loaded = load_bytes(content[:at] + inserted + content[at + removed :])
    except InputError as error:
        loaded = str(error)
    if isinstance(loaded, str):
        assert "model.npz" in loaded
    else:
        assert_same(loaded, model)


def places(node):
    """Yield every container of a JSON tree with each of its keys."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@given(
    st.floats(0, 1, exclude_max=True),
    st.sampled_from([None, -1, 1e300, "", [], {}, {"array": COEF}, {"tuple": []}]),
)
def test_any_entry_of_a_header_may_be_wrong_under_a_right_checksum(model, content, load_bytes, place, value):
    def change(header, _):
        found = [*places(header["model"])]
        node, key = found[int(place * len(found))]
        node[key] = value

    try:
        loaded = load_bytes(rewritten(content, change, sign=True))
    except InputError as error:
        loaded = str(error)
    assert "model.npz" in loaded if isinstance(loaded, str) else type(loaded) is type(model)
