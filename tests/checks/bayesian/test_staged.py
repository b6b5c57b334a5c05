"""A staged fit is judged among the candidates that it tried, and what it gave up is measured."""

from dataclasses import replace

import numpy as np
import pytest

from bayes_prml import RVC, RVR, cross_check

GAMMA = [0.2, 0.02, 0.001]
BEST = "nats gained by PyMC's best"
ADDING, UNTRIED = (
    f"evidence gained by adding a {which}" for which in ("pruned basis", "basis that was not tried")
)


@pytest.fixture(autouse=True)
def _small_stages(monkeypatch, no_sampling):
    monkeypatch.setattr("bayes_prml.core.sparse.staged.learning.FIRST_ROWS", 100)
    monkeypatch.setattr("bayes_prml.core.sparse.staged.sample.SAMPLE_ROWS", 600)


@pytest.mark.parametrize(
    ("kind", "options", "sampled"),
    [
        (
            "log",
            {"terms": ("linear", "additive"), "sparsity": "auto", "variance": "augmented", "dates": {1: 1.0}},
            set(),
        ),
        (
            "student, varying",
            {},
            {f"{BEST} noise precision and degrees of freedom", "not judged: the noise model"},
        ),
        ("negative binomial", {}, {f"{BEST} dispersion"}),
    ],
)
def test_a_true_fit_of_amounts_leaves_open_only_what_it_took_from_a_sample(
    kinds, kind, options, sampled, counts, failures, unsettled
):
    table, weights = kinds.draw(kind, 2500, 0), counts(2500)
    model = RVR(gamma=GAMMA, solver="staged", **kinds.KINDS[kind][0], **options).fit(
        table.X, table.y, weights
    )
    result = cross_check(model, table.X, table.y, sample_weight=weights, random_state=0)
    assert (unsettled(result), failures(result)) == (sampled, set()), result
    assert result.table.set_index("quantity").loc[UNTRIED, "verdict"] == "reported"


def test_a_true_fit_of_classes_passes(kinds, unsettled):
    table = kinds.draw("student", 2500, 0)
    y = np.digitize(table.y, [-0.5, 0.5])
    result = cross_check(RVC(gamma=GAMMA, solver="staged").fit(table.X, y), table.X, y, random_state=0)
    assert not unsettled(result), result


def test_a_gain_is_reported_for_an_untried_row_and_fails_for_a_tried_one(kinds, planted, failures, unsettled):
    table = kinds.draw("sqrt", 2500, 0)
    X, y = table.X[:, :2], np.maximum(table.y - 20, 0)
    model = RVR(gamma=5.0, transform="sqrt", solver="staged").fit(X, y)
    result = cross_check(model, X, y, random_state=0)
    assert not unsettled(result), result
    assert result.table.set_index("quantity").loc[UNTRIED, "reference"] > 1
    boast = {"rows": np.arange(len(y)), "offered": np.ones((1, len(y)), dtype=bool)}
    assert failures(
        cross_check(planted(model, tried_=lambda t: replace(t, **boast)), X, y, random_state=0)
    ) == {ADDING}
