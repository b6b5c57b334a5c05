"""Runs every example in the manual, page by page, in an empty folder."""

import os
import re
import shlex
from pathlib import Path

import matplotlib
import pytest

import bayes_prml
from bayes_prml.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """Return the Python blocks and the `bayes-prml` commands. Other commands install, test or benchmark."""
    found = []
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        lines = text.replace("\\\n", " ").splitlines()
        found += (
            [text]
            if language == "python"
            else [shlex.split(x, True) for x in lines if x.startswith("bayes-prml")]
        )
    return found


@pytest.mark.slow
@pytest.mark.filterwarnings("default")  # as a reader would run them
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    namespace = {"__name__": "__example__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), namespace)
        else:
            with pytest.raises(SystemExit) as outcome:
                main(example[1:])
            assert not outcome.value.code, example


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted((ROOT / "reports").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not os.path.exists(page.parent / target)] == []


def test_the_citation_names_this_version():
    assert f"\nversion: {bayes_prml.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
