"""The Bayesian models as unsolved PyMC statements.

Variables carry the book's names: weights `w` (dimension "basis"), their precisions `alpha`, the noise
precision `beta` and the targets `t` (dimension "row"). Extend a statement inside `with statement:`.

Common parameters
-----------------
design : (N, M) array
    The basis functions at the N rows: powers for a polynomial, a constant and kernel columns for an RVM.
weight_precision : float, array or Hyperprior
    One number for all weights, or one each. A weight of infinite precision is pruned and left out of `w`.
sample_weight : (N,) array, optional
    Frequencies: each multiplies its row's log likelihood. That is no distribution to draw from, so `t` is
    then a potential and not an observed variable.
y_std : (N,) array, optional
    Each row's known measurement error. Its square is added to that of the noise's scale.
exposure : (N,) array, optional
    Under a log link, what each row's mean is in proportion to.
names : sequence of str, optional
    Labels of the entries of `w`.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_prml.models.arrays import Floats, counts, require_labels, row_weights, table
from bayes_prml.models.stack import pm, pt

__all__ = [
    "Hyperprior",
    "TiedHyperprior",
    "bernoulli_classifier",
    "censored_regression",
    "gamma_regression",
    "gaussian_regression",
    "marginal_likelihood",
    "negative_binomial_regression",
    "ordinal_classifier",
    "poisson_regression",
    "softmax_classifier",
    "student_regression",
    "tweedie_regression",
    "varying_noise_regression",
]


@dataclass(frozen=True)
class Hyperprior:
    """A proper Gamma prior, given in place of a fixed precision to make a statement hierarchical.

    Attributes
    ----------
    mean : float or array
        The prior mean. One number gives one shared precision; an array gives automatic relevance
        determination, (7.80), with one precision per weight.
    shape : float
        The Gamma's shape. Smaller is vaguer; at 1 it is the exponential distribution.
    centred : bool
        False writes w = z / √α with z standard normal, which samples best where the data say little about a
        weight. True states w directly, which samples best where they say much. The model is the same.
    """

    mean: ArrayLike
    _: KW_ONLY
    shape: float = 1.0
    centred: bool = False


@dataclass(frozen=True, kw_only=True)
class TiedHyperprior(Hyperprior):
    """Makes a statement hierarchical with one precision for each term, whose logarithms are jointly Gaussian.

    The free variable is `log_variance`, which is −ln α (dimension "term").

    Attributes
    ----------
    mean : array
        A precision for each weight. It stays fixed for a weight that belongs to no term, and is not used otherwise.
    terms : array of int
        The term of each weight, or −1 for none.
    typical : array
        The prior mean of each term's `log_variance`.
    kinds : sequence of str
        Terms of one kind share a part of their departure from that mean.
    own, shared : float
        The deviations of each term's own part, and of the shared one.
    centring : float or array
        For each term, 1 states its weights directly, and 0 writes them as a deviation times standard normals `z`.
        Values between suit a term that the data partly determine. The model is the same.
    """

    terms: ArrayLike
    typical: ArrayLike
    kinds: Sequence[str]
    own: float = 2.0
    shared: float = 2.5
    centring: ArrayLike = 1.0


def gaussian_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    noise_precision: ArrayLike | Hyperprior,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    y_std: ArrayLike | None = None,
) -> pm.Model:
    """State w ~ N(0, A⁻¹), t ~ N(Φw, β⁻¹).

    With one weight precision this is the Bayesian polynomial, (1.61) and (1.65). With one per basis it is the
    RVM given its precisions, (7.79) and (7.80). With a `Hyperprior` for each it is the hierarchical model.
    A fixed `noise_precision` may be one number for each row.
    """
    design, t = table(design, t)
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        beta = _precision("beta", noise_precision)
        _observe_amounts(t, sample_weight, pt.dot(design[:, kept], w), 1 / beta, y_std, None)
    return model


def student_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    noise_precision: ArrayLike | Hyperprior,
    degrees_of_freedom: float | Hyperprior,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    y_std: ArrayLike | None = None,
) -> pm.Model:
    """State w ~ N(0, A⁻¹), t ~ St(Φw, β, ν), with Student's t of (2.159). A `Hyperprior` for ν frees it, as `nu`."""
    design, t = table(design, t)
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        beta, nu = _precision("beta", noise_precision), _precision("nu", degrees_of_freedom)
        _observe_amounts(t, sample_weight, pt.dot(design[:, kept], w), 1 / beta, y_std, nu)
    return model


