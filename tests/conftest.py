import logging
import os
import runpy
import signal
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from dask import config
from distributed import LocalCluster, SchedulerPlugin
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


def pytest_configure():
    """ArviZ 0 writes a file on its first import of each day, and fails if two test processes do so at once."""
    import_module("bayes_prml.checks.stack")


@pytest.fixture(scope="session")
def unavailable():
    """Skip for want of something outside the project; where everything must be present, fail."""
    return pytest.fail if os.environ.get("BAYES_PRML_NO_SKIPS") else pytest.skip


@pytest.fixture(scope="session")
def data_dir(unavailable):
    """The folder of reference data, which is not distributed with the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BAYES_PRML_DATA", default))
    if not folder.is_dir():
        unavailable(f"no reference data at {folder}; set BAYES_PRML_DATA")
    return folder


@pytest.fixture(scope="session")
def reference(data_dir):
    """Read a reference table by name, as in `reference("mass/mcycle")`."""
    return lambda name: pd.read_csv(data_dir / f"{name}.csv")


@pytest.fixture(scope="session")
def kinds():
    """The benchmarks' generated tables, one for each kind of noise."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "kinds.py")))


@pytest.fixture(scope="session")
def unknowns():
    """The benchmarks' generated tables of what a model cannot know."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "unknowns.py")))


@pytest.fixture(scope="session")
def simulators():
    """The benchmarks' functions without noise."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "simulators.py")))


@pytest.fixture
def wave():
    """150 noisy rows of a smooth function of two inputs."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2 + 0.2 * rng.normal(size=len(X))


@pytest.fixture(scope="session")
def rare_words():
    """Draw 400 rows whose class follows three amounts, beside 600 idle words that each mark a few rows."""

    def draw(n_classes, seed):
        rng = np.random.default_rng(seed)
        X = np.hstack([rng.normal(size=(400, 3)), rng.random((400, 600)) < rng.choice([1, 2, 4], 600) / 400])
        if n_classes == 2:
            return X, X[:, :3] @ [2.5, -2, 1.5] > rng.logistic(size=400)
        return X, np.argmax(3 * X[:, :3] + rng.gumbel(size=(400, 3)), axis=1)

    return draw


def _with_attribute(record, name, value):
    """Return the record of which the fitted attribute `name` would show this value."""
    field = {"sigma_": "covariance", "y_offset_": "offset", "noise_model_": "noise"}.get(name, name[:-1])
    if name in ("dual_coef_", "term_coef_", "coef_"):
        weights, value = record.weights.copy(), np.atleast_2d(value)
        if name == "coef_":
            return replace(record, weights=value[:, record.functions[0].columns])
        weights[:, slice(value.shape[1]) if name == "dual_coef_" else slice(-value.shape[1], None)] = value
        return replace(record, weights=weights)
    if name in ("alpha_", "intercept_"):
        return replace(record, **{field: np.reshape(value, getattr(record, field).shape)})
    if name == "term_functions_":
        return replace(record, functions=(record.functions[0], value))
    if name == "X_offset_":
        return replace(record, functions=(replace(record.functions[0], offsets=value),))
    if field in vars(record):
        return replace(record, **{field: value})
    if field not in vars(record.diagnostics):
        return replace(record, parameters=record.parameters | {field: value})
    return replace(record, diagnostics=replace(record.diagnostics, **{field: value}))


@pytest.fixture(scope="session")
def planted():
    """A copy of a model with some attributes passed through functions. Where one is a view, the record changes."""

    def plant(model, **changes):
        faulty = deepcopy(model)
        for name, change in changes.items():
            value = change(deepcopy(getattr(faulty, name)))
            if name.endswith("_") and name not in vars(faulty):
                faulty.record_ = _with_attribute(faulty.record_, name, value)
            else:
                setattr(faulty, name, value)
        return faulty

    return plant


@pytest.fixture(scope="session")
def local_cluster():
    """Start a Dask cluster with so many worker processes, on loopback."""
    return partial(
        LocalCluster,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


class Witness(SchedulerPlugin):
    """Counts finished tasks and, on request, kills a worker as it is handed another."""

    def __init__(self, scheduler):
        self.scheduler, self.pids, self.finished, self.killed = scheduler, {}, 0, None
        self.patience = 1  # the tasks that finish before the kill
        scheduler.add_plugin(self)

    def transition(self, key, start, finish, *_, **__):
        self.finished += (start, finish) == ("processing", "memory")
        if self.pids and self.finished >= self.patience and finish == "processing" and self.killed is None:
            self.killed = self.scheduler.tasks[key].processing_on.address
            os.kill(self.pids[self.killed], signal.SIGKILL)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, local_cluster):
    with (
        config.set(temporary_directory=str(tmp_path_factory.mktemp("dask"))),
        local_cluster(n_workers=2) as cluster,
    ):
        yield cluster


@pytest.fixture
def witness(cluster):
    witness = Witness(cluster.scheduler)
    yield witness
    witness.pids = {}
