"""Both exports, run by ONNX Runtime and by a C compiler, against `predict`."""

import ctypes

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_prml import (
    RVC,
    RVR,
    SVC,
    SVR,
    AutoRVC,
    AutoRVR,
    BayesianPolynomialRegressor,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PlattScaling,
    PolynomialRegressor,
    SparseBayesClassifier,
    SparseBayesRegressor,
    export,
    load,
    save,
)
from bayes_prml.cli import main
from bayes_prml.tables.model import TableModel

rng = np.random.default_rng(0)
X = rng.uniform(0, 3, (150, 3))
NEW = np.vstack([X[:5], rng.uniform(-1, 4, (40, 3))])  # Some lie well outside the training rows.
Y = np.exp(np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 6 + rng.normal(0, 0.02 + 0.15 * X[:, 1]))
TWO = np.where(np.median(Y) < Y, "high", "low")
FOUR = np.digitize(Y, np.quantile(Y, [0.25, 0.5, 0.75])) * 10
TERMS = ("linear", "additive", "products")
KERNELS = ("rbf", "linear", "poly", "sigmoid", "laplacian", "spline")
HOSTILE = ['*/ #error "', "a\\", "??/", "naïve\n名前", "%s {{ x }}"]


@pytest.mark.parametrize(
    "model",
    [
        *(RVR(kernel=kernel, gamma=0.3, degree=2, sparsity=1) for kernel in KERNELS),
        RVR(gamma=[1.0, 0.0, 0.2], fit_intercept=False),
        RVR(variance="augmented", transform="log", noise="varying", terms=TERMS, sparsity=1, error_scale=1.2),
        RVR(kernel=None, terms=TERMS, transform="sqrt", variance="augmented", sparsity=1),
        RVR(nonnegative=True, variance="augmented"),
        RVR(likelihood="student", variance="augmented"),
        RVR(gamma=0.02, noise_precision=1e4),  # Its weights are huge, and all but cancel.
        RVR(sparsity=1e6),
        RVR(precisions="tied", noise="varying", transform="log"),
        RVR(precisions="tied", kernel="matern", noise="varying", max_functions=12),
        RVR(sparsity=1e6, fit_intercept=False),
        SparseBayesRegressor(),
        BayesianPolynomialRegressor(3),
        PolynomialRegressor(0),
        SVR(kernel="laplacian"),
        SVR(epsilon=100),
        make_pipeline(StandardScaler(), NuSVR()),
    ],
    ids=repr,
)
def test_amounts(agree, model):
    agree(model.fit(X, Y), NEW, Y.std(), level=0.9)


@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial"])
@pytest.mark.parametrize("scale", [1, 500])
def test_counts(agree, likelihood, scale):
    counts = np.random.default_rng(1).poisson(scale * Y)
    agree(
        RVR(likelihood=likelihood, gamma=0.3, sparsity=3 * scale**0.5).fit(X, counts), NEW[:20], counts.std()
    )


@pytest.mark.parametrize("labels", [TWO, FOUR], ids=["two", "four"])
@pytest.mark.parametrize(
    "model",
    [
        RVC(terms=TERMS, sparsity=1),
        RVC(multi_class="ovr", fit_intercept=False),
        SparseBayesClassifier(),
        RVC(precisions="tied"),
        RVC(precisions="tied", multi_class="ovr", max_functions=10),
        SVC(),
        NuSVC(decision_function_shape="ovo", break_ties=True),
        PlattScaling(make_pipeline(StandardScaler(), SVC(kernel="poly"))),
    ],
    ids=repr,
)
def test_classes(agree, model, labels):
    agree(model.fit(X, labels), NEW)


def test_one_class_a_precomputed_kernel_and_sparse_vectors(agree):
    agree(OneClassSVM(nu=0.2).fit(X), NEW[5:])
    agree(RVR(kernel="precomputed").fit(rbf_kernel(X), Y), rbf_kernel(NEW, X), Y.std())
    agree(SVC().fit(csr_array(X), np.median(Y) < Y), NEW)


def test_a_pipeline_keeps_the_error_bars_of_its_last_step(in_onnx):
    model = make_pipeline(StandardScaler(), RVR()).fit(X, Y)
    np.testing.assert_allclose(
        in_onnx(model).run(NEW)["std"], model.predict(NEW, return_std=True)[1], rtol=1e-9
    )


