"""Keeps labels that may point to a person out of a model, and so out of its file, its report and its exports."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats, Mask
from bayes_prml.errors import counted, quoted
from bayes_prml.tables.parsing.categories import TRUTH_VALUES, UNSEEN, hashed, key_of, keys_of, relabelled
from bayes_prml.tables.parsing.cells import NO_VALUE
from bayes_prml.tables.parsing.columns import Column
from bayes_prml.tables.parsing.names import words_of

_FORGOTTEN = "(seen once, "
# An address of mail, the web, a network or a street; or the number of a telephone, a card or an account.
_ADDRESS = re.compile(
    r"\S@\S+\.\w|://|\bwww\.|\b(?:\d{1,3}\.){3}\d|(?:[0-9a-f]{1,4}::?){4}"
    r"|\d.* (?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|boulevard|blvd|place|court)\b"
    r"|(?:stra(?:ss|ß)e|str\.|weg) \d"
    r"|\d{7}|\+\d[\d ().-]{7}|\d{3}\)?[ ./-]\d{3}[ .-]?\d{3}|\d{3}-\d\d-\d{4}|(?:\d{4} ){2}\d{4}|(?:\d\d ){4}\d\d",
    re.IGNORECASE,
)
_PERSONAL_COLUMNS = {
    *("name", "surname", "firstname", "lastname", "fullname", "username", "login"),
    *(
        "email",
        "mail",
        "phone",
        "telephone",
        "tel",
        "mobile",
        "address",
        "ssn",
        "iban",
        "passport",
        "account",
        "card",
    ),
}
# Fewer labels than this are kinds of thing, whatever their column is called.
_FEWEST_PEOPLE = 10
# A sentence in so many rows is an option of a form, and two capitalised words in so many are no one's name.
_ROWS_OF_AN_OPTION, _WORDS_OF_A_SENTENCE = 10, 5


def concealed(
    column: Column, labels: pd.Categorical, weights: Floats | None, *, is_sample: bool = False
) -> tuple[Column, pd.Categorical]:
    """Forget each label that occurs once, and hash each that looks personal. Every level keeps its place in the fit.

    A label in one row may stand for more, through its weight or because these rows are a sample, and is then hashed.
    """
    names, filled = [*labels.categories], labels.codes >= 0
    rows = np.bincount(labels.codes[filled], minlength=len(names))
    seen = np.bincount(labels.codes[filled], None if weights is None else weights[filled], len(names))
    keys = keys_of(names)
    stock = np.array([name in NO_VALUE or name.lower() in TRUTH_VALUES for name in names], dtype=bool)
    lone = (rows == 1) & ~stock & np.array([key is not None for key in keys], dtype=bool)
    forgotten = lone & (seen < 2) & (not is_sample)
    hidden = (lone | _personal(column.name, names, rows)) & ~stock & ~forgotten
    salt = hashlib.sha256("\n".join(names).encode()).hexdigest()[:16] if hidden.any() else ""
    letters = {letter for k in np.flatnonzero(hidden) for letter in key_of(names[k]) if not letter.isascii()}
    for number, k in enumerate(np.flatnonzero(forgotten), start=1):
        names[k] = f"{_FORGOTTEN}{number})"
    for k in np.flatnonzero(hidden):
        names[k] = hashed(salt, names[k], loose=keys[k] is not None)
    codes, distinct = pd.factorize(pd.Series(names, dtype=object))
    return (
        replace(column, categories=tuple(distinct), salt=salt, letters="".join(sorted(letters))),
        pd.Categorical.from_codes(np.append(codes, -1)[labels.codes], distinct),
    )


def _personal(column: str, names: list[str], rows: np.ndarray) -> Mask:
    many, rare = len(names) >= _FEWEST_PEOPLE, rows < _ROWS_OF_AN_OPTION
    full_names = [
        name.istitle() and 1 <= name.count(" ") <= 3 and not re.search(r"\d", name) for name in names
    ]
    if many and (_PERSONAL_COLUMNS & {*words_of(column)} or np.mean(full_names & rare) >= 0.8):
        return np.ones(len(names), dtype=bool)
    sentences = np.array([name.count(" ") + 1 >= _WORDS_OF_A_SENTENCE for name in names], dtype=bool)
    return np.array([bool(_ADDRESS.search(name[:200])) for name in names] | (sentences & rare), dtype=bool)


def numbers_people(name: str, values: pd.Series) -> bool:
    """Say whether numbers are those of telephones or accounts. As amounts, some would be stored as quantiles."""
    known = values.dropna()
    return bool(_PERSONAL_COLUMNS & {*words_of(name)} and (known % 1 == 0).all() and known.min() >= 1e6)


def recalled(
    column: Column, written: pd.Categorical, matched: pd.Categorical, fitted: Mask
) -> pd.Categorical:
    """Give the forgotten labels their levels again, if the `fitted` rows are those of the training table."""
    forgotten = [label for label in column.categories if is_forgotten(label)]
    rows = np.flatnonzero((matched == UNSEEN) & fitted)
    if len(rows) != len(forgotten):
        return matched
    codes = matched.codes.astype(np.intp)
    codes[rows[np.argsort(written.codes[rows])]] = len(matched.categories) + np.arange(len(rows))
    return relabelled(codes, [*matched.categories, *forgotten])


def is_forgotten(label: str) -> bool:
    return label.startswith(_FORGOTTEN)


def is_hashed(label: str, salt: str) -> bool:
    return bool(salt and re.fullmatch("#[0-9a-f]{16}", label))


def describe_concealed(column: Column) -> Iterator[str]:
    if count := sum(map(is_forgotten, column.categories)):
        yield (
            f"In {quoted(column.name)}, the model does not store {counted(count, 'label')} seen only once, and will "
            "take such a label as new."
        )
    if count := sum(is_hashed(label, column.salt) for label in column.categories):
        yield (
            f"In {quoted(column.name)}, the model stores {counted(count, 'label')} that may be personal as salted "
            "hashes."
        )
