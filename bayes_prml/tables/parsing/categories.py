"""Text as category labels, so that one label typed in several ways stays one.

The exported C finds a label by the same steps as `match_labels`, so the two change together.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from bayes_prml.tables.parsing.cells import BLANKS, NO_VALUE, Cells
from bayes_prml.tables.parsing.names import tidy

# Stands for any category that the model was not fitted on.
UNSEEN = "(unseen)"
TRUTH_VALUES = {"false": "0", "true": "1"}
_NUMBER = re.compile(r"(?=[-+]?\.?[0-9])(?:\+|(-))?0*+([0-9]*+)(?:\.([0-9]*+))?")
_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def read_labels(cells: Cells, gaps: Collection[str] = BLANKS) -> pd.Categorical:
    """Read a column as labels in sorted order, NaN in its gaps."""
    codes, spellings = pd.factorize(cells.text)
    labels = [tidy(spelling) for spelling in spellings]
    if getattr(cells.values.dtype, "categories", cells.values).dtype.kind == "f":
        labels = [label.removesuffix(".0") for label in labels]
    return relabelled(codes, [None if label in gaps else label for label in labels])


def merge_spellings(labels: pd.Categorical) -> tuple[pd.Categorical, list[str]]:
    """Give "yes", "Yes" and "YES." their commonest spelling, and list the spellings replaced."""
    usual: dict[str, str] = {}
    for label in labels.value_counts().sort_values(ascending=False, kind="stable").index:
        usual.setdefault(caseless(label), label)
    merged = [usual[caseless(label)] for label in labels.categories]
    replaced = [old for old, new in zip(labels.categories, merged, strict=True) if old != new]
    return relabelled(labels.codes, merged), replaced


def match_labels(
    labels: pd.Categorical, known: Sequence[str], salt: str = ""
) -> tuple[pd.Categorical, list[str]]:
    """Spell `labels` as in `known`, which may hold hashes with this `salt`. New ones become `UNSEEN`, and are listed.

    A word such as NA is a gap, unless it or another spelling of it is known.
    """
    exact, alike = {*known, UNSEEN}, {key: label for label, key in zip(known, keys_of(known), strict=True)}

    def match(label: str) -> str | None:
        hashes = (hashed(salt, label, loose=loose) for loose in (False, True) if salt)
        found = next((each for each in (label, *hashes) if each in exact), None)
        if found is None and label in NO_VALUE:
            return near if (near := alike.get(key_of(label))) in NO_VALUE else None
        return alike.get(key_of(label), UNSEEN) if found is None else found

    matched = [*map(match, labels.categories)]
    new = [old for old, found in zip(labels.categories, matched, strict=True) if found == UNSEEN != old]
    return relabelled(labels.codes, matched), new


def key_of(label: str) -> str:
    """Return a key under which "Rome" meets "ROME.", "007" meets 7.0, and "TRUE" meets 1."""
    key = folded(label).removesuffix(".")
    if number := _NUMBER.fullmatch(key):
        sign, whole, fraction = number.groups("")
        fraction = fraction.rstrip("0")
        return f"{sign}{whole}{'.' * bool(fraction)}{fraction}" if whole or fraction else "0"
    return TRUTH_VALUES.get(key, key)


def keys_of(labels: Sequence[str]) -> list[str | None]:
    """Return each label's key, or None where two labels share one and so must be spelled exactly."""
    keys = [*map(key_of, labels)]
    counts = Counter(keys)
    return [key if counts[key] == 1 else None for key in keys]


def hashed(salt: str, label: str, *, loose: bool) -> str:
    """Return what is stored in place of a label: a hash of its key, or of its exact spelling."""
    text = f"{salt}~{key_of(label)}" if loose else f"{salt}={label}"
    return "#" + hashlib.sha256(text.encode()).hexdigest()[:16]


def folded(text: str) -> str:
    """Undo letter case, full-width forms and how accents are stored, one character at a time."""
    return unicodedata.normalize(
        "NFD", unicodedata.normalize("NFD", text).translate(_FROM_FULL_WIDTH).casefold()
    )


def caseless(label: str) -> str:
    # Case is all that tells apart the grades a and A, the genotypes Aa and AA, or sodium and NA.
    exact = len(set(label.casefold())) == 1 or label in NO_VALUE
    return f"={label}" if exact else f"~{folded(label).removesuffix('.')}"


def relabelled(codes: np.ndarray, labels: Sequence[str | None]) -> pd.Categorical:
    """Words such as NA come last, as gaps do, so that it makes no difference which a table uses."""
    distinct = sorted({*labels} - {None}, key=lambda label: (label in NO_VALUE, label))
    position = {label: code for code, label in enumerate(distinct)}
    # The code -1 of a gap picks the -1 appended here.
    recoded = np.array([*(position.get(label, -1) for label in labels), -1])[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(distinct, dtype=object))
