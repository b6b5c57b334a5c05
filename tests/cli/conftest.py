import io
import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_prml import limits
from bayes_prml.cli import main


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    def refused(self, *words):
        assert (self.code, self.out) == (2, ""), self.err
        assert "Traceback" not in self.err
        for word in words:
            assert word in self.err


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Ran(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def start():
    """Start a command in a process of its own, and end that if the test does not."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        started.append(
            subprocess.Popen([sys.executable, "-m", "bayes_prml", *map(str, arguments)], **options)
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def no_page(monkeypatch):
    """Drawing takes far longer than a small fit. Returns the list of what would have been drawn."""
    contents = []
    monkeypatch.setattr("bayes_prml.workflows.fit.render_fit", lambda content: contents.append(content) or "")
    return contents


@pytest.fixture
def large_folder(monkeypatch, no_page):
    """Write tables as the files of the folder `parts`, and make a few thousand rows count as too many to hold."""
    monkeypatch.setattr(limits, "TRAINING_ROWS", replace(limits.TRAINING_ROWS, most=1000))
    monkeypatch.setattr("bayes_prml.workflows.folder._SAMPLE_ROWS", 200)
    monkeypatch.setattr("bayes_prml.workflows.folder._PART_ROWS", 2048)

    def write(*frames):
        Path("parts").mkdir()
        Path("parts/_SUCCESS").touch()
        for number, frame in enumerate(frames):
            frame.to_parquet(f"parts/{number}.parquet", index=False, row_group_size=900)
        return "fit", "parts", "--target", "y", "--out", "out", "--json"

    return write


@pytest.fixture
def waves():
    """6,000 rows in the order of x, where y has noise of deviation 0.3."""
    x = np.linspace(-3, 3, 6000).round(2)
    return pd.DataFrame({"x": x, "y": 2 * np.sin(x) + np.random.default_rng(0).normal(0, 0.3, len(x))})


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """A folder with `values.csv`, where y has noise of deviation 0.3, and `classes.csv`."""
    folder, rng, n = tmp_path_factory.mktemp("tables"), np.random.default_rng(0), 120
    x, colour = rng.uniform(-3, 3, n), rng.choice(["red", "green", "blue"], n)
    inputs = pd.DataFrame({"x": x, "junk": rng.normal(size=n), "colour": colour})
    y = 2 * np.sin(x) + 1.5 * (colour == "red") + rng.normal(0, 0.3, n)
    inputs.assign(y=y).to_csv(folder / "values.csv", index=False)
    kind = np.array(["low", "mid", "high"])[np.digitize(x + rng.normal(0, 0.3, n), [-1, 1])]
    inputs.assign(kind=kind).to_csv(folder / "classes.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def models(tables):
    """A folder with the outputs of a default fit of each table, in `values` and `classes`."""
    for name, target in [("values", "y"), ("classes", "kind")]:
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["fit", str(tables / f"{name}.csv"), "--target", target, "--out", str(tables / name)])
    return tables


@pytest.fixture(scope="session")
def figures():
    """Flatten the JSON of `compare` to every number but the times."""
    return lambda result: {
        (one["model"], name): value
        for one in result["models"]
        for name, value in {**one["held_out"], "vectors": one["vectors"]}.items()
        if value is not None
    }
