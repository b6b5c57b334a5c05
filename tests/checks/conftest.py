import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons


@pytest.fixture(scope="session")
def curve():
    rng = np.random.default_rng(0)
    X = rng.uniform(-10, 10, (80, 1))
    return X, np.sinc(X[:, 0] / np.pi) + rng.normal(0, 0.1, len(X))


@pytest.fixture(scope="session")
def moons():
    X, y = make_moons(100, noise=0.3, random_state=0)
    return X, np.array(["no", "yes"])[y]


@pytest.fixture(scope="session")
def blobs():
    X, y = make_blobs(90, centers=3, cluster_std=1.2, random_state=0)
    return X, np.array(["ash", "elm", "oak"])[y]


@pytest.fixture(scope="session")
def counts():
    """Sample weights for n rows, some of them zero and some fractions."""
    return lambda n: np.random.default_rng(1).choice([0, 0.5, 1, 3], n)


@pytest.fixture(scope="session")
def failures():
    """The quantities that a result failed on."""
    return lambda result: set(result.table.query("verdict == 'failed'")["quantity"])


@pytest.fixture(scope="session")
def unsettled():
    """The quantities that keep a result from passing, other than a NUTS that `no_sampling` kept from running."""

    def quantities(result):
        assert "log evidence" in set(result.table["quantity"]), result
        found = set(result.table.query("verdict in ('failed', 'inconclusive')")["quantity"])
        return found - {"not judged: the posterior against NUTS"}

    return quantities


@pytest.fixture
def no_sampling(monkeypatch):
    """Treat every model as too large for NUTS, where a test is about the other rows."""
    monkeypatch.setattr("bayes_prml.checks.bayesian.procedure.MAX_SAMPLED_WEIGHTS", 0)
