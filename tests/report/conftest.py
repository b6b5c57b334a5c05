import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import softmax
from sklearn.linear_model import BayesianRidge
from sklearn.naive_bayes import GaussianNB

from bayes_prml.core.distributions import Normal
from bayes_prml.evaluation.held_out import HeldOutClasses, HeldOutValues
from bayes_prml.evaluation.importance import Importance
from bayes_prml.report.content import FitContent, Provenance


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="session")
def run():
    return Provenance(
        source="t.csv", target="y", n_rows=200, method="5-fold cross-validation", command="bayes-prml fit"
    )


@pytest.fixture(scope="session")
def values():
    """Held-out values with unit noise, whose true predictor is known."""

    def make(n=2000, *, signal=3.0, std=1.0, miss=0.0):
        rng = np.random.default_rng(0)
        truth = signal * rng.normal(size=n)
        observed, predicted = truth + rng.normal(size=n), truth + miss * rng.normal(size=n)
        return HeldOutValues(
            observed=observed,
            predicted=predicted,
            baseline=np.zeros(n),
            distribution=None if std is None else Normal(predicted, np.full(n, std)),
        )

    return make


@pytest.fixture(scope="session")
def labels():
    """Held-out classes drawn from known probabilities, which are stated `sharpen` times too sharply."""

    def make(n=2000, *, classes=("a", "b"), sharpen=1.0, prior=0.0):
        rng = np.random.default_rng(0)
        logits = 2 * rng.normal(size=(n, len(classes))) + prior
        observed = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
        return HeldOutClasses(
            classes=np.array(classes, dtype=object),
            observed=observed,
            predicted=logits.argmax(axis=1),
            rates=np.tile(np.bincount(observed, minlength=len(classes)) / n, (n, 1)),
            proba=softmax(sharpen * logits, axis=1),
        )

    return make


@pytest.fixture(scope="session")
def fit_content(run):
    """Content around some held-out predictions, with a quick model of the same task."""

    def make(held_out, *, inputs=("u", "v", "w"), **changes):
        rng = np.random.default_rng(1)
        is_values = isinstance(held_out, HeldOutValues)
        y = held_out.observed if is_values else held_out.classes[held_out.observed]
        columns = rng.normal(size=(len(y), len(inputs))) + held_out.observed[:, None]
        X = pd.DataFrame(columns, columns=list(inputs))
        rise = np.arange(len(inputs), dtype=float)
        fields = {
            "run": run,
            "name": "relevance vector machine",
            "model": (BayesianRidge() if is_values else GaussianNB()).fit(X, y),
            "X": X,
            "y": y,
            "held_out": held_out,
            "seconds": 0.5,
            "vectors": np.arange(2),
            "importance": Importance(names=tuple(inputs), increase=rise, std=rise / 9, measure="RMS error"),
        }
        return FitContent(**fields | changes)

    return make
