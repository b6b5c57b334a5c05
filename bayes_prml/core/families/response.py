"""How the targets are modelled: the family, the transform, the noise and the classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core import families
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.base import Family
from bayes_prml.core.families.censored import Censored
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.transforms import TRANSFORMS
from bayes_prml.errors import advised

# An amount's likelihood, noise and transform, as `RVR` names them and has them by default.
PLAIN: dict[str, Any] = {"likelihood": "gaussian", "noise": "constant", "transform": None}
_FEWEST_VALUES, _SHARE_OF_A_PILE, _ROWS_OF_A_PILE = 8, 0.02, 4
# A tied fit tempers these likelihoods, so its evidence cannot be compared with another fit's.
TEMPERED = ("gamma", "tweedie")


@dataclass(frozen=True, eq=False)
class Response:
    likelihood: str = "gaussian"  # the family's name
    transform: str | None = None
    noise: str = "constant"  # or "varying", or "little"
    noise_precision: float | None = None  # None is learned
    centre: bool = True  # whether the model is of the outputs less their typical value
    classes: NDArray[Any] | None = None  # the sorted labels
    class_weight: Floats | None = None
    # Whether copies of a row count once. They make any fit look free of noise, which misleads a choice of settings.
    count_copies_once: bool = False
    ranks: Ints | None = None  # each class's place in their order, under the ordinal likelihood
    # A target at this floor or ceiling stands for any value beyond it.
    limits: tuple[float, float] | None = None
    censored: bool = False  # whether the rows say that some targets are only bounds

    @property
    def family(self) -> type[Family]:
        return Censored if self.censored or self.limits else families.named(self.likelihood)

    def rough_outputs(self, observed: Observations) -> Floats:
        """Return what each observation of an amount says of the output by itself."""
        return np.asarray(self.family.rough_outputs(observed) - np.log(observed.exposure)[observed.row])

    @property
    def exponential(self) -> bool:
        """Whether a prediction is the exponential of the output."""
        return self.transform == "log" or self.family.link == "log"

    @property
    def magnified(self) -> bool:
        """Whether a prediction is the exponential or the square of the output."""
        return self.exponential or self.transform == "sqrt"

    def problems(self, dictionary: Dictionary, observed: Observations) -> list[Family]:
        """Return the independent problems that these observations pose. Usually there is one."""
        return self.family.problems(dictionary, observed, self)

    def conflict(self, *, y_std: bool, exposure: bool = False) -> ValueError | None:
        """Return the refusal of a combination that is no model, given whether the rows have errors or exposures."""
        cut: Any = {"censored": True} if self.censored else {"limits": True} if self.limits else {}
        if cut and (exposure or self.likelihood != "gaussian"):
            other: Any = {"exposure": True} if exposure else {"likelihood": self.likelihood}
            return _refusal("A target that is cut off is modelled with Gaussian noise.", **cut, **other)
        if exposure and self.family.link != "log":
            other = {"transform": self.transform} if self.transform else {"likelihood": self.likelihood}
            reason = (
                "An exposure needs the log link of a Poisson, negative binomial, Gamma or Tweedie likelihood."
            )
            return _refusal(reason, exposure=True, **other)
        given = {
            "transform": self.transform,
            "noise": self.noise == "varying" and self.noise,
            "y_std": y_std,
            "noise_precision": self.noise_precision is not None,
        }
        for option, value in given.items():
            if value and option in self.family.refuses:
                return _refusal(
                    self.family.refuses[option], **cut or {"likelihood": self.likelihood}, **{option: value}
                )
        if self.noise == "little" and (cut or self.likelihood != "gaussian"):
            return _refusal(
                "Little noise is Gaussian.", noise="little", **cut or {"likelihood": self.likelihood}
            )
        if given["noise"] and given["noise_precision"]:
            return _refusal("Noise that varies has no one precision.", noise=self.noise, noise_precision=True)
        return None

    def copies(self, observed: Observations) -> float:
        """Return how many repeats of a row are to count as one observation."""
        return observed.copies() if self.count_copies_once else 1.0

    def scaled(self, observed: Observations, copies: float = 1.0, least: float = np.inf) -> Observations:
        """Take the targets, their weights and their known errors to the model's scale.

        If they are part of a table, `least` is its least positive target.
        """
        if self.classes is not None:
            labels = np.searchsorted(self.classes, observed.y)
            weights = observed.weights * (1.0 if self.class_weight is None else self.class_weight[labels])
            return replace(observed, y=labels, weights=weights, n_classes=len(self.classes))
        self.require_amounts(observed)
        way, y, weights = TRANSFORMS[self.transform], observed.y, observed.weights / copies
        slopes = way.log_slopes(np.append(y, least) if np.isfinite(least) else y)[: len(y)]
        z = way.forward(y)
        known = None if observed.known is None else way.variances(z, np.sqrt(observed.known))
        sides = self._sides(observed)
        jacobian = float(weights @ (slopes if sides is None else slopes * (sides == 0)))
        return replace(observed, y=z, weights=weights, known=known, log_jacobian=jacobian, sides=sides)

    def _sides(self, observed: Observations) -> Floats | None:
        if self.family is not Censored:
            return None
        (low, high), given = self.limits or (-np.inf, np.inf), observed.given.censored
        return np.where(
            observed.y <= low, -1.0, np.where(observed.y >= high, 1.0, 0.0 if given is None else given)
        )

    def require_amounts(self, observed: Observations) -> None:
        """Refuse targets that the family or the transform has no room for."""
        y = observed.y
        if refusal := self.conflict(
            y_std=observed.known is not None, exposure=observed.given.exposure is not None
        ):
            raise refusal
        if observed.given.censored is not None and abs(observed.given.censored.mean()) == 1:
            raise ValueError(
                "Every target is censored on the same side, so nothing shows how far off the truth lies."
            )
        if np.abs(y).max() > 1e100 or 0 < np.ptp(y) < 1e-100:
            raise ValueError("y is too large or too small for its variance to be held. Change its units.")
        self.family.require_domain(y, self.likelihood)
        if self.transform == "log" and y.min() <= 0:
            raise advised(
                ValueError,
                f"The log transform needs a positive target, but this one holds {y.min():g}.",
                python="If it is never negative, use transform='sqrt', or for counts likelihood='negative_binomial'.",
                shell="If it is never negative, use --transform sqrt, or for counts --likelihood negative_binomial.",
            )
        if self.transform == "sqrt" and y.min() < 0:
            raise ValueError(
                f"The sqrt transform needs a target that is never negative, but this one holds {y.min():g}."
            )


def look_like_counts(y: Floats) -> bool:
    """Large counts are as well served by a transform, and most large whole numbers are rounded amounts."""
    return bool(np.all(y == np.round(y)) and 0 <= y.min() <= 5 and np.median(y) <= 50 and np.ptp(y) > 1)


def piles(observed: Observations) -> tuple[float, float] | None:
    """Return the floor and the ceiling at which the targets pile up, infinite where they do not, or else None."""
    exact = np.ones(len(observed.y)) if observed.given.censored is None else observed.given.censored == 0
    values, which = np.unique(observed.y, return_inverse=True)
    if len(values) < _FEWEST_VALUES:
        return None
    counts, found = np.bincount(which, observed.weights * exact), []
    for ordered, value, absent in ((counts, values[0], -np.inf), (counts[::-1], values[-1], np.inf)):
        # The end of a scale of whole numbers is no pile, unless it stands out from its neighbours.
        enough = max(
            _SHARE_OF_A_PILE * counts.sum(), _ROWS_OF_A_PILE * np.median(ordered[1:6]), _ROWS_OF_A_PILE
        )
        found.append(float(value) if ordered[0] > enough else absent)
    return (found[0], found[1]) if np.isfinite(found).any() else None


def _refusal(reason: str, **settings: Any) -> ValueError:
    """A setting that is True is named without its value."""
    python = (name if value is True else f"{name}={value!r}" for name, value in settings.items())
    shell = (
        f"--{name.replace('_', '-')}" + f" {value}" * (value is not True) for name, value in settings.items()
    )
    return advised(
        ValueError,
        reason,
        python="So {} cannot be combined with {}.".format(*python),
        shell="So {} cannot be combined with {}.".format(*shell),
    )
