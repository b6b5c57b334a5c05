"""What a likelihood's own parameters maximise, given the posterior mean and variance of the curve at each row.

The free variables are flat, so these statements are for maximising and not for sampling. They are not public.
"""

from typing import Any

import numpy as np

from bayes_prml.models.arrays import Floats, counts
from bayes_prml.models.stack import pm, pt


def noise_given_curve(
    squares: Floats, factors: Floats, known: Floats, weights: Floats, *, student: bool
) -> Any:
    """State residuals of size √`squares`, under the squared scale `factors` / β + `known`.

    The variables are `log_beta` and, for Student's t, `log_nu`.
    """
    with pm.Model() as model:
        scale = pt.sqrt(factors * pt.exp(-pm.Flat("log_beta")) + known)
        noise = (
            pm.StudentT.dist(nu=pt.exp(pm.Flat("log_nu")), sigma=scale)
            if student
            else pm.Normal.dist(sigma=scale)
        )
        pm.Potential("residuals", weights * pm.logp(noise, np.sqrt(squares)))
    return model


def dispersion_given_curve(t: Floats, means: Floats, variances: Floats, weights: Floats) -> Any:
    """State negative binomial counts, averaged over each row's log rate to second order. The variable is `log_phi`."""
    with pm.Model() as model:
        size, rates = pt.exp(-pm.Flat("log_phi")), np.exp(means)
        curvature = (t + size) * size * rates / (size + rates) ** 2
        density = pm.logp(pm.NegativeBinomial.dist(mu=rates, alpha=size), counts(t))
        pm.Potential("counts", weights * (density - curvature * variances / 2))
    return model
