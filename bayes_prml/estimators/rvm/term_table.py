"""Names the terms that a model kept, in the names and units of its inputs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.effects import PERIODS
from bayes_prml.core.terms.factors import LEVEL, LINE, LOG, ONE, STEP, WAVE, Factor, TermFunctions
from bayes_prml.core.tied.derived import Levels, Warp
from bayes_prml.core.tied.functions import TiedFunctions, TiedTerm

_PHRASES = {
    "smooth": "smooth curve in {}",
    "curve": "effect of {}",
    "rough": "steps in {}",
    "levels": "levels of {}",
    "subjects": "subjects, told apart by {}",
    "groups": "groups",
    "pair": "surface in {}",
    "ridge": "ridge in {}",
    "joint": "surface in {}",
}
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
    labels: tuple[str, ...] = ()  # of an input that holds the numbers of categories

    def label(self, value: float) -> str:
        """Name a category by its number."""
        return self.labels[int(value)] if self.labels else f"{value:.10g}"

    def at(self, value: float, scale: float) -> str:
        """Write a value of the input as its column would, to about a thousandth of `scale`."""
        own = self.origin + self.unit * value
        if self.on_calendar:
            return str(np.datetime64(round(own * 1440), "m").astype("M8[D]" if self.unit > 5 else "M8[m]"))
        return f"{round(own, 3 - int(np.floor(np.log10(abs(scale) * self.unit)))) + 0.0:.10g}"


def term_table(model: SparseModel, inputs: Sequence[InputName], classes: Any = None) -> pd.DataFrame:
    """Return a row for each kept term and output, the clearest first."""
    if isinstance(model.functions[-1], TiedFunctions):
        return _of_tied_terms(model, model.functions[-1], inputs, classes)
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


def _of_tied_terms(
    model: SparseModel, functions: TiedFunctions, inputs: Sequence[InputName], classes: Any
) -> pd.DataFrame:
    """Return a row for each term, the largest first. Only a term of one weight has a coefficient."""
    rows, deviations, scale = [], model.deviations, model.error_scale
    weights, spreads = (
        (model.weights, deviations * scale)
        if classes is None
        else (model.weights / scale, deviations / scale)
    )
    determined = (1 - model.alpha[:, 1:] * deviations**2).sum(axis=0)
    for (name, unit), term, span in zip(
        tied_names(functions, inputs), functions.terms, functions.slices, strict=True
    ):
        single = unit is not None and len(weights) == 1
        coefficient = [
            each[0, span.start] * functions.gains[span.start] * unit if single else np.nan
            for each in (weights, spreads)
        ]
        rows.append(
            (name, term.kind, term.size, determined[span].sum(), model.alpha[0, 1 + span.start], *coefficient)
        )
    for each in functions.cells:
        name = "cells of " + " × ".join(inputs[column].name for column in sorted(each.inputs))
        rows.append((name, "cells", each.size, each.freedom, 1 / each.prior, np.nan, np.nan))
    table = pd.DataFrame(rows, columns=["term", "kind", "size", "freedom", "alpha", "coef", "std"])
    table = table.sort_values("size", ascending=False, kind="stable", ignore_index=True)
    return table if classes is None else table.assign(**{"class": classes[-1] if len(classes) == 2 else None})


def tied_names(functions: TiedFunctions, inputs: Sequence[InputName]) -> list[tuple[str, float | None]]:
    """Return `_tied_name` of each term. Names that would be the same are numbered."""
    found, seen = [], Counter[str]()
    for term, span in zip(functions.terms, functions.slices, strict=True):
        name, unit = _tied_name(functions, term, span, inputs)
        seen[name] += 1
        found.append((name if seen[name] == 1 else f"{name} ({seen[name]})", unit))
    return found


def level_names(functions: TiedFunctions, span: slice, input: InputName) -> list[str]:
    """Name the levels of the term whose functions these are."""
    levels = functions.derived.part(functions.effects.first.columns[span.start])
    assert isinstance(levels, Levels)
    return [input.label(value) for value in levels.labels.tolist()]


def _tied_name(
    functions: TiedFunctions, term: TiedTerm, span: slice, inputs: Sequence[InputName]
) -> tuple[str, float | None]:
    """Return a term's name and, if it has one function, what that rises by for one unit of what is so named."""
    own = [inputs[column] for column in sorted(term.inputs)]
    if term.kind in _PHRASES:
        return _PHRASES[term.kind].format(
            ", ".join(each.name for each in own[:4]) + ", …" * (len(own) > 4)
        ), None
    ((first, second),), input = functions.effects[np.array([span.start])].listed(), own[0]
    match term.kind:
        case "product":
            sides = zip((first, second), term.inputs, strict=True)
            return " × ".join(
                sorted(_condition(functions, factor, inputs[column]) for factor, column in sides)
            ), 1.0
        case "season":
            return _wave(first, input).split(",")[0], None
        case "gaps":
            return f"{input.name}=(missing)", 1.0
        case "logarithm" if first.shape != LOG:  # A monotone input's is a broken line.
            return f"logarithmic curve in {input.name}", None
        case "logarithm":
            return f"ln({input.name} − {input.at(first.location, first.scale)})".replace("− -", "+ ").replace(
                " − 0)", ")"
            ), 1.0
    if input.days_per_unit:
        return f"years of {input.name}", PERIODS["year"] / input.days_per_unit / first.scale
    if isinstance(warp := functions.derived.part(first.column), Warp):  # Its middle stretch is straight.
        return input.name, float((np.diff(warp.heights) / np.diff(warp.knots))[len(warp.knots) // 2 - 1])
    return input.name, 1 / first.scale


def _condition(functions: TiedFunctions, factor: Factor, input: InputName) -> str:
    """Name a level, or a ramp by its middle."""
    if isinstance(levels := functions.derived.part(factor.column), Levels):
        label = float(levels.labels[int(factor.location if factor.shape == LEVEL else factor.scale > 0)])
        return f"({input.name}={input.label(label)})"
    middle = input.at(factor.location + factor.scale / 2, 10 * factor.scale)
    return f"({input.name} {'>' if factor.scale > 0 else '<'} {middle})"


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
