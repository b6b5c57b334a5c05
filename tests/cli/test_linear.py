"""`fit --model linear`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bayes_prml import load


@pytest.fixture
def parcels():
    rng, n = np.random.default_rng(0), 400
    mass, days, express = rng.uniform(100, 900, n).round(), rng.integers(0, 300, n), rng.random(n) < 0.4
    price = 5 + 0.02 * mass + 0.01 * days + 3 * express
    inputs = {
        "mass": [f"{value:.0f} g" for value in mass],
        "sent": np.datetime64("2024-01-01") + days,
        "<b>service</b>": np.where(express, "quick", "normal"),
        "junk": rng.normal(size=n),
    }
    late = np.where(rng.random(n) < expit(0.01 * (mass - 500)), "yes", "no")
    pd.DataFrame(inputs).assign(price=price + rng.normal(0, 0.5, n)).to_csv("prices.csv", index=False)
    pd.DataFrame(inputs).assign(late=late).to_csv("late.csv", index=False)


def test_coefficients_are_in_the_columns_own_units(run, parcels):
    result = run("fit", "prices.csv", "--target", "price", "--model", "linear", "--out", "out", "--json").json
    assert (result["model"], result["vectors"]) == ("linear", None)
    kept = {one["input"]: one for one in result["coefficients"]["kept"]}
    truths = {"mass": (0.02, "g"), "sent": (0.01, "day"), "<b>service</b>=quick": (3, None)}
    for name, (truth, per) in truths.items():
        assert (kept[name]["value"], kept[name]["per"]) == (
            pytest.approx(truth, abs=4 * kept[name]["std"]),
            per,
        )
        assert kept[name]["upper"] - kept[name]["lower"] == pytest.approx(3.92 * kept[name]["std"], rel=1e-3)
    assert {*kept, *result["coefficients"]["pruned"]} == {*truths, "junk"}
    assert kept["mass"]["std"] == pytest.approx(0.5 / (20 * 800 / 12**0.5), rel=0.15)

    row = pd.DataFrame(
        {"mass": ["200 g"], "sent": ["2024-01-01"], "<b>service</b>": ["quick"], "junk": [0.0]}
    )
    by_hand = np.dot([kept[name]["value"] for name in truths], [200, 19723, 1])
    assert load("out/model.npz").predict(row) == pytest.approx(
        by_hand + result["coefficients"]["intercepts"][0]["value"]
    )
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert f"Keeps {len(kept)} of 4 inputs" in page
    assert "&lt;b&gt;service&lt;/b&gt;=quick" in page
    assert list(run("predict", "out", "prices.csv").table)[-4:] == ["prediction", "std", "lower", "upper"]


@pytest.mark.slow
def test_classes_get_log_odds_and_a_check(run, parcels):
    ran = run("fit", "late.csv", "--target", "late", "--model", "linear", "--out", "out", "--check")
    assert ran.code == 0, ran.out
    (line,) = [line for line in ran.out.splitlines() if line.endswith("per g")]
    assert float(line.split()[1]) == pytest.approx(0.01, abs=0.003)
    assert "log odds of “<bdi>yes</bdi>”" in Path("out/report.html").read_text(encoding="utf-8")
