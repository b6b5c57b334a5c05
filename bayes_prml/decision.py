"""Decision theory (section 1.5) for the class probabilities of any model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.probabilities import as_distribution

__all__ = ["combine_posteriors", "correct_priors", "decide", "expected_loss"]


def decide(
    proba: ArrayLike, loss: ArrayLike | None = None, reject_below: float | None = None
) -> tuple[Ints, Mask]:
    """Choose the class of least expected loss (1.81), and mark the rows too uncertain to decide.

    Parameters
    ----------
    proba : array-like of shape (..., n_classes)
        Class probabilities, as from `predict_proba`.
    loss : array-like of shape (n_classes, n_classes), optional
        `loss[k, j]` is the cost of saying j when k is true. By default every mistake costs the same, and the
        most probable class is chosen.
    reject_below : float between 0 and 1, optional
        Reject a row whose largest probability is below this, whatever the loss.

    Returns
    -------
    choice : ndarray of int, shape (...)
        Class numbers, for rejected rows too. A tie goes to the lower number.
    rejected : ndarray of bool, shape (...)
    """
    p = as_distribution("proba", proba)
    if reject_below is not None and not 0 <= reject_below <= 1:
        raise ValueError(f"reject_below must be a probability between 0 and 1, not {reject_below!r}.")
    choice = p.argmax(axis=-1) if loss is None else expected_loss(p, loss).argmin(axis=-1)
    return choice, p.max(axis=-1) < (reject_below or 0)


def expected_loss(proba: ArrayLike, loss: ArrayLike) -> Floats:
    """Return Σₖ loss[k, j] p(Cₖ | x) of (1.81) for every decision j, shape (..., n_classes).

    A loss may be negative (a gain) or infinite (a mistake never to risk); an impossible class adds nothing.
    """
    p, costs = as_distribution("proba", proba), np.asarray(loss, dtype=np.float64)
    n_classes = p.shape[-1]
    if costs.shape != (n_classes, n_classes):
        raise ValueError(f"loss has shape {costs.shape}, but there are {n_classes} classes.")
    if not (costs > -np.inf).all():
        raise ValueError("loss holds a missing value or minus infinity.")
    forbidden = np.isinf(costs)
    return np.where((p > 0) @ forbidden, np.inf, p @ np.where(forbidden, 0, costs))


def correct_priors(proba: ArrayLike, *, trained: ArrayLike, actual: ArrayLike) -> Floats:
    """Move posteriors learned at one set of class rates to another, by Bayes' theorem (1.82).

    Parameters
    ----------
    proba : array-like of shape (..., n_classes)
    trained, actual : array-like of shape (n_classes,)
        The class rates in the training set, all positive, and where the model is used.
    """
    p = as_distribution("proba", proba)
    old, new = _rates("trained", trained, p), _rates("actual", actual, p, allow_zero=True)
    with np.errstate(divide="ignore"):
        return _normalised(np.log(p) + np.log(new) - np.log(old))


def combine_posteriors(probas: ArrayLike, *, prior: ArrayLike) -> Floats:
    """Combine models whose inputs are independent given the class, by (1.85).

    Parameters
    ----------
    probas : array-like of shape (n_models, ..., n_classes)
        Each model's probabilities for the same rows.
    prior : array-like of shape (n_classes,)
        The class rates that every model was trained at, all positive.
    """
    p = as_distribution("probas", probas)
    if p.ndim < 2 or len(p) == 0:
        raise ValueError("probas must hold the probabilities of one or more models, one after another.")
    rates = _rates("prior", prior, p)
    with np.errstate(divide="ignore"):
        return _normalised(np.log(p).sum(axis=0) - (len(p) - 1) * np.log(rates))


def _rates(name: str, values: ArrayLike, p: Floats, *, allow_zero: bool = False) -> Floats:
    rates = as_distribution(name, values)
    if rates.shape != p.shape[-1:]:
        raise ValueError(f"{name} has shape {rates.shape}, but there are {p.shape[-1]} classes.")
    if not (allow_zero or rates.all()):
        raise ValueError(f"{name} gives a class the rate zero, so nothing can have been learned of it.")
    return rates


def _normalised(log_p: Floats) -> Floats:
    if np.isneginf(log_p).all(axis=-1).any():
        raise ValueError("In some row every class is ruled out, so it has no posterior.")
    return np.asarray(softmax(log_p, axis=-1))
