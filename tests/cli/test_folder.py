"""`fit` on a folder that is too large to hold. test_cluster.py tries it on a cluster."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_prml import load
from bayes_prml.report.verdict import judge_fit

pytestmark = pytest.mark.slow

QUICK = ("--gamma", 0.5)


def test_all_rows_count_but_those_held_out_or_without_a_target(run, large_folder, waves, no_page):
    waves.loc[:2199, "y"], waves.loc[[3000, 5000], "x"] = np.nan, np.nan
    result = run(*large_folder(waves[:2200].assign(y=None), waves[:0], waves[2200:]), *QUICK).json
    model, (content,), notices = load("out/model.npz"), no_page, " ".join(result["notices"])
    assert (result["rows"], result["held_out"]["rows"]) == (3800, 100)
    assert "on 3,700 rows" in notices
    assert "Dropped 2,200 rows without 'y' (rows 1, 2, 3, 4, 5, ...)" in notices
    assert "Filled 2 gaps in 'x'" in notices
    assert notices.count("Filled") == 1
    assert model.predict(pd.DataFrame({"x": [0, 1, 2]})) == pytest.approx(2 * np.sin([0, 1, 2]), abs=0.05)
    assert (model.encoder_.codings_[0].low, model.encoder_.codings_[0].high) == (waves["x"][2200], 3)
    assert len(content.X) < 300
    assert "too large for --check" in judge_fit(content)[-1].detail
    ringed = model.encoder_.transform(content.X.iloc[content.vectors])
    np.testing.assert_array_equal(ringed, model.estimator_.relevance_vectors_)


def test_the_model_does_not_see_the_rows_that_score_it(run, large_folder, waves, no_page):
    arguments = (*large_folder(waves), *QUICK)
    before = run(*arguments).json
    scored = waves["y"].isin(no_page[0].held_out.observed)
    waves.assign(y=waves["y"].mask(scored, waves["y"] * 3)).to_parquet("parts/0.parquet")
    after = run(*arguments).json
    assert after["settings"] == before["settings"]
    assert after["held_out"]["error"] > 3 * before["held_out"]["error"]


def test_rare_classes_and_categories_of_sorted_files_are_kept(run, large_folder, waves):
    table = waves.assign(x=waves["x"].round(), y=np.where(waves["y"] > 0, "high", "low"), shop="a", flag=0)
    table.loc[[10, 20], "y"], table.loc[30, "y"], table.loc[40, "y"] = "rare", "HIGH", "NA"
    table.loc[50, "shop"], table.loc[60, "flag"] = "b", 1
    result = run(*large_folder(*(rows for _, rows in table.groupby("y"))), *QUICK).json
    assert (result["classes"], result["rows"]) == (["high", "low", "rare"], 5999)
    # A label that the sample has only once is stored as a hash.
    encoder = load("out/model.npz").encoder_
    assert [name[:6] for name in encoder.get_feature_names_out()] == ["x", "shop=#", "flag"]
    assert encoder.transform(table.loc[[49, 50]])[:, 1].tolist() == [0, 1]
    assert "No held-out row has 'rare'" in result["warnings"][0]
    assert result["held_out"]["error"] < 0.25


def test_weights_known_errors_and_files_of_other_types(run, large_folder, waves):
    table = waves.assign(x=waves["x"].map("{:.3f}".format).str.replace(".", ","), w=2, s=0.2)
    table.loc[5999, "x"], table.loc[::3, ["y", "w"]] = "3,0", (99, 0)
    arguments = large_folder(table[:3000], table[3000:].astype({"w": float})[["s", "w", "y", "x"]])
    result = run(*arguments, *QUICK, "--weight", "w", "--y-std", "s").json
    assert (result["rows"], result["inputs"]) == (4000, ["x"])
    assert "Dropped 2,000 rows of weight 0" in result["notices"][-1]
    assert result["settings"]["noise_std"] == pytest.approx(np.sqrt(0.3**2 - 0.2**2), rel=0.1)


def test_the_automatic_choice_allows_for_one_zero_anywhere(run, large_folder, waves):
    table = pd.DataFrame({"x": waves["x"].round(), "y": np.exp(waves["y"])})
    table.loc[4321, "y"] = 0
    result = run(*large_folder(table), "--noise", "constant", "--likelihood", "gaussian").json
    assert result["settings"]["transform"] == "sqrt"
    assert result["rows"] == len(table)


def test_whole_groups_are_held_out_of_the_fit_that_is_scored(run, large_folder, waves):
    """Each shop has an x and an effect of its own, so a fit that had seen a shop would know its effect."""
    shops = np.arange(len(waves)) % 120
    x, effect = np.random.default_rng(0).normal(size=(2, 120))[:, shops]
    table = pd.DataFrame({"shop": [f"Shop {k}" for k in shops], "x": x, "y": x + effect + waves["y"] / 100})
    result = run(
        *large_folder(table[:3000], table[3000:].assign(shop=table["shop"].str.upper())), "--group", "shop"
    ).json
    assert "saw no row with their 'shop'" in result["method"]
    assert result["held_out"]["error"] > 0.6
    assert load("out/model.npz").terms_["kind"].isin(["groups", "subjects"]).any()


def test_later_times_are_held_out_of_the_scores_but_not_of_the_model(run, large_folder, waves):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(waves)) // 10, "D")
    table = waves.sample(frac=1, random_state=0).assign(day=days.strftime("%d/%m/%Y"))
    table["y"] += np.maximum((days - pd.Timestamp("2021-07-10")).days / 2, 0)
    result = run(*large_folder(table[:5], table[5:]), "--time", "day").json
    assert result["held_out"]["error"] > 8
    assert np.abs(load("out/model.npz").predict(table[-200:]) - table["y"][-200:]).mean() < 2


def test_an_exposure_is_a_factor_in_parts_too(run, large_folder, waves):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": waves["x"], "years": rng.uniform(0.2, 3, len(waves))})
    run(
        *large_folder(table.assign(y=rng.poisson(table["years"] * np.exp(table["x"] / 2)))),
        "--exposure",
        "years",
        "--task",
        "regression",
    )
    new = pd.DataFrame({"x": [0.0, 2.0], "years": [1.0, 3.0]})
    assert load("out/model.npz").predict(new) == pytest.approx([1, 3 * np.e], rel=0.06)


def test_what_cannot_be_done_in_parts_is_refused_by_name(run, large_folder, waves):
    arguments = large_folder(waves)
    for flags in (
        ["--model", "svm"],
        ["--check"],
        ["--folds", 3],
        ["--group", "x", *QUICK],
        ["--time", "x", *QUICK],
    ):
        run(*arguments, *flags).refused("6,000 rows", f"rules out {flags[0]}")
    waves[:500].to_parquet("parts/0.parquet")
    assert run(*arguments, "--model", "polynomial").json["method"] == "5-fold cross-validation"


def test_bad_folders_are_refused(run, large_folder, waves):
    arguments = (*large_folder(), *QUICK)
    run(*arguments).refused("without any Parquet files")
    waves.to_parquet("parts/0.parquet")
    for other, words in [
        (waves.assign(extra=1), "differ in the columns 'extra'"),
        (waves.assign(x="wide"), "1.parquet, column 'x' holds"),
        (waves.assign(x=waves["x"].mask(waves.index == 77, np.inf)), "column 'x', row 6078"),
    ]:
        other.to_parquet("parts/1.parquet")
        run(*arguments).refused(words)
    Path("parts/1.parquet").write_text("x,y")
    run(*arguments).refused("1.parquet")
    assert not Path("out").exists()