def varying_noise_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    noise_design: ArrayLike,
    weight_precision: ArrayLike | Hyperprior,
    noise_weight_precision: ArrayLike,
    noise_precision: float | Hyperprior,
    degrees_of_freedom: float | None = None,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    y_std: ArrayLike | None = None,
) -> pm.Model:
    """State t ~ N(Φw, exp(Ψu) / β), with Ψ the `noise_design` and a Gaussian prior on its weights `u` as on `w`.

    With `degrees_of_freedom` the noise is Student's t of that squared scale.
    """
    (design, t), (noise_design, _) = table(design, t), table(noise_design, t)
    with pm.Model(
        coords={"row": np.arange(len(t)), "noise_basis": np.arange(noise_design.shape[1])}
    ) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        u = pm.Normal("u", mu=0.0, sigma=_mean(noise_weight_precision) ** -0.5, dims="noise_basis")
        variance = pt.exp(pt.dot(noise_design, u)) / _precision("beta", noise_precision)
        _observe_amounts(t, sample_weight, pt.dot(design[:, kept], w), variance, y_std, degrees_of_freedom)
    return model


def poisson_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    offset: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    exposure: ArrayLike = 1.0,
) -> pm.Model:
    """State w ~ N(0, A⁻¹), t ~ Poisson(exp(Φw + offset)), for counts."""
    design, t = table(design, t)
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        _observe(
            pm.Poisson, counts(t), sample_weight, mu=pt.exp(pt.dot(design[:, kept], w) + offset) * exposure
        )
    return model


def negative_binomial_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    dispersion: float | Hyperprior,
    offset: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    exposure: ArrayLike = 1.0,
) -> pm.Model:
    """State counts with the mean μ = exp(Φw + offset) and the variance μ + φμ². A `Hyperprior` frees φ, as `phi`."""
    design, t = table(design, t)
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        mean, phi = pt.exp(pt.dot(design[:, kept], w) + offset), _precision("phi", dispersion)
        _observe(pm.NegativeBinomial, counts(t), sample_weight, mu=mean * exposure, alpha=1 / phi)
    return model


def gamma_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    dispersion: float | Hyperprior,
    offset: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    exposure: ArrayLike = 1.0,
) -> pm.Model:
    """State Gamma amounts of mean μ = exp(Φw + offset) and variance φμ², added up over the exposure.

    A `Hyperprior` frees φ, as `phi`.
    """
    design, t = table(design, t)
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        mean, phi = pt.exp(pt.dot(design[:, kept], w) + offset), _precision("phi", dispersion)
        _observe(pm.Gamma, t, sample_weight, alpha=np.asarray(exposure) / phi, beta=1 / (phi * mean))
    return model


