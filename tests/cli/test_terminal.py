"""How commands start, show progress and end, and what they leave on the disk."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bayes_prml
from bayes_prml.cli import terminal
from bayes_prml.persistence.ownership import sign_draws
from bayes_prml.workflows import fit

QUICK = ("--target", "y", "--out", "out", "--model", "polynomial")


@pytest.fixture
def untouched(models):
    """Earlier outputs in `out`, which the test must leave exactly as they are."""
    shutil.copytree(models / "classes", "out")
    sign_draws("out/check.nc")
    earlier = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    yield
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == earlier


@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["fit", "--help"]])
def test_help_and_version_load_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bayes_prml", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (bayes_prml.__version__ if "--version" in arguments else "Usage: bayes-prml") in done.stdout
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr


def test_ctrl_c_stops_a_long_fit_that_shows_progress(start, untouched):
    X = np.random.default_rng(0).normal(size=(2000, 8))
    pd.DataFrame(X).add_prefix("x").assign(y=np.sin(X).sum(axis=1)).to_csv("d.csv", index=False)
    process = start("fit", "d.csv", "--target", "y", "--out", "out", "--folds", 1000, text=True)
    assert any("Held-out fit" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (130, "")
    assert "Traceback" not in err


@pytest.mark.parametrize("instead", [None, RuntimeError("sampling stopped")])
def test_ctrl_c_counts_even_if_a_library_swallows_it(run, tables, monkeypatch, untouched, instead):
    def render(_):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        if instead:
            raise instead
        return "page"

    monkeypatch.setattr(fit, "render_fit", render)
    ran = run("fit", tables / "values.csv", *QUICK)
    assert (ran.code, ran.out) == (130, "")


def test_a_disk_that_fills_on_the_second_file_leaves_all_as_it_was(
    run, tables, monkeypatch, untouched, no_page
):
    room = [None]

    def fsync(_):
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        room.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    run("fit", tables / "values.csv", *QUICK).refused("report.html", "No space left")


def test_a_fault_of_our_own_is_not_mistaken_for_a_failed_check(run, tables, monkeypatch, untouched):
    monkeypatch.setattr(fit, "model_bytes", lambda _: 1 / 0)
    ran = run("fit", tables / "values.csv", *QUICK)
    assert ran.code == 70
    assert "ZeroDivisionError" in ran.err


def test_a_closed_pipe_ends_predict_quietly(start, models):
    pd.concat([pd.read_csv(models / "values.csv")] * 50).to_csv("long.csv", index=False)
    with open("long.csv") as source:
        process = start("predict", models / "values", "-", stdin=source, text=True)
    assert process.stdout.readline().startswith("x,junk,colour,y,prediction")
    process.stdout.close()
    assert [line for line in process.stderr if not line.startswith("[")] == []
    assert process.wait() == 141


def test_bad_outputs_are_refused_before_the_table_is_read(run):
    Path("file").touch()
    Path("out/report.html").mkdir(parents=True)
    run("fit", "absent.csv", "--target", "y", "--out", "file/deeper").refused("not a folder")
    run("fit", "absent.csv", "--target", "y", "--out", "out").refused("report.html")
    run("compare", "absent.csv", "--target", "y", "--out", "file").refused("not a folder")
    run("predict", "absent.npz", "absent.csv", "--out", "out").refused("is a folder")


def test_no_command_replaces_its_input(run, models):
    shutil.copytree(models / "classes", "fitted")
    for name in ("d.csv", "loss.csv", "check.nc", "comparison.html"):
        shutil.copy(models / "classes.csv", name)
    Path("link.csv").symlink_to("d.csv")
    for out in ("d.csv", "link.csv", "loss.csv", "fitted/model.npz"):
        run("predict", "fitted", "d.csv", "--loss", "loss.csv", "--out", out).refused("is an input")
    run("fit", "check.nc", "--target", "kind", "--out", ".", "--check", "--force").refused("is an input")
    run("compare", "comparison.html", "--target", "kind", "--out", ".").refused("is an input")


@pytest.mark.parametrize("on_a_terminal", [False, True])
def test_a_users_text_is_never_markup(run, tables, monkeypatch, no_page, on_a_terminal):
    name = "[/bold] :smile: {0}"
    pd.read_csv(tables / "values.csv").rename(columns={"y": name}).to_csv("d.csv", index=False)
    monkeypatch.setattr(terminal, "LOG_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_a_terminal)
    monkeypatch.setenv("TERM", "xterm")
    ran = run("fit", "d.csv", "--target", name, "--out", "[red]\x1b[2J", "--model", "polynomial")
    assert name in ran.out
    assert "[red]?[2J" in ran.out
    assert "Writing" in ran.err
    assert "Writing" not in ran.out


def test_reproduce_passes_its_options_on_and_reports_disagreements(run, monkeypatch):
    calls = []
    done = SimpleNamespace(files=["a", "b"], agreements=7, disagreements=("Table 1.2",), missing=("No oil.",))
    monkeypatch.setattr(
        "bayes_prml.book.reproduce", lambda out, **options: calls.append((out, options)) or done
    )
    ran = run("reproduce", "--data", "ref", "--out", "pages", "--full")
    assert calls == [(Path("pages"), {"data": Path("ref"), "full": True, "overwrite": False})]
    assert ran.code == 0
    assert "7 agree, 1 disagree" in ran.out
    assert "Table 1.2" in ran.out
    assert "No oil." in ran.err
