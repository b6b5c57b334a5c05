import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def committed_folder():
    return Path(__file__).parents[2] / "reports"


@pytest.fixture(scope="session")
def committed(committed_folder):
    return json.loads((committed_folder / "results.json").read_text(encoding="utf-8"))["topics"]
