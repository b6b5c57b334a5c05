"""Text as category labels, so that one label typed in several ways stays one."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_prml.tables.parsing.cells import GAPS, NOTHINGS, Cells
from bayes_prml.tables.parsing.names import tidy

# Stands for any category that the model was not fitted on. No cell gives it: an empty one is a gap.
UNSEEN = ""
_TRUTH_VALUES = {"false": 0.0, "true": 1.0}


def read_labels(cells: Cells, gaps: frozenset[str] = GAPS | NOTHINGS) -> pd.Categorical:
    """Read a column as labels in sorted order, NaN in its gaps."""
    codes, spellings = pd.factorize(cells.text)
    labels = [tidy(spelling) for spelling in spellings]
    if cells.values.dtype.kind == "f":
        labels = [label.removesuffix(".0") for label in labels]
    return _relabelled(codes, [None if label in gaps else label for label in labels])


def merge_spellings(labels: pd.Categorical) -> tuple[pd.Categorical, list[str]]:
    """Give "yes", "Yes" and "YES." their commonest spelling, and list the spellings replaced."""
    usual: dict[str, str] = {}
    for label in labels.value_counts().sort_values(ascending=False, kind="stable").index:
        usual.setdefault(_caseless(label), label)
    merged = [usual[_caseless(label)] for label in labels.categories]
    replaced = [old for old, new in zip(labels.categories, merged, strict=True) if old != new]
    return _relabelled(labels.codes, merged), replaced


def match_labels(labels: pd.Categorical, known: Sequence[str]) -> tuple[pd.Categorical, list[str]]:
    """Spell `labels` as in `known`; those that are new become `UNSEEN`, and are listed."""
    alike: dict[str | float, str] = {}
    for label in known:
        key = _loosely(label)
        alike[key] = UNSEEN if key in alike else label
    exact = set(known)
    matched = [label if label in exact else alike.get(_loosely(label), UNSEEN) for label in labels.categories]
    new = [old for old, match in zip(labels.categories, matched, strict=True) if match == UNSEEN]
    return _relabelled(labels.codes, matched), new


def _caseless(label: str) -> str:
    # Case is all that tells the grades a and A, or the genotypes Aa and AA, apart.
    return label if len(set(label.casefold())) == 1 else _folded(label)


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def _loosely(label: str) -> str | float:
    """A key under which "007" meets 7, and "TRUE" meets True and 1."""
    try:
        return float(label)
    except ValueError:
        return _TRUTH_VALUES.get(_folded(label), _folded(label))


def _relabelled(codes: np.ndarray, labels: Sequence[str | None]) -> pd.Categorical:
    distinct = pd.Categorical(pd.Series(labels, dtype=object))
    # The code -1 of a gap picks the -1 appended here.
    return pd.Categorical.from_codes(np.append(distinct.codes, -1)[codes], distinct.categories)
