"""Measures the commands at ten times the usual size, and their refusals just past each limit.

python benchmarks/limits.py sizes [--rows 2000] [--inputs 20] [--categories 30]
python benchmarks/limits.py refusals [--cap-gb 3]

Each command runs in a process of its own, so start-up is included. Needs Linux.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_prml import limits

FIT = ("--target", "y", "--out", "out")


def run(arguments, folder, cap_gb=None):
    """Return a command's exit code, seconds, peak resident MB and standard error."""

    def cap():
        if cap_gb:
            resource.setrlimit(resource.RLIMIT_AS, (int(cap_gb * 2**30),) * 2)

    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        command = [sys.executable, "-m", "bayes_prml", *arguments]
        process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=cap
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        errors.seek(0)
        return process.returncode, seconds, usage.ru_maxrss / 1024, errors.read()


def sales(n_rows, n_inputs, n_categories):
    """Friedman's first function among idle inputs, with an identifier, a region that matters, dates and 1% gaps."""
    rng = np.random.default_rng(0)
    x, region = rng.random((n_rows, n_inputs)).round(4), rng.integers(n_categories, size=n_rows)
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    frame = pd.DataFrame(np.where(rng.random(x.shape) < 0.01, np.nan, x)).add_prefix("x")
    return frame.assign(
        id=range(n_rows),
        region=[f"region {number}" for number in region],
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, n_rows), "D"),
        y=(y + rng.normal(size=n_categories)[region] + rng.normal(size=n_rows)).round(4),
    )


def sizes(folder, usual):
    def time_it(label, shape, *arguments):
        code, seconds, megabytes, errors = run(arguments, folder)
        if code:
            sys.exit(f"{label} failed:\n{errors}")
        counts = " | ".join(f"{count:,}" for count in shape)
        print(f"| {label} | {counts} | {seconds:.0f} | {megabytes:,.0f} |", flush=True)

    def write(shape):
        frame = sales(*shape)
        frame.to_csv(folder / "amounts.csv", index=False)
        halves = pd.qcut(frame["y"], 2, labels=["low", "high"])
        frame.assign(y=halves).to_csv(folder / "classes.csv", index=False)

    write((200, 5, 3))  # A small fit of each kind first, so that compilation is not measured.
    for file, model in (("amounts.csv", "auto"), ("classes.csv", "auto"), ("classes.csv", "svm")):
        run(("fit", file, *FIT, "--model", model), folder)

    print("| Command | Rows | Numeric inputs | Categories | Seconds | Peak MB |\n|---|--:|--:|--:|--:|--:|")
    more_rows, more_inputs, more_categories = usual * (1 + 9 * np.eye(3, dtype=int))
    for shape in (usual, more_inputs, more_categories, more_rows):
        write(shape)
        time_it("`fit`, two classes", shape, "fit", "classes.csv", *FIT)
        time_it("`fit`, amounts", shape, "fit", "amounts.csv", *FIT)
    sales(*(longest := more_rows * [10, 1, 1])).to_csv(folder / "long.csv", index=False)
    time_it("`predict`, amounts", longest, "predict", "out/model.npz", "long.csv")
    for model in ("polynomial", "linear", "rvm", "svm"):
        time_it(f"`fit --model {model}`, amounts", more_rows, "fit", "amounts.csv", *FIT, "--model", model)


def write_grid(path, n_rows, n_columns, cell="{}"):
    """Write `n_rows` rows, in which a block of a thousand repeats; the last column is y."""
    block = [",".join([cell.format(n)] * (n_columns - 1)) + f",{n % 7}.5\n" for n in range(min(n_rows, 1000))]
    with path.open("w") as file:
        file.write("".join(f"x{n}," for n in range(n_columns - 1)) + "y\n")
        file.writelines(block[n % 1000] for n in range(n_rows))


def write_labels(path, column, count):
    frame = pd.DataFrame({"x": np.arange(4 * count) / 3, "y": 0.5})
    frame.assign(**{column: [f"c{n}" for n in range(count)] * 4}).to_csv(path, index=False)


def write_model(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("padding.npy", "w") as member,
    ):
        for _ in range(limits.MODEL_MEGABYTES.most + 1):
            member.write(bytes(limits.MEGABYTE))


def refusals(folder, cap_gb):
    path, fit = folder / "input", ("fit", "input", *FIT)
    writers = {
        limits.FILE_MEGABYTES: lambda most: write_grid(path, most * 1100, 2, "{}" + "0" * 1000),
        limits.ROWS: lambda most: write_grid(path, most + 1, 5),
        limits.COLUMNS: lambda most: write_grid(path, 100, most + 1),
        limits.CELLS: lambda most: write_grid(path, most // 100 + 1, 100),
        limits.TRAINING_ROWS: lambda most: write_grid(path, most + 1, 10),
        limits.SPARSE_ROWS: lambda most: path.write_text(
            "".join(f"{n % 2} {n + 1}:1\n" for n in range(most + 1))
        ),
        limits.CATEGORIES: lambda most: write_labels(path, "label", most + 1),
        limits.INPUTS: lambda most: write_grid(path, 4000, most // 1000 + 2, "c{}"),
        limits.ENCODED_CELLS: lambda most: write_grid(path, most // 1000 + 1, 2, "c{}"),
        limits.CLASSES: lambda most: write_labels(path, "y", most + 1),
        limits.MODEL_MEGABYTES: lambda _: write_model(path),
    }
    _, start_up, _, _ = run(("fit", "absent", *FIT), folder, cap_gb)
    print(f"Address space capped at {cap_gb:g} GB. Start-up alone takes {start_up:.1f} s.\n")
    print("| Limit | Seconds | Peak MB |\n|---|---|---|")
    for limit, write in writers.items():
        write(limit.most)
        arguments = ("predict", "input", "absent") if limit is limits.MODEL_MEGABYTES else fit
        arguments += ("--model", "svm") * (limit is limits.TRAINING_ROWS)
        arguments += ("--model", "linear") * (limit is limits.ENCODED_CELLS)
        arguments += ("--target", "label") * (limit is limits.SPARSE_ROWS)
        code, seconds, megabytes, errors = run(arguments, folder, cap_gb)
        if code != 2 or f"more than {limit.most:,} {limit.what}" not in " ".join(errors.split()):
            sys.exit(f"No refusal past {limit.most:,} {limit.what} (exit code {code}):\n{errors}")
        print(f"| {limit.most:,} {limit.what} | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["sizes", "refusals"])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--inputs", type=int, default=20)
    parser.add_argument("--categories", type=int, default=30)
    parser.add_argument("--cap-gb", type=float, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "sizes":
            sizes(Path(folder), np.array([options.rows, options.inputs, options.categories]))
        else:
            refusals(Path(folder), options.cap_gb)


if __name__ == "__main__":
    main()
