"""The likelihoods, noises and transforms of an amount: which go together, and which targets each takes."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.transforms import TRANSFORMS
from bayes_prml.errors import advised
from bayes_prml.estimators.validation import require_choice

COUNTS = ("poisson", "negative_binomial")
LIKELIHOODS = ("gaussian", "student", *COUNTS)
PLAIN: dict[str, Any] = {"likelihood": "gaussian", "noise": "constant", "transform": None}


def require_sense(
    likelihood: str, noise: str, transform: str | None, *, noise_precision: bool = False, y_std: bool = False
) -> None:
    """Refuse a combination that is no model. The last two arguments say whether those were given."""
    require_choice("likelihood", likelihood, LIKELIHOODS)
    require_choice("noise", noise, ("constant", "varying"))
    if transform is not None:
        require_choice("transform, unless None,", transform, ("log", "sqrt"))
    first, own_scatter = ("likelihood", likelihood), "A count's scatter follows from its mean."
    if likelihood in COUNTS and transform:
        _refuse("The model of a count is on a log scale already.", first, ("transform", transform))
    if likelihood in COUNTS and noise == "varying":
        _refuse(own_scatter, first, ("noise", noise))
    if likelihood in COUNTS and (noise_precision or y_std):
        _refuse(own_scatter, first, ("y_std" if y_std else "noise_precision", None))
    if likelihood == "student" and transform:
        lost = "mean" if transform == "log" else "deviation"
        _refuse(
            f"With such heavy tails the target may have no finite {lost}.", first, ("transform", transform)
        )
    if noise == "varying" and noise_precision:
        _refuse("Noise that varies has no one precision.", ("noise", noise), ("noise_precision", None))


def makes_sense(likelihood: str, noise: str, transform: str | None, *, y_std: bool) -> bool:
    """Say whether `require_sense` lets this combination pass."""
    try:
        require_sense(likelihood, noise, transform, y_std=y_std)
    except ValueError:
        return False
    return True


def look_like_counts(y: Floats) -> bool:
    """Large counts are as well served by a transform, and most large whole numbers are rounded amounts."""
    return bool(np.all(y == np.round(y)) and 0 <= y.min() <= 5 and np.median(y) <= 50 and np.ptp(y) > 1)


def _refuse(reason: str, *settings: tuple[str, str | None]) -> None:
    python = (name if value is None else f"{name}={value!r}" for name, value in settings)
    shell = (f"--{name.replace('_', '-')} {value or ''}".strip() for name, value in settings)
    raise advised(
        ValueError,
        reason,
        python="So {} cannot be combined with {}.".format(*python),
        shell="So {} cannot be combined with {}.".format(*shell),
    )


def on_the_models_scale(
    observed: Observations, likelihood: str, transform: str | None, least: float = np.inf
) -> Observations:
    """Transform the targets and their known errors. If they are part of a table, `least` is its least positive one."""
    require_targets(observed.y, likelihood, transform)
    way, y = TRANSFORMS[transform], observed.y
    slopes = way.log_slopes(np.append(y, least) if np.isfinite(least) else y)[: len(y)]
    z = way.forward(y)
    known = None if observed.known is None else way.variances(z, np.sqrt(observed.known))
    return replace(observed, y=z, known=known, log_jacobian=float(observed.weights @ slopes))


def require_targets(y: Floats, likelihood: str, transform: str | None) -> None:
    """Refuse targets that the likelihood or the transform does not have room for."""
    if likelihood in COUNTS and len(odd := y[(y < 0) | (y != np.round(y)) | (y > 2**53)]):
        raise advised(
            ValueError,
            f"The {likelihood} likelihood is for counts, which are whole numbers from 0, "
            f"but the target holds {odd[0]:g}.",
            python="For other positive amounts, use transform='log' or 'sqrt'.",
            shell="For other positive amounts, use --transform log or sqrt.",
        )
    if transform == "log" and y.min() <= 0:
        raise advised(
            ValueError,
            f"The log transform needs a positive target, but this one holds {y.min():g}.",
            python="If it is never negative, use transform='sqrt', or for counts likelihood='negative_binomial'.",
            shell="If it is never negative, use --transform sqrt, or for counts --likelihood negative_binomial.",
        )
    if transform == "sqrt" and y.min() < 0:
        raise ValueError(
            f"The sqrt transform needs a target that is never negative, but this one holds {y.min():g}."
        )