def tweedie_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    dispersion: float | Hyperprior,
    power: float | Hyperprior,
    offset: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    exposure: ArrayLike = 1.0,
) -> pm.Model:
    """State sums of a Poisson number of Gamma amounts, of mean μ = exp(Φw + offset) and variance φμᵖ for each exposure.

    A `Hyperprior` frees φ as `phi`, or the `odds` (p − 1) / (2 − p). The density adds up the numbers of amounts that
    are likely near the hyperpriors' means, and `t` is always a potential.
    """
    design, t = table(design, t)
    some, sizes = t > 0, np.broadcast_to(exposure, t.shape)
    usual = 2 - 1 / (1 + _mean(power)) if isinstance(power, Hyperprior) else power
    numbers, stride = likely_numbers(
        (sizes * (t / sizes) ** (2 - usual))[some] / (_mean(dispersion) * (2 - usual))
    )
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        mean, phi = pt.exp(pt.dot(design[:, kept], w) + offset), _precision("phi", dispersion)
        p = 2 - 1 / (1 + _precision("odds", power)) if isinstance(power, Hyperprior) else power
        rate, scale = sizes * mean ** (2 - p) / (phi * (2 - p)), phi * (p - 1) * mean ** (p - 1)
        count = pm.logp(pm.Poisson.dist(rate[some][:, None]), numbers)
        total = pm.logp(pm.Gamma.dist(numbers * (2 - p) / (p - 1), 1 / scale[some][:, None]), t[some, None])
        mixture = pt.logsumexp(count + total, axis=1) + np.log(stride)
        pm.Potential(
            "t", row_weights(sample_weight, len(t)) * pt.set_subtensor((-rate)[some], mixture), dims="row"
        )
    return model


def likely_numbers(typical: Floats) -> tuple[Floats, Floats]:
    """Return the numbers of amounts within ten deviations of these, and their spacing, which is 1 for few."""
    stride = np.ceil(np.sqrt(typical) / 8)
    reach = np.ceil((10 * np.sqrt(typical) + 10) / stride)
    first = np.maximum(np.round(typical) - stride * reach, 1)
    return first[:, None] + stride[:, None] * np.arange(2 * reach.max(initial=1) + 1), stride


def censored_regression(
    design: ArrayLike,
    t: ArrayLike,
    *,
    censored: ArrayLike,
    weight_precision: ArrayLike | Hyperprior,
    noise_precision: ArrayLike | Hyperprior,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    y_std: ArrayLike | None = None,
) -> pm.Model:
    """State `gaussian_regression`, where the truth is at least t if `censored` is 1, and at most t if it is −1.

    `t` is always a potential.
    """
    (design, t), sides = table(design, t), np.asarray(censored, dtype=float)
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        mean, known = pt.dot(design[:, kept], w), 0.0 if y_std is None else np.square(y_std)
        deviation = (1 / _precision("beta", noise_precision) + known) ** 0.5
        # Beyond 20 deviations the probability is 1, and PyMC's gradient of it overflows.
        beyond = pm.logcdf(pm.Normal.dist(), pt.minimum(sides * (mean - t) / deviation, 20.0))
        logs = pt.where(sides == 0, pm.logp(pm.Normal.dist(mean, deviation), t), beyond)
        pm.Potential("t", row_weights(sample_weight, len(t)) * logs, dims="row")
    return model


