"""The formulas of a sparse Bayesian model's predictions, after `SparseModel.predictive`."""

import numpy as np

from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.novelty import Coverage
from bayes_prml.exports import amounts, classes
from bayes_prml.exports import formulas as f
from bayes_prml.exports.amounts import Amount
from bayes_prml.exports.classes import Classes
from bayes_prml.exports.formulas import CannotExport, Value
from bayes_prml.exports.functions import centred, radial

# A count's interval takes a step for each count below its ends.
_GREATEST_RATE = 1e6


def amount(model: SparseModel, x: Value, level: float) -> Amount:
    mean, variance = _moments(model, x)
    if model.likelihood in ("poisson", "negative_binomial"):
        if model.bounds is None or model.bounds[1] > np.log(_GREATEST_RATE):
            raise CannotExport(
                f"the intervals of the likelihood {model.likelihood} where counts can pass {_GREATEST_RATE:,.0f}",
                "Model such amounts on the log scale.",
            )
        dispersion = f.expm1(variance) + model.parameters.get("dispersion", 0.0) * f.exp(variance)
        return amounts.negative_binomial(f.exp(mean).step("rate"), dispersion.step("dispersion"), level)
    noise = f.constant("noise", model.error_scale**2 / (model.noise_precision or np.inf))
    if model.noise is not None:
        log_mean, log_variance = _moments(model.noise, x, "noise_")
        noise = (noise * f.exp(log_mean + log_variance / 2)).step("noise", "The noise variance at this row.")
    if model.likelihood == "student":
        return amounts.student(mean, variance, noise, model.parameters["degrees_of_freedom"], level)
    if model.likelihood != "gaussian":
        raise CannotExport(f"the likelihood {model.likelihood}")
    z = amounts.normal(mean, f.sqrt(noise + variance).step("deviation", "With the noise, (7.91)."), level)
    if model.nonnegative:
        return amounts.clipped_normal(z)
    if model.transform is None:
        return z
    return {"log": amounts.log_normal, "sqrt": amounts.squared_normal}[model.transform](z)


def classification(model: SparseModel, x: Value) -> Classes:
    if model.likelihood == "bernoulli":
        return classes.from_logits(classes.moderated(*_moments(model, x)))
    if model.likelihood not in ("ovr", "softmax"):
        raise CannotExport(f"the likelihood {model.likelihood}")
    means, values = _outputs(model, x, "")
    outputs = np.nonzero(model.in_covariance)[0]
    members = outputs == np.arange(means.size)[:, None]
    spreads = [
        f.times("root", model.root[mine].T, values[np.flatnonzero(mine)]).step("spread") for mine in members
    ]
    own = f.join(*(f.total(f.square(spread)) for spread in spreads))
    own = own.step("variances", "The variance of each class's output, (4.150).")
    if model.likelihood == "ovr":
        return classes.from_logits(classes.moderated(means, own))
    logs = []
    for k, spread in enumerate(spreads):
        shared = f.times("members", members, values * f.times("whole_root", model.root, spread)).step(
            "shared"
        )
        leads = classes.moderated(means - means[k], own + own[k] - 2 * shared)
        logs.append(
            -classes.log_sum_exp(leads.step("leads", f"The moderated lead of each class over class {k}."))
        )
    return classes.normalised(f.join(*logs))


def _outputs(model: SparseModel, x: Value, prefix: str) -> tuple[Value, Value]:
    """Return the outputs' means, and the function that goes with each row of the covariance."""
    parts = [centred(functions, x) for functions in model.functions]
    phi = f.join(1.0, *parts).step(f"{prefix}phi", "The constant 1, and then the basis functions.")
    means = f.times(f"{prefix}weights", model.all_weights, phi).step(f"{prefix}output", "Equation (7.90).")
    return means, phi[np.nonzero(model.in_covariance)[1] + (not model.has_bias)].step(f"{prefix}uncertain")


def _moments(model: SparseModel, x: Value, prefix: str = "") -> tuple[Value, Value]:
    """Return the mean and the variance of the one output."""
    mean, values = _outputs(model, x, prefix)
    least, greatest, widest = model.bounds or (-np.inf, np.inf, np.inf)
    mean = f.clip(mean, least, greatest)
    near = f.total(f.square(f.times(f"{prefix}root", model.root.T, values).step(f"{prefix}spread")))
    near = near * model.error_scale**2
    for drift in model.coverage.drifts if model.coverage else ():
        near = near + drift.rate * f.maximum(x[drift.column] - drift.last, 0)
    near = f.clip(near, -np.inf, widest).step(f"{prefix}variance", "The variance that the weights leave.")
    if model.coverage is None:
        return mean.step(f"{prefix}location"), near
    variance = f.clip(near + _rise(model.coverage, x), -np.inf, widest).step(f"{prefix}full_variance")
    if model.transform == "log":
        mean = mean - (variance - near) / 2
    return mean.step(f"{prefix}location"), variance


def _rise(coverage: Coverage, x: Value) -> Value:
    nearness = radial("clusters", coverage.centres, coverage.gamma, x).step("nearness")
    unexplained = 1 - f.total(f.square(f.times("whitener", coverage.whitener, nearness).step("explained")))
    novelty = f.clip((unexplained - coverage.usual) / (1 - coverage.usual), 0, 1)
    note = "A variance that is 0 among the training rows, and rises far from them."
    return (coverage.far_variance * f.power(novelty, coverage.power)).step("rise", note)
