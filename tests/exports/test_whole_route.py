"""A random table of mixed columns gives one model, however it is ordered, named, measured, stored or run."""

import ctypes
import io
import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

from bayes_prml import AutoRVC, AutoRVR, load, save
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.files.source import read_table
from bayes_prml.workflows.fitting import fit_rows
from bayes_prml.workflows.predict import predict
from bayes_prml.workflows.recipes import Recipe

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS, NEW_ROWS = 60, 12
TOWNS = ["Oslo", "New York", "Rome", "Zürich", "None"]
KINDS = {
    "amount": lambda rng, n: rng.normal(size=n).round(6),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n).round(6),
    "whole": lambda rng, n: rng.integers(0, 12, n),
    "coded": lambda rng, n: np.where(rng.random(n) < 0.15, -999, rng.uniform(20, 60, n).round(1)),
    "town": lambda rng, n: rng.choice(TOWNS, n),
    "rare": lambda rng, n: np.char.add("kind ", (10 * rng.exponential(0.4, n)).astype(int).astype(str)),
    "contact": lambda rng, n: np.char.add(rng.integers(0, 8, n).astype(str), "x@example.org"),
    "truth": lambda rng, n: rng.random(n) < 0.4,
    "tick": lambda rng, n: np.where(rng.random(n) < 0.4, 1.0, np.nan),
    "moment": lambda rng, n: pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
}
SCALED = ["amount", "skewed", "whole"]
WRITERS = {
    "t.csv": pd.DataFrame.to_csv,
    "t.xlsx": pd.DataFrame.to_excel,
    "t.parquet": pd.DataFrame.to_parquet,
}


@st.composite
def tables(draw):
    """Return the training rows, their target, and new rows with gaps and with new and oddly spelled labels."""
    kinds = draw(st.lists(st.sampled_from([*KINDS]), min_size=2, max_size=5, unique=True))
    rng, n = np.random.default_rng(draw(st.integers(0, 2**32))), ROWS + NEW_ROWS
    X = pd.DataFrame({kind: KINDS[kind](rng, n) for kind in kinds})
    parts = [np.sin(rng.uniform(1, 4) * each.rank(pct=True).fillna(0)) for _, each in X.items()]
    y = (sum(parts) + parts[0] * parts[1] + rng.normal(0, 0.2, n)).round(6)[:ROWS].rename("y")
    for kind in (kind for kind in kinds if kind != "truth"):
        X[kind] = X[kind].mask(rng.random(n) < np.where(X.index < ROWS, draw(st.sampled_from([0, 0.1])), 0.2))
        if kind in ("town", "rare", "contact"):
            X.loc[ROWS : ROWS + 3, kind] = [
                X[kind].dropna().mode()[0].upper() + " ",
                "Elsewhere",
                " new  york.",
                "N/A",
            ]
    classes = draw(st.sampled_from([0, 0, 2, 3]))
    return X[:ROWS], pd.qcut(y, classes, [*"abc"][:classes]).astype(str) if classes else y, X[ROWS:]


def fitted(X, y):
    return (AutoRVR if y.dtype.kind == "f" else AutoRVC)().fit(X, y)


def answers(model, X):
    if is_classifier(model):
        return model.predict_proba(X)
    stated = model.predict_distribution(X)
    return np.column_stack([stated.mean(), stated.std(), *stated.interval(0.95)])


def seeded(examples):
    """Shrinking would take a fit for every step."""
    return settings(
        max_examples=int(os.environ.get("BAYES_PRML_EXAMPLES", examples)),
        phases=[Phase.generate],
        suppress_health_check=[*HealthCheck],
    )


def same_model_from_every_form(table, folder):
    X, y, new = table
    expected, order = answers(fitted(X, y), new), np.random.default_rng(0).permutation(ROWS)
    forms = {
        "columns": lambda rows: rows.iloc[:, ::-1],
        "names": lambda rows: rows.set_axis([f"größe {9 - k}" for k in range(rows.shape[1])], axis=1),
        "units": lambda rows: rows.assign(**{name: rows[name] * 25.4e-9 for name in SCALED if name in rows}),
        "polars": pl.from_pandas,
        "lazy": lambda rows: pl.from_pandas(rows).lazy(),
        "arrow": lambda rows: pa.Table.from_pandas(rows, preserve_index=False),
        "nullable": lambda rows: rows.convert_dtypes(dtype_backend="pyarrow"),
    }
    found = {name: answers(fitted(form(X), y), form(new)) for name, form in forms.items()}
    found["rows"] = answers(fitted(X.iloc[order], y.iloc[order]), new)
    for name, write in WRITERS.items():
        write(X.assign(y=y), folder / name, index=False)
        data = prepare(read_table(folder / name), "y", as_codes=True)
        save(fit_rows(Recipe("auto"), data).model, folder / "model.npz")
        write(new.assign(row=1), folder / name, index=False)  # A file cannot hold a row that is all gaps.
        predict(folder / "model.npz", str(folder / name), out := io.BytesIO())
        found[name] = pd.read_csv(io.BytesIO(out.getvalue())).iloc[:, -expected.shape[1] :]
    for name, each in found.items():
        assert_allclose(each, expected, rtol=0, atol=1e-6, err_msg=name)


def same_answers_everywhere(table, folder, in_c, in_onnx):
    X, y, new = table
    expected = answers(model := fitted(X, y), new)
    save(model, folder / "model.npz")
    assert_allclose(answers(load(folder / "model.npz"), new), expected, rtol=0, atol=0)
    c, graph, numbers = in_c(model), in_onnx(model), []
    for place, column in enumerate(graph.facts["columns"]):
        values = new[column["name"]]
        if column["kind"] == "category":
            texts = [None if pd.isna(value) else str(value).encode() for value in values]
            c.library.model_category.restype = ctypes.c_double
            numbers.append([c.library.model_category(place, text) for text in texts])
        else:
            numbers.append((values - pd.Timestamp(0)).dt.days if column["kind"] == "date" else values)
    rows = np.array(numbers, dtype=float).T
    assert_allclose(c.run(rows)[0], expected, rtol=0, atol=1e-9)
    outputs = [values for name, values in graph.run(rows).items() if name != "label"]
    assert_allclose(np.column_stack(outputs), expected, rtol=0, atol=1e-9)


@seeded(3)
@given(table=tables())
def test_a_few_tables(table, tmp_path, in_c, in_onnx):
    same_model_from_every_form(table, tmp_path)
    same_answers_everywhere(table, tmp_path, in_c, in_onnx)


@pytest.mark.slow
@seeded(15)
@given(table=tables())
def test_many_tables(table, tmp_path, in_c, in_onnx):
    same_model_from_every_form(table, tmp_path)
    same_answers_everywhere(table, tmp_path, in_c, in_onnx)