def as_numbers(frame, columns):
    """Follow the manual: a category is its position in the export's own list, and a date is in days since 1970."""
    numbers = []
    for column in columns:
        values = frame[column["name"]]
        if column["kind"] == "category":
            codes = {name: code for code, name in enumerate(column["categories"])}
            values = values.map(lambda name, codes=codes: codes.get(name, -1), na_action="ignore")
        elif column["kind"] == "date":
            values = (values - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        numbers.append(values.to_numpy(dtype=float))
    return np.column_stack(numbers)


def dirty(n, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "shop": rng.choice(["east", "north", "west"], n),
            "size": rng.uniform(1, 9, n),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900 + 400 * seed, n), "D"),
            "open": rng.choice(["yes", "no"], n),
            "tag": "kept",
        }
    )
    y = (
        20
        + frame["size"] ** 2
        + 9 * (frame["shop"] == "east")
        + 9 * (frame["open"] == "no")
        + rng.normal(0, 1, n)
    )
    y += 30 * np.sin(frame["day"].astype("datetime64[s]").astype("int64") / 86400 / 200)
    gaps = rng.random(frame.shape) < [0.1, 0.1, 0.1 * seed, 0.1 * seed, 0.3]
    return frame.mask(gaps), y.to_numpy() + 20


@pytest.mark.filterwarnings("ignore:.*has not seen")
@pytest.mark.parametrize(
    "model",
    [
        AutoRVR(),
        AutoRVR(max_functions=9),
        TableModel(RVR(terms=(*TERMS, "seasons"), variance="augmented", sparsity=1)),
    ],
    ids=repr,
)
def test_a_table_model_carries_its_gaps_scales_and_categories(agree, in_onnx, model):
    (frame, y), new = dirty(130, 0), dirty(60, 1)[0]
    new.loc[:5, ["shop", "open"]] = "elsewhere"
    model.fit(frame, y)
    agree(model, new, y.std(), as_numbers(new, in_onnx(model).facts["columns"]))


@pytest.mark.filterwarnings("ignore:.*has not seen")
def test_the_automatic_classifier_carries_them_too(agree, in_onnx):
    (frame, y), new = dirty(130, 0), dirty(60, 1)[0]
    model = AutoRVC(cv=2).fit(frame, np.where(y > np.median(y), "high", "low"))
    agree(model, new, numbers=as_numbers(new, in_onnx(model).facts["columns"]))


@pytest.mark.parametrize("precisions", ["each", "tied"])
@pytest.mark.parametrize("likelihood", ["negative_binomial", "gamma", "tweedie"])
def test_an_exposure_is_the_last_number_of_a_row(agree, in_c, wave, likelihood, precisions):
    (X, curve), rng = wave, np.random.default_rng(1)
    claims = rng.poisson((years := rng.uniform(0.1, 3, len(X))) * np.exp(curve))
    y = {"gamma": rng.gamma(years, np.exp(curve)), "tweedie": rng.gamma(2 * claims, 0.5)}.get(
        likelihood, claims
    )
    tied = {"kernel": None} if precisions == "tied" else {}
    model = RVR(precisions=precisions, likelihood=likelihood, **tied).fit(X, y, exposure=years)
    agree(model, 2 * X[:40], 10 * y.std(), exposure=np.r_[0, np.geomspace(1e-3, 30, 39)])
    assert np.isnan(in_c(model).run([[0, 0, -1], [0, 0, np.nan]])[0]).all()


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (RVR(limits=(0, None)), lambda y: np.maximum(y, 0)),
        (RVR(limits=(0.5, 3), transform="sqrt"), lambda y: np.clip(np.exp(y), 0.5, 3)),
        (RVR(limits=(None, 3), transform="log", monotonic_cst={1: 1}), lambda y: np.minimum(np.exp(y), 3)),
        (RVC(order=[2, 0, 1]), lambda y: np.array([2, 0, 1])[np.digitize(y, [-0.5, 0.5])]),
        (RVC(monotonic_cst={1: 1}), lambda y: y > 0),
    ],
    ids=["floor", "both", "monotone", "ordinal", "monotone classes"],
)
def test_limits_an_order_and_constraints_are_exported(agree, wave, model, target):
    X, y = wave
    model.set_params(precisions="tied", kernel="rbf" if model.monotonic_cst else None).fit(X, target(y))
    agree(model, np.vstack([3 * X[:40], [[np.nan, 0], [0, np.nan]]]))


