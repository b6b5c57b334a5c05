import numpy as np

from bayes_prml.workflows.scoring import _rms_of_the_others


def test_no_row_widens_its_own_svr_interval():
    residuals = np.array([1.0, -2.0, 30.0, 0.5])
    expected = [np.sqrt(np.mean(np.delete(residuals, row) ** 2)) for row in range(4)]
    np.testing.assert_allclose(_rms_of_the_others(residuals), expected)
