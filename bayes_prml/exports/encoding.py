"""The formulas that turn a table's columns, given as numbers, into a model's inputs."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.errors import counted, listed, quoted
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import Value
from bayes_prml.tables.encoding.codings import Indicators, Scaling
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.parsing.privacy import is_forgotten, is_hashed


@dataclass(frozen=True)
class Field:
    """One number of a row. A category is given as its position in `categories`, and a date in days since 1970."""

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()
    salt: str = ""  # these three as in `Column`
    letters: str = ""
    missing: tuple[str, ...] = ()

    def facts(self) -> dict[str, Any]:
        """What a caller needs to know of it."""
        return {"name": self.name, "kind": self.kind, "categories": self.categories} | (
            {"salt": self.salt} if self.salt else {}
        )

    def describe(self) -> str:
        """Say which of its labels an export holds."""
        hashes = sum(is_hashed(label, self.salt) for label in self.categories)
        plain = [each for each in self.categories if not (is_hashed(each, self.salt) or is_forgotten(each))]
        held = [f"{counted(len(plain), 'label')} ({listed(plain, 20)})"] * bool(plain)
        held += [f"{counted(hashes, 'label')} as salted hashes"] * bool(hashes)
        return f"Of {quoted(self.name)} it holds {' and '.join(held) or 'no label'}."


def fields_of(encoder: ColumnEncoder) -> tuple[Field, ...]:
    return tuple(
        Field(
            column.name,
            column.kind,
            tuple(level for level in getattr(coding, "levels", ()) if level is not None),
            column.salt,
            column.letters,
            column.missing,
        )
        for column, coding in zip(encoder.columns_, encoder.codings_, strict=True)
    )


def encoded(encoder: ColumnEncoder, x: Value) -> Value:
    """Return what `ColumnEncoder.transform` gives. A gap is NaN, and any other position is an unseen category."""
    scalings = {k: coding for k, coding in enumerate(encoder.codings_) if isinstance(coding, Scaling)}
    indicators = {k: coding for k, coding in enumerate(encoder.codings_) if isinstance(coding, Indicators)}
    given, x, starts = x, _with_gaps(encoder, x), encoder.places
    parts: list[tuple[Value, list[int]]] = [(_as_codes(encoder, x), starts)] if encoder.as_codes else []
    if scalings and not encoder.as_codes:
        parts.append((_scaled(scalings, x), [starts[k] for k in scalings]))
    if marked := [k for k, coding in scalings.items() if coding.marks_gaps]:
        gaps = f.if_missing(x[marked], 1, 0).step("gaps", "Where the gaps were.")
        parts.append((gaps, [starts[k] + 1 for k in marked]))
    for k, coding in scalings.items():
        for place, code in enumerate(coding.marked, starts[k] + 1 + coding.marks_gaps):
            parts.append((f.if_equal(given[[k]], code, 1, 0), [place]))
    if indicators and not encoder.as_codes:
        widths = encoder.widths
        parts.append(
            (_indicated(indicators, x), [starts[k] + j for k in indicators for j in range(widths[k])])
        )
    if encoder.as_codes and len(parts) == 1:
        return parts[0][0]
    order = np.argsort([place for _, places in parts for place in places])
    return f.join(*(values for values, _ in parts))[order].step("inputs", "The inputs, in the model's order.")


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
    words = sorted({word.replace(",", ".") for column in encoder.columns_ for word in column.missing})
    named = pd.to_numeric(pd.Series(words), errors="coerce").dropna().tolist()
    by_column = [(*named, *column.codes) if column.kind == "number" else () for column in encoder.columns_]
    for numbers in zip_longest(*by_column, fillvalue=np.nan):
        codes = f.per_entry("gap_codes", numbers)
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