def test_subjects_groups_and_weekdays_are_exported(agree, unknowns):
    (frame, y, subject), new = unknowns.visits(0, 12, 5), unknowns.visits(1, 3, 2)[0]
    days = np.flatnonzero(np.arange(84) % 7 < 5)
    rows = np.c_[frame, days]
    model = RVR(precisions="tied", dates={5: 1.0}).fit(rows, y, groups=subject % 5 + subject // 6)
    assert {"subjects", "groups"} <= {*model.terms_["kind"]}
    agree(model, np.vstack([rows[:9], np.c_[new, 80:86], np.full(6, np.nan)]), y.std())


@pytest.mark.parametrize("classes", [False, True])
def test_cells_are_exported(agree, classes):
    rng = np.random.default_rng(3)
    shop, week = rng.integers(40, size=(2, 4500))
    rows = np.c_[shop, week / 7, rng.random(4500)]
    y = rng.normal(rng.standard_normal((40, 40))[shop, week], 0.3 + rows[:, 2])
    model = RVC() if classes else RVR(noise="varying")
    model.set_params(precisions="tied", categories=[0]).fit(rows, y > 0 if classes else y)
    assert "cells" in {*model.terms_["kind"]}
    agree(model, np.vstack([rows[:20], [[45, 1, 0], [3, 0.5, 0], [np.nan, 1, 0], [3, np.nan, 0]]]), y.std())


def test_users_text_stays_text(in_c, in_onnx):
    frame = pd.DataFrame({HOSTILE[0]: X[:, 0], HOSTILE[3]: np.resize(HOSTILE, len(X))})
    model = TableModel(RVC()).fit(frame, np.array(HOSTILE)[FOUR // 10])
    c, facts = in_c(model), in_onnx(model).facts
    assert c.source.isascii()
    assert c.texts("columns", 2) == [column["name"] for column in facts["columns"]] == list(frame)
    assert c.texts("classes", 4) == facts["classes"] == model.classes_.tolist()
    (code := c.library.model_category).restype = ctypes.c_double
    names = facts["columns"][1]["categories"]
    assert [code(1, name.encode()) for name in [*names, "a", "a\\b"]] == [*range(len(HOSTILE)), -1, -1]
    assert np.isnan([code(1, None), code(1, b"")]).all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_input_that_is_no_number_gives_no_answer(in_c, in_onnx, value):
    model, row = RVC(kernel=None, terms=TERMS, sparsity=1).fit(X, TWO), [[value, 1, 1]]
    out, classes = in_c(model).run(row)
    assert classes == [-1]
    assert np.isnan([out, in_onnx(model).run(row)["probabilities"]]).all()


@pytest.mark.parametrize(
    ("model", "y", "name"),
    [
        (SVR(kernel=rbf_kernel), Y, "rbf_kernel"),
        (make_pipeline(PCA(2), SVR()), Y, "PCA"),
        (Ridge(), Y, "Ridge"),
        (RVR(likelihood="negative_binomial"), np.round(1e7 * Y), "negative_binomial"),
    ],
)
def test_what_cannot_be_exported_is_named(tmp_path, model, y, name):
    with pytest.raises(ValueError, match=f"Cannot export .*{name}"):
        export(model.fit(X, y), tmp_path / "model.c")
    assert not list(tmp_path.iterdir())


def test_bad_arguments(tmp_path):
    with pytest.raises(NotFittedError):
        export(RVR(), tmp_path / "model.c")
    with pytest.raises(ValueError, match=r"\.onnx or \.c"):
        export(SVR().fit(X, Y), tmp_path / "model.txt")
    with pytest.raises(ValueError, match=r"Write 95% as 0\.95"):
        export(SVR().fit(X, Y), tmp_path / "model.c", level=95)


def test_the_command(tmp_path, monkeypatch, capsys, agree):
    def run(words):
        with pytest.raises(SystemExit) as stop:
            main(words.split())
        return stop.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bayes_prml.workflows.fit.render_fit", lambda content: "page")
    frame = pd.DataFrame({"a": np.where(X[:, 2] > 2.7, -999, X[:, 0]), "b": X[:, 1]})
    frame.assign(y=Y).to_csv("rows.csv", index=False)
    assert run("fit rows.csv --target y --out fit --model svm --missing -999")[0] == 0
    agree(load("fit/model.npz"), frame, Y.std())
    assert "Call model_2_x_predict(x, out)" in run("export fit --out 2-x.c --level 0.8")[1]
    assert "80% interval" in (tmp_path / "2-x.c").read_text()
    save(SVC().fit(X, TWO), "classes.npz")
    assert run("export classes.npz --out model.onnx --level 0.8")[0] == 2
    assert run("export fit --out fit/model.npz")[0] == 2
