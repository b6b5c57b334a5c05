"""Weka's ARFF format, which OpenML uses too."""

import re

import arff as liac_arff
import pandas as pd

from bayes_prml import limits
from bayes_prml.errors import InputError, quoted
from bayes_prml.tables.files.delimited import decoded_lines

_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t\r\n]|%[^\n]*\n)*+@relation\s", re.IGNORECASE)
_DATE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""")


def recognises(data: bytes) -> bool:
    return bool(_START.match(data))


def read(data: bytes, name: str, encoding: str | None) -> pd.DataFrame:
    """Return the cases, numbered from 1. A nominal attribute is a category, even if its labels are numbers."""
    # The library has no type for dates, and as text they are read like those of any other file.
    lines = [_DATE.sub(r"\1string", line) for line in decoded_lines(data, name, encoding)]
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
    return cells.astype(
        {column: "category" for column, kind in content["attributes"] if isinstance(kind, list)}
    )
