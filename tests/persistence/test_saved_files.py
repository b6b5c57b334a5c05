"""The files that earlier releases wrote still open, and predict what they did then."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_prml import load, save
from bayes_prml.persistence.model_file import FORMAT_VERSION
from bayes_prml.persistence.nodes import ESTIMATORS

SAVED = Path(__file__).parent / "saved"
CASES = {
    listing.with_name(f"{name}.npz"): case
    for listing in sorted(SAVED.glob("v*/expected.json"))
    for name, case in json.loads(listing.read_text()).items()
}
CHILD = """
import json, sys
import numpy as np, pandas as pd
from bayes_prml import load
def answer(path, case):
    model, X = load(path), pd.DataFrame(case["rows"])
    return [np.array(getattr(model, c["method"])(X, **c["options"])).tolist() for c in case["calls"]]
print(json.dumps([answer(*job) for job in json.load(sys.stdin)]))
"""


def answers(model, case):
    X = pd.DataFrame(case["rows"])
    return [np.array(getattr(model, call["method"])(X, **call["options"])) for call in case["calls"]]


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_predicts_as_when_it_was_written(path):
    for found, call in zip(answers(load(path), CASES[path]), CASES[path]["calls"], strict=True):
        if found.dtype.kind == "f":
            # Another machine's matrix products round differently.
            np.testing.assert_allclose(found, call["result"], rtol=1e-9, atol=1e-12)
        else:
            assert found.tolist() == call["result"]


def test_a_new_process_predicts_to_the_last_bit(tmp_path):
    jobs, here = [], []
    for number, (path, case) in enumerate(CASES.items()):
        model = load(path)
        save(model, tmp_path / f"{number}.npz")
        jobs.append([str(tmp_path / f"{number}.npz"), case])
        here.append([answer.tolist() for answer in answers(model, case)])
    command = [sys.executable, "-c", CHILD]
    child = subprocess.run(command, input=json.dumps(jobs), capture_output=True, text=True, check=True)
    assert json.loads(child.stdout) == here


def test_the_current_format_has_a_file_of_every_kind():
    kinds = {type(load(path)).__name__ for path in CASES if path.parent.name == f"v{FORMAT_VERSION}"}
    assert kinds | {"ColumnEncoder"} == set(ESTIMATORS)
