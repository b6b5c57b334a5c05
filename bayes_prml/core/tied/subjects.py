"""Finds subjects that no column names: sets of rows that repeat several columns exactly, far beyond chance."""

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.tied.derived import Levels

# Past this many, an intercept for each subject would take too long, and their rows are weighed down in its place.
MOST_SUBJECTS = 600
_FEWEST_SUBJECTS, _FEWEST_PAIRS = 8, 12
_MOST_COLUMNS, _MOST_ROWS = 60, 20_000
# Two rows must agree in all the traits this many times as often as they would if the traits were unrelated.
_BEYOND_CHANCE = 3.0
_CONSTANT = 0.9  # A trait agrees in this share of the pairs of rows that agree in the two leading ones.


def repeated_traits(X: Floats, columns: Ints) -> Levels | None:
    """Return the subjects of the rows X, if there are any. Their traits are among these `columns`."""
    sample = X[:_MOST_ROWS]
    codes = np.array([np.unique(sample[:, column], return_inverse=True)[1] for column in columns])
    chance = np.array([_chance_of_agreeing(own) for own in codes])
    usable = (chance > 0) & (chance < 0.9) & (np.isnan(sample[:, columns]).mean(axis=0) < 0.1)
    used = np.flatnonzero(usable)[np.argsort(chance[usable], kind="stable")[:_MOST_COLUMNS]]
    if len(used) < 2 or (leading := _leading_pair(codes[used], chance[used])) is None:
        return None
    first, second = codes[used[leading]]
    traits = used[_agreement(codes[used], first * len(sample) + second)[0] >= _CONSTANT]
    # Unrelated irrational factors give each combination of values a key of its own.
    spans = np.nanmax(X[:, columns[traits]], axis=0) - np.nanmin(X[:, columns[traits]], axis=0)
    found = Levels(
        columns[traits], np.exp(np.arange(1, len(traits) + 1) / _MOST_COLUMNS) / spans, np.empty(0)
    )
    keys = found.keys(X)
    labels, subject, sizes = np.unique(keys[~np.isnan(keys)], return_inverse=True, return_counts=True)
    if (
        len(labels) < _FEWEST_SUBJECTS
        or np.mean(sizes[subject] > 1) < 0.5
        or _chance_of_agreeing(subject) < _BEYOND_CHANCE * np.prod(chance[traits])
    ):
        return None
    return Levels(found.columns, found.factors, labels, 1e-13 * float(np.abs(labels).max()))


def _chance_of_agreeing(codes: Ints) -> float:
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1)) / max(len(codes) * (len(codes) - 1), 1)


def _agreement(codes: Ints, key: Ints) -> tuple[Floats, int]:
    """Return how often each column agrees in pairs of rows that share the `key`, and the number of those pairs."""
    order = np.argsort(key, kind="stable")
    pairs = np.flatnonzero(np.diff(key[order]) == 0)
    return (codes[:, order[pairs]] == codes[:, order[pairs + 1]]).mean(axis=1), len(pairs)


def _leading_pair(codes: Ints, chance: Floats) -> Ints | None:
    """Return the two columns whose agreements go together most surely."""
    scores = np.zeros((len(codes), len(codes)))
    for column, key in enumerate(codes):
        shares, n_pairs = _agreement(codes, key)
        counted = shares * n_pairs >= _FEWEST_PAIRS
        scores[column, counted] = (shares * n_pairs)[counted] * np.log((shares / chance)[counted])
    np.fill_diagonal(scores, 0.0)
    return np.array(np.unravel_index(scores.argmax(), scores.shape)) if scores.max() > 0 else None