def marginal_likelihood(
    design: ArrayLike,
    t: ArrayLike,
    *,
    noise_precision: float | None = None,
    shared_precision: bool = False,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> pm.Model:
    """State the evidence (7.85), t ~ N(0, β⁻¹I + ΦA⁻¹Φᵀ), with the weights integrated out.

    The free variables are `log_alpha`, one number if `shared_precision` as in (3.77), and `log_beta` unless
    `noise_precision` fixes it. They are flat, so the log density is the log evidence: maximise it, but do not
    sample it, for it is improper.
    """
    design, t = table(design, t)
    count = row_weights(sample_weight, len(t))
    with pm.Model(coords={"row": np.arange(len(t)), "basis": _labels(names, design.shape[1])}) as model:
        log_alpha = pm.Flat("log_alpha", dims=None if shared_precision else "basis")
        log_beta = pm.Flat("log_beta") if noise_precision is None else np.log(_mean(noise_precision))
        covariance = pt.diag(pt.exp(-log_beta) / count) + pt.dot(design * pt.exp(-log_alpha), design.T)
        pm.MvNormal("t", mu=np.zeros(len(t)), cov=covariance, observed=t, dims="row")
        if sample_weight is not None:
            # A row seen n times is one row of precision nβ, times this factor.
            repeats = (count - 1).sum() * (log_beta - np.log(2 * np.pi)) - np.log(count).sum()
            pm.Potential("repeats", pt.as_tensor(repeats / 2))
    return model


def bernoulli_classifier(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    offset: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> pm.Model:
    """State w ~ N(0, A⁻¹), p(t = 1) = σ(Φw + offset), as in (7.108) and (7.109), for targets 0 and 1."""
    design, t = table(design, t)
    require_labels(t, [0, 1])
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        _observe(
            pm.Categorical,
            t.astype(int),
            sample_weight,
            logit_p=_no_or_yes(pt.dot(design[:, kept], w) + offset),
        )
    return model


def softmax_classifier(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    one_against_rest: bool = False,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> pm.Model:
    """State wₖ ~ N(0, Aₖ⁻¹), p(t = k) = softmax(Φw)ₖ, (7.120) to (7.122), for targets 0 to K − 1.

    `weight_precision` has shape (K, M), and `w` holds the unpruned weights class by class. With
    `one_against_rest` each class has instead its own Bernoulli likelihood, against all the others.
    """
    design, t = table(design, t)
    shape = _mean(weight_precision).shape
    if len(shape) != 2 or shape[1] != design.shape[1]:
        raise ValueError(f"weight_precision must have shape (classes, {design.shape[1]}), not {shape}.")
    classes = np.arange(shape[0])
    require_labels(t, classes)
    with pm.Model(coords={"row": np.arange(len(t)), "class": classes}) as model:
        w, kept = _weights(weight_precision, shape, names)
        owner, basis = np.nonzero(kept)
        logits = pt.dot(design[:, basis], w[:, None] * (owner[:, None] == classes))
        if one_against_rest:
            member = (t[:, None] == classes).astype(int)
            _observe(pm.Categorical, member, sample_weight, logit_p=_no_or_yes(logits))
        else:
            _observe(pm.Categorical, t.astype(int), sample_weight, logit_p=logits)
    return model


def ordinal_classifier(
    design: ArrayLike,
    t: ArrayLike,
    *,
    weight_precision: ArrayLike | Hyperprior,
    thresholds: ArrayLike | Hyperprior,
    offset: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> pm.Model:
    """State p(t ≤ k) = σ(θₖ − Φw − offset), for targets 0 to K − 1 and K − 1 rising `thresholds` θ.

    A `Hyperprior` frees the K − 2 `gaps` between them, and the middle one is then 0.
    """
    design, t = table(design, t)
    with pm.Model(coords={"row": np.arange(len(t))}) as model:
        w, kept = _weights(weight_precision, design.shape[1:], names)
        if isinstance(thresholds, Hyperprior):
            count = len(means := _mean(thresholds))
            gaps = pm.Gamma("gaps", alpha=thresholds.shape, beta=thresholds.shape / means)
            below = np.tri(count + 1, count, -1)
            cutpoints, n_classes = pt.dot(below - below[count // 2], gaps), count + 2
        else:
            cutpoints, n_classes = np.asarray(thresholds, dtype=float), np.size(thresholds) + 1
        require_labels(t, np.arange(n_classes))
        cumulative = pm.math.sigmoid(cutpoints - (pt.dot(design[:, kept], w) + offset)[:, None])
        chances = pt.diff(pt.concatenate([np.zeros((len(t), 1)), cumulative, np.ones((len(t), 1))], axis=1))
        _observe(pm.Categorical, t.astype(int), sample_weight, p=chances)
    return model


def _no_or_yes(logit: Any) -> Any:
    # σ(a) = softmax(0, a)₁. PyMC 5's own Bernoulli has a NaN gradient at the large logits of separable data.
    return logit[..., None] * np.array([0.0, 1.0])


def _mean(precision: ArrayLike | Hyperprior) -> Floats:
    mean = np.asarray(precision.mean if isinstance(precision, Hyperprior) else precision, dtype=float)
    if not np.all(mean > 0):
        raise ValueError("A precision must be positive.")
    return mean


def _labels(names: Sequence[str] | None, count: int) -> Any:
    if names is not None and len(names) != count:
        raise ValueError(f"There are {len(names)} names for {count} weights.")
    return np.arange(count) if names is None else list(names)


def _precision(name: str, given: ArrayLike | Hyperprior, kept: NDArray[np.bool_] | None = None) -> Any:
    mean = _mean(given)
    if mean.ndim and kept is not None:
        mean = np.broadcast_to(mean, kept.shape)[kept]
    if not isinstance(given, Hyperprior):
        return mean
    return pm.Gamma(name, alpha=given.shape, beta=given.shape / mean, dims="basis" if mean.ndim else None)


def _weights(
    precision: ArrayLike | Hyperprior, shape: tuple[int, ...], names: Sequence[str] | None
) -> tuple[Any, NDArray[np.bool_]]:
    """Add the prior on the unpruned weights to the open model; return them and their mask."""
    kept = np.isfinite(np.broadcast_to(_mean(precision), shape))
    pm.modelcontext(None).add_coord("basis", _labels(names, int(kept.sum())))
    if isinstance(precision, TiedHyperprior):
        return _tied_weights(precision, kept), kept
    deviation = _precision("alpha", precision, kept) ** -0.5
    if isinstance(precision, Hyperprior) and not precision.centred:
        return pm.Deterministic("w", deviation * pm.Normal("z", dims="basis"), dims="basis"), kept
    return pm.Normal("w", mu=0.0, sigma=deviation, dims="basis"), kept


def _tied_weights(prior: TiedHyperprior, kept: NDArray[np.bool_]) -> Any:
    kinds, terms = np.asarray(prior.kinds), np.broadcast_to(prior.terms, kept.shape)[kept]
    pm.modelcontext(None).add_coord("term", np.arange(len(kinds)))
    covariance = prior.own**2 * np.eye(len(kinds)) + prior.shared**2 * (kinds[:, None] == kinds)
    logs = pm.MvNormal("log_variance", mu=prior.typical, chol=np.linalg.cholesky(covariance), dims="term")
    members = (terms[:, None] == np.arange(len(kinds))).astype(float)
    fixed = np.where(terms < 0, -np.log(np.broadcast_to(_mean(prior), kept.shape)[kept]), 0.0)
    log_deviation = (pt.dot(members, logs) + fixed) / 2
    centring = np.where(terms < 0, 1.0, np.broadcast_to(prior.centring, kinds.shape)[terms])
    if np.all(centring == 1):
        return pm.Normal("w", mu=0.0, sigma=pt.exp(log_deviation), dims="basis")
    z = pm.Normal("z", mu=0.0, sigma=pt.exp(centring * log_deviation), dims="basis")
    return pm.Deterministic("w", z * pt.exp((1 - centring) * log_deviation), dims="basis")


def _observe_amounts(
    t: Floats, sample_weight: ArrayLike | None, mean: Any, variance: Any, y_std: ArrayLike | None, nu: Any
) -> None:
    scale = (variance if y_std is None else variance + np.square(np.broadcast_to(y_std, t.shape))) ** 0.5
    if nu is None:
        _observe(pm.Normal, t, sample_weight, mu=mean, sigma=scale)
    else:
        _observe(pm.StudentT, t, sample_weight, nu=nu, mu=mean, sigma=scale)


def _observe(family: Any, t: NDArray[Any], sample_weight: ArrayLike | None, **parameters: Any) -> None:
    if sample_weight is None:
        family("t", **parameters, observed=t, dims=("row", "class")[: t.ndim])
    else:
        weights = row_weights(sample_weight, len(t)).reshape(-1, *[1] * (t.ndim - 1))
        pm.Potential("t", weights * pm.logp(family.dist(**parameters), t), dims=("row", "class")[: t.ndim])
