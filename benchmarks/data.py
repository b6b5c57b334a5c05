"""Finds the reference data, which is not distributed with the project."""

import os
from pathlib import Path

import pandas as pd

FOLDER = Path(os.environ.get("BAYES_PRML_DATA", Path(__file__).parents[2] / "shared" / "data"))


def reference(name, target, inputs=None):
    """Return X and y of a reference table; `name` may be several tables, which are stacked."""
    table = pd.concat([pd.read_csv(FOLDER / f"{part}.csv") for part in name.split()])
    X = table.drop(columns=target) if inputs is None else table[inputs]
    return X.to_numpy(float), table[target].to_numpy()
