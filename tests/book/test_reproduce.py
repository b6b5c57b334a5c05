import json

import numpy as np
import pytest

from bayes_prml.book import reproduce, run
from bayes_prml.book.sheet import Sheet
from bayes_prml.core.progress import watching
from bayes_prml.errors import InputError
from bayes_prml.persistence.ownership import is_ours


@pytest.fixture(autouse=True)
def one_page(monkeypatch):
    monkeypatch.setattr(run, "_SECTIONS", ["curve_fitting"])


def test_without_data_the_rest_runs_and_disagreements_are_shown(tmp_path):
    heard = []
    with watching(heard.append):
        done = reproduce(tmp_path / "new", data=None)
    assert set(done.files) == {path for path in tmp_path.rglob("*") if path.is_file()}
    assert heard[0] == "Topic 1 of 7: Fits by degree"
    (missing,) = done.missing
    assert "nist/certified_coefficients.csv" in missing
    assert [line.split(":")[0] for line in done.disagreements] == ["Table 1.2"] * 2
    index, page = (path.read_text(encoding="utf-8") for path in done.files[:2])
    assert f"Of {done.agreements + 2} comparisons and statements, {done.agreements} agree." in index
    assert (page.count("**disagrees**"), page.count("**Not run.**")) == (2, 1)
    assert "fitted ln λ = −16.0813" in page
    results = json.loads((tmp_path / "new" / "results.json").read_text(encoding="utf-8"))
    assert results["topics"]["table_1_1"]["numbers"]["Power 1: M = 1"]["value"] == pytest.approx(
        -1.27, abs=0.005
    )
    assert is_ours(done.files[0])


def test_a_damaged_reference_file_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "nist").mkdir()
    (tmp_path / "nist" / "certified_coefficients.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=r"certified_coefficients\.csv"):
        reproduce(tmp_path / "out", data=tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("text", ["x,y\n", "x,y\n1,\n", "x,y\n1,2\nword,3\n", ""])
def test_a_table_without_its_numbers_is_refused(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=r"table\.csv"):
        Sheet("", tmp_path).read("table", ["x", "y"])


def test_unusable_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="no folder of reference data"):
        reproduce(tmp_path, data=tmp_path / "absent")
    (tmp_path / "README.md").write_text("# Someone's project\n")
    with pytest.raises(InputError, match="did not write it"):
        reproduce(tmp_path, data=None)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        reproduce(tmp_path / "file", data=None)


@pytest.mark.parametrize(("ours", "agrees"), [([1.05, 2], True), ([1, 2.2], False), ([np.nan, 2], False)])
def test_a_comparison_fails_on_any_entry(ours, agrees):
    sheet = Sheet("", None)
    sheet.compare("pair", ours, [1, 2], 0.1, "source")
    assert sheet.verdicts[0].agrees is agrees
