"""An `RVR`'s scale, family and kind of noise, as a user gives them or as a comparison has chosen them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.arguments import require_choice
from bayes_prml.core import families
from bayes_prml.core.families.response import PLAIN
from bayes_prml.core.tied.choice import Trial


def read_limits(limits: Any) -> tuple[float, float] | None:
    """Return the floor and the ceiling, infinite where there is none."""
    if limits is None:
        return None
    if np.shape(limits) == (2,) and all(each is None or isinstance(each, Real) for each in limits):
        low, high = (
            absent if each is None else float(each)
            for each, absent in zip(limits, (-np.inf, np.inf), strict=True)
        )
        if low < high:
            return low, high
    raise ValueError(
        f"limits must be a floor and a higher ceiling, either of which may be None; not {limits!r}."
    )


def require_amount_options(likelihood: Any, noise: Any, transform: Any) -> None:
    """Refuse a value that `RVR` does not know. `Response.conflict` judges their combination."""
    require_choice("likelihood", likelihood, families.of_amounts())
    require_choice("noise", noise, ("constant", "varying", "little"))
    if transform is not None:
        require_choice("transform, unless None,", transform, ("log", "sqrt"))


def read_fixed(fixed: Any) -> dict[str, Any]:
    """Return the arguments that are not to be chosen."""
    if not (fixed is None or (isinstance(fixed, Mapping) and fixed.keys() <= {*PLAIN, "limits"})):
        raise ValueError(
            f"fixed must be a dict with any of the keys {', '.join(map(repr, PLAIN))} and 'limits'; not {fixed!r}."
        )
    found = {name: read_limits(value) if name == "limits" else value for name, value in (fixed or {}).items()}
    require_amount_options(**{name: found.get(name, usual) for name, usual in PLAIN.items()})
    return found


def chosen_arguments(best: Trial, fixed: Mapping[str, Any]) -> dict[str, Any]:
    cut = best.below_zero and best.response.likelihood == "gaussian" and best.table.observed.y.min() >= 0
    # A floor of 0 holds a target that is never negative, as `nonnegative` does.
    if (limits := best.response.limits) and cut and "limits" not in fixed:
        limits = max(limits[0], 0.0), limits[1]
    chosen = {name: getattr(best.response, name) for name in PLAIN}
    return chosen | {"nonnegative": bool(cut and not limits), "limits": limits}


def choice_table(trials: list[Trial], best: Trial) -> pd.DataFrame:
    return pd.DataFrame(
        {name: getattr(trial.response, name) or "none" for name in PLAIN}
        | {name: getattr(trial, name) for name in ("log_evidence", "crps", "rms_error")}
        | {"chosen": trial is best}
        for trial in trials
    )
