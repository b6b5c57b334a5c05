import numpy as np
import pytest

from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.terms.candidates import KernelCandidates
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.workers import Workers


@pytest.mark.parametrize("active", [[0, 3, 20], [0, 3, 20, 70, 75, 200, 500]], ids=["one class", "several"])
def test_a_rough_scan_of_many_classes_never_overstates_a_gain(active):
    rng = np.random.default_rng(0)
    X, rows = rng.normal(size=(60, 2)), np.arange(60)
    kernels = KernelCandidates(KernelSettings("rbf", 0.5, 3, 0.0), X, rows, rows)
    response = Response("softmax", classes=np.arange(9))
    observed = response.scaled(Observations.of(Data.of(X, rows % 9, rng.uniform(0.5, 2, 60)), merged=False))
    (softmax,) = response.problems(Dictionary([kernels], 60, Workers(), bias=True), observed)
    posterior = softmax.posterior(
        softmax.design(np.array(active)), np.full(len(active), 0.1), np.zeros(len(active))
    )
    rough, exact = softmax.rough_scan(posterior), softmax.scan(posterior, np.arange(9 * 61))
    np.testing.assert_allclose(rough[:, 1:3], exact[:, 1:3], atol=1e-12)
    assert np.all(rough[:, 0] >= exact[:, 0] - 1e-12)
    assert np.allclose(rough[:61, 0], exact[:61, 0], atol=1e-12) == (max(active) < 61)
