"""The cells of two classes, against the chances that made the rows."""

import dask.array as da
import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from bayes_prml import RVC, cross_check, load, save
from bayes_prml.evaluation.effects import Effects

SHOPS, WEEKS = 20, 20
EFFECTS = np.random.default_rng(0).standard_normal((SHOPS, WEEKS + 100))


def visits(n_rows, seed, weeks=range(WEEKS), size=1.5, base=-1.5):
    """Return the inputs, whether each visit ended in a sale, and its chance. The cells' deviation is `size`."""
    rng = np.random.default_rng(seed)
    shop, week, stay = rng.integers(SHOPS, size=n_rows), rng.choice(weeks, n_rows), rng.random(n_rows)
    chances = expit(base + 3 * stay + size * EFFECTS[shop, week])
    return np.column_stack([shop, week, stay]), np.where(rng.random(n_rows) < chances, "yes", "no"), chances


def machine(**options):
    return RVC(precisions="tied", kernel=None, categories=[0], tol=0.01, **options)


def cells_of(model):
    return model.terms_.query("kind == 'cells'")


def worst_fifth(model, X, chances):
    """Return by how much the mean stated chance misses the true one, in the worst fifth of the predictions."""
    stated = model.predict_proba(X)[:, 1]
    return max(abs(np.mean((stated - chances)[rows])) for rows in np.array_split(np.argsort(stated), 5))


@pytest.fixture(scope="module")
def model():
    return machine().fit(*visits(10_000, 1)[:2])


def test_the_loss_is_near_the_least_possible(model):
    X, y, chances = visits(20_000, 2)
    assert cells_of(model)["term"].tolist() == ["cells of x0 × x1"]
    # To learn one effect from a cell's 25 rows costs up to 1/50 of a nat for each new row.
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, chances) + 1.25 / 50


def test_the_chances_come_true_in_known_cells_and_in_new_ones(model):
    X, _, chances = visits(20_000, 3)
    assert worst_fifth(model, X, chances) < 0.03
    X, _, chances = visits(20_000, 4, range(WEEKS, WEEKS + 100))
    X[:, 1] = np.nan
    assert worst_fifth(model, X, chances) < 0.05


def test_newtons_steps_settle_where_the_class_is_rare_and_the_cells_are_large():
    (X, y, _), (new, sold, chances) = (visits(10_000, seed, size=3.0, base=-7.0) for seed in (5, 6))
    own = machine().fit(X, y)
    cells, outputs = own.record_.functions[1].cells[0], own.record_._outputs(own.record_.design(X))[:, 0]
    for later in own.record_.functions[1].cells[1:]:
        outputs -= later.moments(X)[0]
    _, first, numbers = np.unique(X[:, :2], axis=0, return_index=True, return_inverse=True)
    slopes = np.bincount(numbers, (y == "yes") - expit(outputs))
    np.testing.assert_allclose(slopes, cells.moments(X[first])[0] / cells.prior, atol=1e-6)
    assert log_loss(sold, own.predict_proba(new)) < log_loss(sold, chances) + 1.25 / 50


@pytest.mark.parametrize("fault", ["nothing", "rare", "repeats", "class weights"])
def test_no_cells_are_found_where_there_are_none(fault):
    X, y, _ = visits(9000, 7, size=0.0, base=-6.0 if fault == "rare" else -3.0)
    X[:, 2] = (20 * X[:, 2]).round() if fault == "repeats" else X[:, 2]
    assert cells_of(machine(class_weight="balanced" if fault == "class weights" else None).fit(X, y)).empty


def test_a_saved_model_keeps_its_cells_and_its_reasons_add_up(model, tmp_path):
    save(model, tmp_path / "model.npz")
    X = visits(50, 8, range(WEEKS + 5))[0]
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_proba(X), model.predict_proba(X))
    np.testing.assert_allclose(model.explain(X).sum(axis=1), model.decision_function(X), atol=1e-12)


def test_a_curve_has_no_spikes_at_the_cells(model):
    curve = Effects(model, visits(10_000, 1)[0]).of(1, 0.95).mean[:, -1]
    assert np.abs(np.diff(curve)).max() < 0.05


@pytest.mark.slow
def test_the_check_agrees_and_notices_a_wrong_effect():
    (X, y, _), weights = visits(5000, 9), 1 + (np.arange(5000) % 7 == 0)
    own = machine(class_weight={"no": 1, "yes": 2}).fit(X, y, weights)
    assert cross_check(own, X, y, sample_weight=weights).passed
    cells = own.record_.functions[1].cells[0]
    cells.means[:] *= 1.01
    vars(cells).pop("table")
    table = cross_check(own, X, y, sample_weight=weights).table
    assert table.query("verdict == 'failed'")["quantity"].str.startswith("cells of term 1").any()


@pytest.mark.slow
def test_dask_gives_the_same_cells():
    (X, y, _), new = visits(30_000, 10), visits(200, 11, range(WEEKS + 5))[0]
    here, there = machine().fit(X, y), machine().fit(da.from_array(X, (7000, 3)), da.from_array(y, 7000))
    assert len(cells_of(there)) == 1
    np.testing.assert_allclose(there.predict_proba(new), here.predict_proba(new), atol=1e-6)
