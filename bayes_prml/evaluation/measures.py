"""The curves and error margins that the plots draw and the verdict puts into words."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from scipy.stats import ttest_1samp
from sklearn.metrics import confusion_matrix

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.distributions import Normal
from bayes_prml.evaluation.held_out import HeldOut, HeldOutClasses, share_inside

# Half the width of a 95% interval for an estimate, in its standard errors.
_Z95 = float(ndtri(0.975))


def share_interval(share: ArrayLike, count: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a share of `count` rows, which stays sound at 0 and 1."""
    p, n = np.asarray(share, dtype=float), np.asarray(count, dtype=float)
    pull = _Z95**2 / n
    centre = (p + pull / 2) / (1 + pull)
    reach = _Z95 * np.sqrt(p * (1 - p) / n + pull / (4 * n)) / (1 + pull)
    return np.clip(centre - reach, 0, p), np.clip(centre + reach, p, 1)


def error_interval(held_out: HeldOut) -> tuple[float, float]:
    """A 95% interval for the error rate, or by the normal approximation to its square, for the RMS error."""
    error, n = held_out.error, len(held_out.observed)
    if isinstance(held_out, HeldOutClasses):
        low, high = share_interval(error, n)
        return float(low), float(high)
    reach = _Z95 * np.std(held_out.losses / error**2) / np.sqrt(n) if error > 0 else 0.0
    return error * float(np.sqrt(max(1 - reach, 0))), error * float(np.sqrt(1 + reach))


def clearly_lower(losses: Floats, others: Floats) -> bool:
    """Whether `losses` are below `others` on the same rows, by a one-sided paired t test at 2.5%."""
    gain = others - losses
    if len(gain) < 2 or not gain.mean() > 0:
        return False
    gain = gain / np.abs(gain).max()  # The variance of squared errors would overflow sooner than they do.
    # A gain that is the same on every row is as clear as can be, and SciPy warns of it.
    return bool(np.ptp(gain) < 1e-9 or ttest_1samp(gain, 0.0, alternative="greater").pvalue < 0.025)


def coverage_curve(distribution: Normal, observed: Floats, levels: Floats) -> Floats:
    """The share of rows inside their central interval of each level."""
    return np.array([share_inside(distribution, observed, level) for level in levels])


def reliability_bins(stated: Floats, happened: Mask) -> tuple[Floats, Floats, Ints]:
    """Mean stated probability, frequency and row count in each occupied bin of equal width."""
    bins = 10 if len(stated) >= 500 else 5
    where = np.minimum((stated * bins).astype(np.intp), bins - 1)
    counts = np.bincount(where)
    used = counts > 0
    return (
        np.bincount(where, stated)[used] / counts[used],
        np.bincount(where, happened)[used] / counts[used],
        counts[used],
    )


def rejection_curve(confidence: Floats, wrong: Mask) -> tuple[Floats, Floats]:
    """The share of rows rejected and the error rate on the rest, at each distinct threshold (§1.5.3)."""
    order = np.argsort(confidence)
    _, rejected = np.unique(confidence[order], return_index=True)
    errors_left = np.cumsum(wrong[order][::-1])[::-1]
    return rejected / len(order), errors_left[rejected] / (len(order) - rejected)


def confusion_counts(observed: Ints, predicted: Ints, n_classes: int) -> Ints:
    """Rows of each observed class (down) given each predicted class (across)."""
    return np.asarray(confusion_matrix(observed, predicted, labels=np.arange(n_classes)))
