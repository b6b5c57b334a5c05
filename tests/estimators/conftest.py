import numpy as np
import pytest


@pytest.fixture
def blobs():
    """Make overlapping classes around the corners of a polygon."""

    def make(n_classes=2, n_rows=150, spread=0.7, seed=1):
        rng = np.random.default_rng(seed)
        y = rng.permutation(n_rows) % n_classes
        angle = 2 * np.pi * y / n_classes
        return np.column_stack([np.cos(angle), np.sin(angle)]) + spread * rng.normal(size=(n_rows, 2)), y

    return make
