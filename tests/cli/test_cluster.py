"""Against a real Dask cluster of worker processes, on loopback."""

import os
import socket
import threading
import time
from concurrent.futures import CancelledError
from functools import partial

import numpy as np
import pytest
from distributed import Client, SchedulerPlugin

from bayes_prml import load
from bayes_prml.errors import InputError
from bayes_prml.tables.files.parquet import Stored
from bayes_prml.workflows import cluster as connection
from bayes_prml.workflows.parallel import run_all, workers

pytestmark = [pytest.mark.slow, pytest.mark.cluster]


def test_results_are_the_serial_ones_also_when_a_worker_is_killed(run, tables, figures, cluster, witness):
    arguments = ("compare", tables / "values.csv", "--target", "y", "--folds", 2, "--json")
    remotely = (*arguments, "--scheduler", cluster.scheduler_address)
    serial = pytest.approx(figures(run(*arguments).json), rel=1e-9)
    assert figures(run(*remotely).json) == serial
    assert witness.finished == 8

    with Client(cluster) as client:
        witness.finished, witness.pids = 0, client.run(os.getpid)
    assert figures(run(*remotely).json) == serial
    assert witness.killed in set(witness.pids) - set(cluster.scheduler.workers)


def test_fit_sends_its_final_search_to_the_cluster_too(run, tables, cluster, witness, no_page):
    arguments = (
        "fit",
        tables / "values.csv",
        "--target",
        "y",
        "--out",
        "out",
        "--model",
        "svm",
        "--folds",
        2,
        "--json",
    )
    serial, remote = run(*arguments).json, run(*arguments, "--scheduler", cluster.scheduler_address).json
    assert witness.finished > 2
    assert remote["settings"] == serial["settings"]
    assert remote["held_out"] == pytest.approx(serial["held_out"], rel=1e-9)


def test_a_large_folder_gives_the_model_of_one_process_also_when_a_worker_is_killed(
    run, large_folder, waves, cluster, witness, monkeypatch
):
    arguments = (*large_folder(waves[:2500], waves[2500:]), "--gamma", 0.5)
    alone, expected = run(*arguments).json, load("out/model.npz").predict(waves, return_std=True)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        witness.pids, witness.patience = client.run(os.getpid), witness.finished + 50
    read_here, read = [], Stored.read
    monkeypatch.setattr(Stored, "read", lambda part: read_here.append(part.names) or read(part))
    spread = run(*arguments, "--scheduler", cluster.scheduler_address).json
    assert witness.killed in set(witness.pids) - set(cluster.scheduler.workers)
    assert set(read_here) == {("y",)}
    assert (spread["held_out"], spread["notices"]) == (alone["held_out"], alone["notices"])
    np.testing.assert_array_equal(load("out/model.npz").predict(waves, return_std=True), expected)


@pytest.mark.parametrize("role", ["group", "time", "exposure"])
def test_groups_time_and_exposure_give_the_automatic_model_of_one_process(
    run, large_folder, waves, cluster, role
):
    rng, rows = np.random.default_rng(0), np.arange(len(waves))
    column = {"group": [f"Shop {k}" for k in rows % 70], "time": rows // 10, "exposure": 1 + rows % 3}[role]
    table = waves.assign(z=column, y=rng.poisson(np.exp(waves["y"])) if role == "exposure" else waves["y"])
    arguments = (*large_folder(table[:2500], table[2500:]), f"--{role}", "z", "--task", "regression")
    alone, expected = run(*arguments).json, load("out/model.npz").predict(table, return_std=True)
    spread = run(*arguments, "--scheduler", cluster.scheduler_address).json
    assert (spread["method"], spread["held_out"]) == (alone["method"], alone["held_out"])
    np.testing.assert_array_equal(load("out/model.npz").predict(table, return_std=True), expected)


def test_workers_of_another_version_are_refused(run, tables, cluster, monkeypatch):
    monkeypatch.setattr(connection, "__version__", "99.0")
    ran = run("compare", tables / "values.csv", "--target", "y", "--scheduler", cluster.scheduler_address)
    ran.refused("Install version 99.0")


def test_a_task_that_kills_its_worker_ends_in_a_message(cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    with pytest.raises(InputError, match="died"), workers(scheduler=cluster.scheduler_address):
        run_all([int, partial(os._exit, 1)], "Fit")


def test_the_loss_of_every_worker_ends_in_a_message(local_cluster, monkeypatch):
    with local_cluster(n_workers=1) as lone:
        stop = threading.Timer(1, lambda: lone.sync(next(iter(lone.workers.values())).close))
        with pytest.raises(InputError, match="Every worker"), workers(scheduler=lone.scheduler_address):  # noqa: PT012
            monkeypatch.setattr(connection, "PATIENCE_SECONDS", 2)
            stop.start()
            run_all([partial(time.sleep, 3)] * 4, "Fit")
        stop.join()


@pytest.mark.parametrize("deserted", [False, True])
def test_a_thread_that_asks_for_a_result_after_the_end_is_still_answered(
    local_cluster, monkeypatch, deserted
):
    """Were the client's event loop stopped, a thread that had asked a moment before would wait for ever."""
    monkeypatch.setattr(connection, "_require_workers", lambda *_: None)
    with local_cluster(n_workers=0) as empty:
        with connection.connected(empty.scheduler_address) as backend:
            dropped = threading.Event()
            future = backend.submit(int, lambda _: dropped.set())
            if deserted:
                monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0)
                assert dropped.wait(60)
        with pytest.raises(CancelledError):
            future.result(timeout=60)


def test_a_scheduler_without_workers_or_out_of_reach_is_named(local_cluster, run, tables, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 2)
    arguments = ("compare", tables / "values.csv", "--target", "y", "--scheduler")
    with local_cluster(n_workers=0) as empty:
        run(*arguments, empty.scheduler_address).refused("no workers")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        run(*arguments, address).refused("Cannot reach", address)
    run(*arguments, "nonsense://").refused("Cannot reach")


def test_a_scheduler_that_goes_away_ends_in_a_message(local_cluster, run, tables, monkeypatch):
    class Closer(SchedulerPlugin):
        def update_graph(self, *_, **__):
            submitted.set()

    monkeypatch.setattr(connection, "_require_workers", lambda *_: None)
    submitted = threading.Event()
    with local_cluster(n_workers=0) as doomed:
        doomed.scheduler.add_plugin(Closer())
        closing = threading.Thread(target=lambda: submitted.wait(60) and doomed.close())
        closing.start()
        ran = run("compare", tables / "values.csv", "--target", "y", "--scheduler", doomed.scheduler_address)
        closing.join()
    ran.refused("was lost")
