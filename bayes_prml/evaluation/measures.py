"""The curves and error margins that the plots draw and the verdict puts into words."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.metrics import confusion_matrix

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.evaluation.held_out import ERROR_RATE, RMS_ERROR, Score
from bayes_prml.evaluation.sample import Sample


def share_interval(share: ArrayLike, count: ArrayLike, risk: float = 0.05) -> tuple[Floats, Floats]:
    """Wilson's interval for a share of `count` rows, which stays sound at 0 and 1. It misses with this `risk`."""
    p, n, z = np.clip(share, 0.0, 1.0), np.asarray(count, dtype=float), stats.norm.isf(risk / 2)
    pull = z**2 / n
    centre = (p + pull / 2) / (1 + pull)
    reach = z * np.sqrt(p * (1 - p) / n + pull / (4 * n)) / (1 + pull)
    return np.clip(centre - reach, 0, p), np.clip(centre + reach, p, 1)


def score_interval(score: Score) -> tuple[float, float]:
    """A 95% interval for a score: Wilson's for an error rate, and otherwise Student's for the mean loss."""
    if score.name == ERROR_RATE:
        low, high = share_interval(score.value, score.sample.effective_size(score.losses))
        return float(low), float(high)
    # The variance of squared errors would overflow sooner than they do.
    unit = np.abs(score.losses).max() or 1.0
    figures = score.sample.by_cluster(score.losses / unit)
    reach = stats.t.ppf(0.975, len(figures) - 1) * stats.sem(figures) if np.ptp(figures) > 1e-9 else 0.0
    ends = unit * np.maximum(figures.mean() + np.array([-reach, reach]), min(0.0, score.losses.min() / unit))
    low, high = np.sqrt(ends) if score.name == RMS_ERROR else ends
    return float(low), float(high)


def clearly_lower(losses: Floats, others: Floats, sample: Sample) -> bool:
    """Whether `losses` are below `others` on the same rows, by a one-sided paired t test of the clusters at 2.5%."""
    gain = others - losses
    if not sample.mean(gain) > 0 or len(gain := sample.by_cluster(gain / np.abs(gain).max())) < 2:
        return False
    # A gain that is the same on every row is as clear as can be, and SciPy warns of it.
    return bool(np.ptp(gain) < 1e-9 or stats.ttest_1samp(gain, 0.0, alternative="greater").pvalue < 0.025)


def reliability_bins(stated: Floats, happened: Mask, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Mean stated probability, frequency and effective number of rows in each occupied bin of equal width."""
    bins = 10 if len(stated) >= 500 else 5
    where = np.minimum((stated * bins).astype(np.intp), bins - 1)
    sums = np.array([np.bincount(where, weights * values) for values in (1.0, stated, happened, weights)])
    totals, stated_sums, hits, squares = sums[:, sums[0] > 0]
    return stated_sums / totals, hits / totals, totals**2 / squares


def rejection_curve(confidence: Floats, wrong: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """The share of rows rejected and the error rate on the rest, at each distinct threshold (§1.5.3)."""
    order = np.argsort(confidence)
    order = order[weights[order] > 0]
    _, first = np.unique(confidence[order], return_index=True)
    left, errors_left = (np.cumsum(values[order][::-1])[::-1][first] for values in (weights, weights * wrong))
    return 1 - left / left[0], errors_left / left


def confusion_counts(observed: Ints, predicted: Ints, n_classes: int, weights: Floats | None = None) -> Ints:
    """Rows of each observed class (down) given each predicted class (across). Sums of weights are rounded."""
    counts = confusion_matrix(observed, predicted, labels=np.arange(n_classes), sample_weight=weights)
    return np.asarray(np.round(counts), dtype=np.int64)
