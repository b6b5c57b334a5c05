"""The terms that a series gets from the calendar of a country, and from the user's own inputs."""

from collections.abc import Iterator

import holidays
import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.core.series.terms import Term
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.terms import offered
from bayes_prml.errors import InputError, quoted
from bayes_prml.forecasting.clock import Clock
from bayes_prml.tables.encoding.encoder import ColumnEncoder

HOLIDAYS = "Holidays"
_WIDE = 4.0  # An input may matter far more than one step's change, or not at all.


def holiday_terms(country: str, clock: Clock) -> list[Term]:
    """Return an effect that all holidays share, one for each by name, and one for the step before and after each."""
    if not isinstance(clock.times, pd.DatetimeIndex):
        raise InputError("Holidays need dates, and these times are plain numbers.")
    code, _, region = str(country).strip().partition("-")
    try:
        years = range(clock.times[0].year - 1, clock.times[-1].year + 2)
        calendar = holidays.country_holidays(code.upper(), region.upper() or None, years)
    except NotImplementedError:
        raise InputError(
            f"There is no calendar of holidays for {quoted(country)}. Give a country's ISO code, with any region, as "
            "in US, GB-SCT or DE-BY."
        ) from None
    if not calendar:
        return []
    dates, (names, _) = pd.DatetimeIndex([*calendar]), pd.factorize(np.array([*calendar.values()]))
    if clock.months:
        ahead = ((12 * dates.year + dates.month).to_numpy() / clock.months - clock.steps[:, None] + 1e-9) // 1
    else:
        ahead = (dates.to_numpy() - clock.times.normalize().to_numpy()[:, None]) // max(
            clock.length, pd.Timedelta(days=1)
        )
    during, before, after = ((ahead == k) @ np.eye(names.max() + 1)[names] for k in (0, 1, -1))
    features = {1.0: during.sum(axis=1, keepdims=True), 0.0: during, -1.0: np.hstack([before, after])}
    return [Term(HOLIDAYS, typical, each, deviation=_WIDE) for typical, each in features.items()]


def input_terms(encoder: ColumnEncoder, X: Floats, n_past: int) -> Iterator[Term]:
    """Yield each input's line and curve, or its levels, as the automatic model has them."""
    spec = TiedSpec(kinds=("linear", "additive"), categories=encoder.categories)
    offer, names = (
        offered(X[:n_past], np.arange(X.shape[1]), spec, rough=False),
        encoder.get_feature_names_out(),
    )
    Z = offer.derived.values(X)
    for block in offer.blocks:
        typical = 0.0 if block.kind in ("linear", "levels") else -2.0
        yield Term(f"Effect of {names[block.inputs[0]]}", typical, block.values(Z).T, deviation=_WIDE)
