import numpy as np
import pytest

from bayes_prml.evaluation.measures import clearly_lower
from bayes_prml.evaluation.sample import Sample


def test_the_standard_error_of_equal_clusters_is_that_of_their_means():
    values = np.random.default_rng(0).normal(size=(12, 7))
    figures = Sample(clusters=np.repeat(np.arange(12), 7)).by_cluster(values.ravel())
    np.testing.assert_allclose(figures, values.mean(axis=1))


def test_copies_of_rows_add_no_certainty():
    hits = 1.0 * (np.random.default_rng(0).random(200) < 0.7)
    copies = Sample(clusters=np.repeat(np.arange(200), 10))
    assert copies.effective_size(np.repeat(hits, 10)) == pytest.approx(200, rel=0.03)


def test_a_lead_that_is_chance_between_subjects_is_called_clear_as_seldom_as_promised():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(15), 20)
    leads = [rng.normal(size=15)[subject] + rng.normal(size=300) for _ in range(400)]
    by_row, by_subject = (
        np.mean([clearly_lower(0 * lead, lead, sample) for lead in leads])
        for sample in (Sample(), Sample(clusters=subject))
    )
    assert by_subject < 0.05 < 0.2 < by_row
