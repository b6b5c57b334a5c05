import subprocess
import sys

import numpy as np
import pytest

from bayes_prml.checks.comparisons import Comparisons


def status(*cases, **options):
    comparisons = Comparisons()
    for comparison in cases:
        comparisons.compare("x", *comparison, **options)
    return comparisons.result().status


@pytest.mark.parametrize(
    ("comparison", "expected"),
    [
        ((1.0, 1.05, 0.1), "passed"),
        ((1.0, 1.2, 0.1), "failed"),
        ((0.0, 0.0, 0.0), "passed"),
        ((np.nan, 1.0, 0.1), "failed"),
        ((np.inf, 1.0, np.inf), "failed"),
        ((1.0, 1.1, np.nan), "failed"),
        (([], [], 1.0), "inconclusive"),
    ],
)
def test_verdict_of_one_comparison(comparison, expected):
    assert status(comparison) == expected


@pytest.mark.parametrize(("value", "expected"), [(0.05, "passed"), (0.5, "inconclusive"), (5.0, "failed")])
def test_bad_conditioning_never_widens_a_pass(value, expected):
    assert status((value, 0.0, 1.0), ceiling=0.1) == expected


def test_a_repeated_quantity_keeps_its_worst():
    assert status((0, 0, 1), (5, 0, 1), (0.5, 0, 1)) == "failed"


def test_a_row_shows_the_entry_that_uses_most_of_its_tolerance():
    comparisons = Comparisons()
    comparisons.compare("x", [10, 1], [13, 1.5], [10, 1])
    assert comparisons.result().table.values.tolist() == [["x", 1, 1.5, 1, "passed"]]


def test_failure_outranks_doubt_and_reports_decide_nothing():
    comparisons = Comparisons()
    comparisons.report("measured", 1, 100)
    assert comparisons.result().status == "inconclusive"
    comparisons.compare("right", 1, 1, 0)
    assert comparisons.result().passed
    comparisons.require("converged", 2, 1, False)
    assert comparisons.result().status == "inconclusive"
    comparisons.compare("wrong", 1, 2, 0)
    assert str(comparisons.result()).startswith("Check failed.")


def test_nothing_sampled_is_nothing_to_write(tmp_path):
    with pytest.raises(ValueError, match="sampled nothing"):
        Comparisons().result().to_netcdf(tmp_path / "draws.nc")


def test_importing_the_checks_loads_no_modelling_library():
    code = "import sys, bayes_prml.checks; print({'pymc', 'arviz', 'cvxpy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
