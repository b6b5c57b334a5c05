"""One fit across a real Dask cluster of worker processes, on loopback."""

import os
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.sizeof import sizeof
from distributed import Client

from bayes_prml import RVC, RVR
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.staged.rows import Total

pytestmark = [pytest.mark.slow, pytest.mark.cluster]


def generated(n_rows, chunk):
    """Return lazy rows, which are made on the workers."""
    rng = da.random.default_rng(0)
    X = rng.uniform(-3, 3, (n_rows, 2), chunks=(chunk, 2))
    return X, da.sin(X[:, 0]) + X[:, 1] / 4 + rng.normal(0, 0.3, n_rows, chunks=chunk)


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def test_the_cluster_gives_the_predictions_of_one_process_also_when_a_worker_is_killed(client, witness):
    X, y = generated(30_000, 9_001)
    rows, labels = X.compute(), (y > 0).compute()
    alone = RVC(gamma=0.3, solver="staged", class_weight="balanced").fit(rows, labels)
    witness.pids, witness.patience = client.run(os.getpid), witness.finished + 60
    spread = RVC(gamma=0.3, solver="staged", class_weight="balanced").fit(X, y > 0)
    assert witness.killed in set(witness.pids) - set(client.nthreads())
    np.testing.assert_array_equal(spread.relevance_, alone.relevance_)
    np.testing.assert_array_equal(spread.predict_proba(rows[:100]), alone.predict_proba(rows[:100]))


def test_the_clients_memory_does_not_grow_with_the_rows(client):
    peaks = []
    for n_rows in (50_000, 500_000):  # The larger table takes 12 MB.
        tracemalloc.start()
        model = RVR(gamma=0.3, solver="staged").fit(*generated(n_rows, 125_000))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 3e6
    assert model.noise_precision_**-0.5 == pytest.approx(0.3, rel=0.005)


def test_dask_knows_the_size_of_rows_and_of_sums():
    column = np.zeros(1000)
    assert sizeof(Data.of(np.zeros((1000, 7)), column, column)) == pytest.approx(80_000, abs=100)
    assert sizeof(Total(column) + Total(column)) == pytest.approx(16_000, abs=100)


def test_without_a_cluster_any_chunks_give_the_same_fit(kinds):
    table = kinds.draw("known errors", 30_000, 0)
    y, weights = np.maximum(table.y, 0), np.random.default_rng(0).uniform(0.5, 2, 30_000)
    model = RVR(gamma=0.1, transform="sqrt", terms="linear", solver="staged")
    expected = model.fit(table.X, y, weights, y_std=table.y_std).predict(table.X[:50], return_std=True)
    X = da.from_array(table.X, chunks=(7001, 2))
    unknown_length = X[X[:, 0] < 9]
    model.fit(unknown_length, da.from_array(y, chunks=999), weights, y_std=da.from_array(table.y_std))
    np.testing.assert_array_equal(model.predict(table.X[:50], return_std=True), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (da.where(X > 2.99, np.nan, X), y), "X contains NaN"),
        (lambda X, y: (X, y[1:]), r"y has shape \(4999,\), but there are 5000 rows"),
        (lambda X, y: (X[:, 0], y), "two dimensions"),
        (lambda X, y: (X[:0], y[:0]), "nothing to fit"),
        (lambda X, y: (X, y, y), "Negative values in data passed to .?sample_weight"),
        (lambda X, y: (X, y, 0), "Every sample weight is zero"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        RVR(solver="staged").fit(*change(*generated(5000, 3000)))


def test_a_live_client_gives_way_to_the_scheduler_that_is_asked_for(client):
    X, y = generated(30_000, 9_001)
    model = RVR(gamma=0.3, solver="staged")
    on_the_cluster = model.fit(X, y).predict([[0.0, 1.0]])
    with dask.config.set(scheduler="threads"):
        assert model.fit(X, y).predict([[0.0, 1.0]]) == on_the_cluster


def test_the_cluster_keeps_the_rows_of_a_shuffled_frame_in_line(client):
    X, y = (each.compute() for each in generated(30_000, 9_001))
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})
    frame = dd.from_pandas(table, npartitions=4).shuffle("b", ignore_index=True)
    model = RVR(gamma=0.3, solver="staged").fit(frame[["a", "b"]], frame["y"])
    assert model.noise_precision_**-0.5 == pytest.approx(0.3, rel=0.02)
