"""The formulas that turn a table's columns, given as numbers, into a model's inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import Value
from bayes_prml.tables.encoding.codings import Indicators, Scaling
from bayes_prml.tables.encoding.encoder import ColumnEncoder


@dataclass(frozen=True)
class Field:
    """One number of a row. A category is given as its position in `categories`, and a date in days since 1970."""

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()


def fields_of(encoder: ColumnEncoder) -> tuple[Field, ...]:
    return tuple(
        Field(
            column.name,
            column.kind,
            tuple(level for level in getattr(coding, "levels", ()) if level is not None),
        )
        for column, coding in zip(encoder.columns_, encoder.codings_, strict=True)
    )


def encoded(encoder: ColumnEncoder, x: Value) -> Value:
    """Return what `ColumnEncoder.transform` gives. A gap is NaN, and any other position is an unseen category."""
    x, ends = _with_gaps(encoder, x), np.cumsum(encoder.widths)
    if encoder.as_codes:
        return _as_codes(encoder, x)
    scalings = {k: coding for k, coding in enumerate(encoder.codings_) if isinstance(coding, Scaling)}
    indicators = {k: coding for k, coding in enumerate(encoder.codings_) if isinstance(coding, Indicators)}
    marked = [k for k, coding in scalings.items() if coding.marks_gaps]
    parts = [
        *([_scaled(scalings, x)] if scalings else []),
        *([f.if_missing(x[marked], 1, 0).step("gaps", "Where the gaps were.")] if marked else []),
        *([_indicated(indicators, x)] if indicators else []),
    ]
    places = [
        *(ends[k] - encoder.widths[k] for k in scalings),
        *(ends[k] - 1 for k in marked),
        *(place for k in indicators for place in range(ends[k] - encoder.widths[k], ends[k])),
    ]
    return f.join(*parts)[np.argsort(places)].step("inputs", "The inputs, in the model's order.")


def _as_codes(encoder: ColumnEncoder, x: Value) -> Value:
    """A category's number is its code already. Gaps in training have the code after the last, which no caller gives."""
    levels = [getattr(coding, "levels", ()) for coding in encoder.codings_]
    if not any(None in own for own in levels):
        return x
    of_gaps = f.per_entry("gap_categories", [len(own) - 1 if None in own else np.nan for own in levels])
    return f.if_missing(x, of_gaps, f.if_equal(x, of_gaps, -1, x)).step(
        "inputs", "A gap may be a category of its own."
    )


def _with_gaps(encoder: ColumnEncoder, x: Value) -> Value:
    """Take the numbers that stood for gaps in the training table, such as −999, for gaps."""
    numeric = np.array([column.kind == "number" for column in encoder.columns_])
    words = sorted({word.replace(",", ".") for column in encoder.columns_ for word in column.missing})
    for number in pd.to_numeric(pd.Series(words), errors="coerce").dropna():
        codes = f.per_entry("gap_codes", np.where(numeric, number, np.nan))
        x = f.if_equal(x, codes, np.nan, x).step("columns", "A number that stands for a gap becomes one.")
    return x


def _scaled(scalings: dict[int, Scaling], x: Value) -> Value:
    fill, mean, scale = (
        f.per_entry(f"{name}s", [getattr(coding, name) for coding in scalings.values()])
        for name in ("fill", "mean", "scale")
    )
    numbers = x[[*scalings]].step("numbers")
    note = "A gap takes the training median, and then each number is standardised."
    return ((f.if_missing(numbers, fill, numbers) - mean) / scale).step("scaled", note)


def _indicated(indicators: dict[int, Indicators], x: Value) -> Value:
    """A gap is the last category if training had gaps. Otherwise it is unseen, and gets the training means."""
    codings = [*indicators.values()]
    counts = np.array([sum(level is not None for level in coding.levels) for coding in codings])
    of_gaps = np.where([None in coding.levels for coding in codings], counts, -1)
    given = x[[*indicators]].step("categories")
    known = f.if_equal(
        given, f.floor(f.clip(given, 0, f.per_entry("last_categories", counts - 1))), given, -1
    )
    codes = f.if_missing(given, f.per_entry("gap_categories", of_gaps), known).step("codes", "Unseen is -1.")
    owners, levels, shares = list[int](), list[int](), list[float]()
    for k, coding in enumerate(codings):
        in_order, width = sorted(coding.levels, key=lambda level: level is None), len(coding.names(""))
        owners += [k] * width
        levels += [in_order.index(level) for level in coding.levels[-width:]]
        shares += coding.shares[-width:]
    code = codes[owners]
    hits = f.if_equal(code, f.per_entry("levels", levels), 1, 0)
    note = "One input for each category. An unseen category gets their training means."
    return f.if_above(0, code, f.per_entry("shares", shares), hits).step("indicators", note)
