"""Weka's ARFF format, which OpenML uses too."""

import re
from datetime import datetime

import arff as liac_arff
import pandas as pd

from bayes_prml import limits
from bayes_prml.errors import InputError, quoted
from bayes_prml.tables.files.delimited import decoded_lines
from bayes_prml.tables.parsing.cells import Cells

_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t\r\n]|%[^\n]*\n)*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?i)(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(date\b|integer\b|)(.*)""")
# Java's letters for the parts of a date, as `strptime` has them.
_JAVA_PARTS = {
    **{
        "yyyy": "%Y",
        "yy": "%y",
        "MMMM": "%B",
        "MMM": "%b",
        "MM": "%m",
        "M": "%m",
        "dd": "%d",
        "d": "%d",
        "DDD": "%j",
    },
    **{
        "HH": "%H",
        "H": "%H",
        "hh": "%I",
        "h": "%I",
        "mm": "%M",
        "ss": "%S",
        "SSS": "%f",
        "a": "%p",
        "EEEE": "%A",
    },
    **{"EEE": "%a", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"},
}


def recognises(data: bytes) -> bool:
    return bool(_START.match(data))


def read(data: bytes, name: str, encoding: str | None) -> pd.DataFrame:
    """Return the cases, numbered from 1. A nominal attribute is a category, even if its labels are numbers."""
    lines, formats = [*decoded_lines(data, name, encoding)], list[str]()
    for number, line in enumerate(lines):
        if attribute := _ATTRIBUTE.match(line):
            start, kind, rest = attribute[1], attribute[2].lower(), attribute[3].strip()
            # The library has no type for dates, and would cut off the fraction of an integer.
            lines[number] = {"date": f"{start}string\n", "integer": f"{start}numeric\n"}.get(kind, line)
            formats.append(re.sub(r"""^(["'])(.*)\1$""", r"\2", rest) if kind == "date" else "")
    declared = [
        line.lstrip()[:10].lower() for line in lines if line.lstrip().startswith(("@", "%")) or line.isspace()
    ]
    limits.enforce_shape(len(lines) - len(declared), declared.count("@attribute"), name)
    try:
        content = liac_arff.load(iter(lines))
    except (liac_arff.ArffException, ValueError) as error:
        raise InputError(
            f"{name} is not a sound ARFF file: {quoted(error, 120)}. Correct it, or export CSV."
        ) from error
    rows = range(1, len(content["data"]) + 1)
    cells = pd.DataFrame(content["data"], index=rows, columns=[column for column, _ in content["attributes"]])
    for position, declared_format in enumerate(formats[: cells.shape[1]]):
        if declared_format:
            column = Cells(cells.iloc[:, position], cells.columns[position], name)
            cells.isetitem(position, _dates(column, declared_format))
    return cells.astype(
        {column: "category" for column, kind in content["attributes"] if isinstance(kind, list)}
    )


def _dates(cells: Cells, declared: str) -> pd.Series:
    """Rewrite the dates in ISO's order, so that they are then read like those of any other file."""

    def translated(part: re.Match[str]) -> str:
        if part[2] and part[0] not in _JAVA_PARTS:
            raise InputError(
                f"{cells.place}: the date format {quoted(declared)} is not one that can be read."
            )
        return _JAVA_PARTS[part[0]] if part[2] else (part[1] or part[0]).replace("%", "%%")

    form, written = re.sub(r"'([^']*)'|([A-Za-z])\2*|%", translated, declared.replace("\\'", "'")), {}
    for text in cells.values.dropna().unique():
        try:
            written[text] = datetime.strptime(text, form).isoformat()
        except (ValueError, re.error):
            advice = "Correct the cell, or the format."
            cells.refuse(
                cells.values.eq(text).reset_index(drop=True), f"is not a date like {quoted(declared)}", advice
            )
    return cells.values.map(written)
