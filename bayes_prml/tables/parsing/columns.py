"""What each column of a table holds, and the columns once they are parsed."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal

import pandas as pd

from bayes_prml.core.arrays import Ints, Mask
from bayes_prml.tables.parsing.notices import Notice

UTC = ("+00:00",)


@dataclass(frozen=True)
class Column:
    """What a column holds, and how the training table wrote it; `marks` are the points and commas seen."""

    name: str
    kind: Literal["number", "date", "category"]
    unit: str = ""
    decimal: str | None = None
    marks: str = ""
    day_first: bool | None = None
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # the values that the user named as gaps
    codes: tuple[
        float, ...
    ] = ()  # numbers that were found to stand for gaps, and which the encoding makes so
    largest: float = inf  # the greatest size of a column of percentages, which tells 12 from 0.12
    clock: str = ""  # the notation of its times, if it has any
    zones: tuple[str, ...] = UTC  # the name of the dates' zone, or their offsets, or nothing
    middle_year: int = 2019  # a year of two digits is the one that is nearest to this
    salt: str = ""  # of any categories that are stored as hashes
    letters: str = (
        ""  # those outside ASCII in the hashed categories, whose other forms the exported C must know
    )


@dataclass(frozen=True)
class Inputs:
    """Parsed columns: floats, moments and categoricals with their gaps unfilled, and notices of what was done."""

    frame: pd.DataFrame
    columns: tuple[Column, ...]
    notices: tuple[Notice, ...]
    source: str

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Inputs":
        return replace(self, frame=self.frame.iloc[rows])
