"""What the noise's parameters maximise, given the posterior mean and variance of the curve at each row.

The free variables are flat, so the statement is for maximising and not for sampling. It is not public.
"""

from typing import Any

import numpy as np

from bayes_prml.models.arrays import Floats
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
