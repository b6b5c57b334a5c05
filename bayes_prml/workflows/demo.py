"""`demo`: the main job on real data that come with scikit-learn."""

import io
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_diabetes

from bayes_prml.errors import InputError
from bayes_prml.persistence.atomic import write_files
from bayes_prml.tables.files.output import csv_text
from bayes_prml.workflows.fit import FitOutcome, fit
from bayes_prml.workflows.predict import predict
from bayes_prml.workflows.recipes import Recipe
from bayes_prml.workflows.request import Request

ABOUT = (
    "The diabetes study of Efron, Hastie, Johnstone and Tibshirani (2004), from scikit-learn:\n"
    "how far each patient's disease progressed in a year, from ten measurements at the start."
)
TARGET = "progression"
_KEPT_BACK = 5


@dataclass(frozen=True)
class Demo:
    """A checked fit, its predictions for a few rows kept back, and the command that makes those."""

    fitted: FitOutcome
    predictions: pd.DataFrame
    predict_command: str


def demo(out: Path | None = None) -> Demo:
    """Save the data as CSV in `out`, or else in a new temporary folder, then fit, check and predict there."""
    out = out or Path(tempfile.mkdtemp(prefix="bayes-prml-demo-"))
    patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": TARGET})
    known, new = out / "diabetes.csv", out / "new-patients.csv"
    _write_tables({known: patients.iloc[:-_KEPT_BACK], new: patients.iloc[-_KEPT_BACK:]})
    command = shlex.join(["bayes-prml", "fit", str(known), "--target", TARGET, "--out", str(out), "--check"])
    fitted = fit(Request(source=str(known), target=TARGET, command=command), Recipe("auto"), out, check=True)
    model = fitted.files["model"]
    predict(model, str(new), written := io.BytesIO())
    predictions = pd.read_csv(io.BytesIO(written.getvalue()))
    return Demo(fitted, predictions, shlex.join(["bayes-prml", "predict", str(model), str(new)]))


def _write_tables(tables: dict[Path, pd.DataFrame]) -> None:
    files = {path: csv_text(table).encode() for path, table in tables.items()}
    for path, content in files.items():
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"The demo would replace {path}, which is not its own. Choose another --out.")
    write_files(files, overwrite=True)
