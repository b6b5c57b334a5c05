import os
import runpy
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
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
