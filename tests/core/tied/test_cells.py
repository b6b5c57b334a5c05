"""A large table's cells, against the truth that made the rows."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest

from bayes_prml import RVR, AutoRVR, cross_check, load, save
from bayes_prml.evaluation.effects import Effects

SHOPS, WEEKS, NOISE = 40, 30, 0.5
EFFECTS = np.random.default_rng(0).standard_normal((SHOPS, WEEKS + 10))


def sales(n_rows, seed, weeks=range(WEEKS), size=1.0):
    """Each shop has an effect of its own in each week, of the deviation `size`."""
    rng = np.random.default_rng(seed)
    shop, week, price = rng.integers(SHOPS, size=n_rows), rng.choice(weeks, n_rows), rng.random(n_rows)
    y = 3 * price + size * EFFECTS[shop, week] + NOISE * rng.standard_normal(n_rows)
    return np.column_stack([shop, week, price]), y


def machine(**options):
    return RVR(precisions="tied", kernel=None, categories=[0], tol=0.01, **options)


def cells_of(model):
    return model.terms_.query("kind == 'cells'")


def covered(model, X, y):
    low, high = model.predict_distribution(X).interval(0.95)
    return np.mean((low < y) & (y < high))


@pytest.fixture(scope="module")
def model():
    return machine().fit(*sales(9000, 1))


def test_the_error_is_near_the_least_possible(model):
    X, y = sales(4000, 2)
    assert cells_of(model)["term"].tolist() == ["cells of x0 × x1"]
    # A cell has 7.5 rows on average, so its own mean errs by about a seventh of the noise's variance.
    assert np.mean((model.predict(X) - y) ** 2) < 1.25 * NOISE**2
    assert model.noise_precision_**-0.5 * model.error_scale_ == pytest.approx(NOISE, rel=0.07)


def test_the_intervals_hold_in_known_cells_and_in_new_ones(model):
    assert 0.935 < covered(model, *sales(4000, 3)) < 0.965
    assert 0.92 < covered(model, *sales(4000, 4, range(WEEKS, WEEKS + 3))) < 0.98
    X, y = sales(4000, 5)
    X[:, 1] = np.nan
    assert 0.93 < covered(model, X, y) < 0.98


def test_new_cells_are_covered_where_the_cells_dwarf_the_noise():
    model = machine().fit(*sales(9000, 19, size=20.0))
    # A known cell's band is cautious, since it keeps the doubt that the other terms had before the cells.
    assert covered(model, *sales(4000, 20, size=20.0)) > 0.93
    assert 0.92 < covered(model, *sales(4000, 21, range(WEEKS, WEEKS + 3), size=20.0)) < 0.98


def test_the_intervals_hold_where_a_few_cells_stand_out():
    def rows(seed):
        X, y = sales(15_000, seed, size=0.0)
        return X, y + 3 * (EFFECTS[*X[:, :2].T.astype(int)] > 2)

    model = machine().fit(*rows(22))
    assert len(cells_of(model)) == 1
    assert 0.935 < covered(model, *rows(23)) < 0.965


def test_rows_of_one_new_cell_err_together(model):
    X = np.array([[3, WEEKS, 0.5], [3, WEEKS, 0.5], [4, WEEKS, 0.5]])
    covariance = model.predict(X, return_cov=True)[1]
    assert covariance[0, 1] == pytest.approx(1.0, abs=0.35)
    assert abs(covariance[0, 2]) < 0.1


@pytest.mark.parametrize("fault", ["nothing", "outliers", "copies", "weights"])
def test_no_cells_are_found_where_there_are_none(fault):
    (X, y), rng, weights = sales(6000, 6, size=0.0), np.random.default_rng(7), None
    if fault == "outliers":
        y[:60] += 30 * rng.standard_normal(60)
    elif fault == "copies":
        X, y = np.vstack([X, X[:900]]), np.r_[y, y[:900]]
    elif fault == "weights":
        weights = rng.integers(1, 4, len(y))
    model = machine().fit(X, y, weights)
    assert not model.record_.diagnostics.weighed_by_subject  # That would rule cells out unseen.
    assert cells_of(model).empty


def test_cells_are_found_where_they_are_all_of_the_inputs():
    (X, y), (new, truth) = sales(9000, 15), sales(2000, 16)
    model = machine().fit(X[:, :2], y - 3 * X[:, 2])
    assert np.mean((model.predict(new[:, :2]) + 3 * new[:, 2] - truth) ** 2) < 1.25 * NOISE**2
    assert 0.93 < covered(model, new[:, :2], truth - 3 * new[:, 2]) < 0.97


def test_repeating_a_row_is_raising_its_weight():
    (X, y), weights = sales(5000, 17), 1 + (np.arange(5000) % 7 == 0)
    repeated = machine().fit(np.repeat(X, weights, axis=0), np.repeat(y, weights))
    assert len(cells_of(repeated)) == 1
    np.testing.assert_allclose(
        machine().fit(X, y, weights).predict(X, True), repeated.predict(X, True), atol=1e-6
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("scale", [0.05, 1000])
def test_a_surveys_weights_do_not_make_one_row_count_as_many(scale):
    (X, y), (new, truth) = sales(6000, 24, size=0.3), sales(6000, 25, size=0.3)
    X[:, 2], weights = X[:, 2].round(2), scale * np.random.default_rng(26).uniform(0.5, 2, 6000)
    plain, weighed = machine().fit(X, y), machine().fit(X, y, weights)
    assert cells_of(weighed)["freedom"].item() == pytest.approx(cells_of(plain)["freedom"].item(), rel=0.2)
    assert np.std(weighed.predict(new) - truth) < 1.03 * np.std(plain.predict(new) - truth)


def test_groups_are_not_taken_for_cells():
    X, y = sales(6000, 8)
    assert cells_of(machine().fit(X, y, groups=X[:, 0] * WEEKS + X[:, 1])).empty


@pytest.mark.parametrize("scatter", [0.0, 2.0])
def test_unnamed_subjects_rule_cells_out_only_if_their_errors_go_together(scatter):
    (X, y), rng = sales(6000, 27), np.random.default_rng(28)
    subject = rng.integers(1000, size=6000)
    model = machine().fit(np.c_[X, rng.random((1000, 2))[subject]], y + rng.normal(0, scatter, 1000)[subject])
    assert model.record_.diagnostics.weighed_by_subject
    assert cells_of(model)["term"].tolist() == ([] if scatter else ["cells of x0 × x1"])


def test_no_cell_tells_the_target_of_one_row(model):
    X = sales(9000, 1)[0]
    _, first, counts = np.unique(X[:, :2], axis=0, return_index=True, return_counts=True)
    means = model.record_.functions[1].cells[0].moments(X[first])[0]
    assert (counts == 1).any()
    np.testing.assert_array_equal(means != 0, counts > 1)


def test_a_saved_model_keeps_its_cells(model, tmp_path):
    save(model, tmp_path / "model.npz")
    X = sales(50, 9, range(WEEKS + 5))[0]
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(X, True), model.predict(X, True))


def test_the_reasons_add_up_and_the_summary_counts_the_cells(model):
    X = sales(50, 10)[0]
    np.testing.assert_allclose(model.explain(X).sum(axis=1), model.predict(X), atol=1e-12)
    table = model.summary().table
    assert table["edf"].sum() == pytest.approx(model.terms_["freedom"].sum())
    assert table.loc["(interactions)", "share"] == pytest.approx(1 / (1 + 9 / 12), abs=0.08)


def test_a_curve_has_no_spikes_at_the_cells(model):
    curve = Effects(model, sales(9000, 1)[0]).of(1, 0.95).mean[:, 0]
    assert np.abs(np.diff(curve)).max() < 0.2


@pytest.mark.slow
def test_the_check_agrees_and_notices_a_wrong_effect():
    X, y = sales(6000, 11)
    weights = 1 + (np.arange(6000) % 7 == 0)
    own = machine(noise="varying").fit(X, y, weights)
    assert cross_check(own, X, y, sample_weight=weights).passed
    cells = own.record_.functions[1].cells[0]
    cells.means[:] *= 1.05
    vars(cells).pop("table")
    assert "cells of term 1" in str(result := cross_check(own, X, y, sample_weight=weights))
    assert not result.passed


@pytest.mark.slow
def test_dask_gives_the_same_cells():
    (X, y), new = sales(30_000, 12), sales(200, 13, range(WEEKS + 5))[0]
    here, there = machine().fit(X, y), machine().fit(da.from_array(X, (7000, 3)), da.from_array(y, 7000))
    assert len(cells_of(there)) == 1
    np.testing.assert_allclose(there.predict(new, True), here.predict(new, True), atol=1e-6)


@pytest.mark.slow
def test_a_table_names_its_cells_by_their_columns():
    X, y = sales(6000, 14)
    table = pd.DataFrame({"shop": [f"shop {k:.0f}" for k in X[:, 0]], "week": X[:, 1], "price": X[:, 2]})
    assert cells_of(AutoRVR().fit(table, y))["term"].tolist() == ["cells of shop × week"]
