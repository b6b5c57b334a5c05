"""Names the terms that a model kept, in the names and units of its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.effects import PERIODS
from bayes_prml.core.terms.factors import LINE, LOG, ONE, STEP, WAVE, Factor, TermFunctions

_CYCLES = {"day": "daily", "week": "weekly", "year": "yearly"}


@dataclass(frozen=True)
class InputName:
    """An input is (its column − `origin`) / `unit`."""

    name: str
    origin: float = 0.0
    unit: float = 1.0
    days_per_unit: float | None = None  # of an input that is a date
    on_calendar: bool = False  # whether its column counts the days from 1970
    opposite: str | None = None  # for the level of a category, the name of the rows that lack it

    def at(self, value: float, scale: float) -> str:
        """Write a value of the input as its column would, to about a thousandth of `scale`."""
        own = self.origin + self.unit * value
        if self.on_calendar:
            return str(np.datetime64(round(own * 1440), "m").astype("M8[D]" if self.unit > 5 else "M8[m]"))
        return f"{round(own, 3 - int(np.floor(np.log10(abs(scale) * self.unit)))) + 0.0:.10g}"


def term_table(model: SparseModel, inputs: Sequence[InputName], classes: Any = None) -> pd.DataFrame:
    """Return a row for each kept term and output, the clearest first."""
    terms = [term for part in model.functions if isinstance(part, TermFunctions) for term in part.listed()]
    first, deviations = model.weights.shape[1] - len(terms), model.deviations * model.error_scale
    rows = []
    for output, number in np.argwhere(model.weights[:, first:]).tolist():
        factors = [factor for factor in terms[number] if factor.shape != ONE]
        weight = model.weights[output, first + number]
        if factors[0].shape == WAVE and weight < 0:  # It is named by its peak, half a period later.
            factors, weight = (
                [factors[0]._replace(location=factors[0].location + np.pi * factors[0].scale)],
                -weight,
            )
        named = [_named(factor, inputs[factor.column], alone=len(factors) == 1) for factor in factors]
        size = float(np.prod([size for _, _, size in named]))
        rows.append(
            (
                " × ".join(name for name, _, _ in named),
                named[0][1] if len(factors) == 1 else "product",
                weight / size,
                deviations[output, first + number] / size,
                output,
            )
        )
    rows.sort(key=lambda row: (row[4], -abs(row[2]) / row[3]))
    table = pd.DataFrame(rows, columns=["term", "kind", "coef", "std", "class"])
    if classes is None:
        return table.drop(columns="class")
    return table.assign(**{"class": classes[-len(model.weights) :][table["class"].to_numpy(int)]})


def _named(factor: Factor, input: InputName, *, alone: bool) -> tuple[str, str, float]:
    """Return a factor's name and kind, and the value of what is so named where the factor is 1."""
    name, place, size = input.name, input.at(factor.location, factor.scale), abs(factor.scale) * input.unit
    if factor.shape == WAVE:
        return _wave(factor, input), "season", 1.0
    if factor.shape == STEP:
        place = input.at(factor.location, 10 * factor.scale)  # A smooth step is not at any one exact value.
        condition = f"{name} {'>' if factor.scale > 0 else '<'} {place}"
        return condition if alone else f"({condition})", "step", 1.0
    if factor.shape == LOG:
        zero = input.at(factor.location, factor.low - factor.location)
        return f"ln({name} − {zero})".replace("− -", "+ "), "logarithm", 1.0
    assert factor.shape == LINE
    if input.days_per_unit:
        return f"years of {name} after {place}", "trend", factor.scale * input.days_per_unit / PERIODS["year"]
    if factor.location in (factor.low, factor.high) and abs(factor.scale) == factor.high - factor.low:
        if input.opposite is not None:
            return name if factor.scale > 0 else input.opposite, "indicator", 1.0
        return f"{name}={input.at(factor.location + factor.scale, factor.scale)}", "indicator", 1.0
    if factor.location in (factor.low, factor.high):
        return f"amount of {name} {'above' if factor.scale > 0 else 'below'} {place}", "bend", size
    return name if alone else f"({name} − {place})".replace("− -", "+ "), "linear", size


def _wave(factor: Factor, input: InputName) -> str:
    days = 2 * np.pi * factor.scale * (input.days_per_unit or 1.0)
    cycle = next(name for name, period in PERIODS.items() if _is_whole(period / days))
    order = round(PERIODS[cycle] / days)
    harmonic = f", harmonic {order}" * (order > 1)
    peak = input.at(factor.location + np.pi / 2 * factor.scale, factor.scale)
    return f"{_CYCLES[cycle]} wave in {input.name}{harmonic}, peak at {peak}"


def _is_whole(ratio: float) -> bool:
    return bool(round(ratio) >= 1 and abs(ratio - round(ratio)) < 1e-6)
