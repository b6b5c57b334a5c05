"""The svmlight format of libsvm and its relatives: a label, then index:value for each value that is not 0."""

import io
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

from bayes_prml import limits
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.errors import InputError, quoted

NOTICE = "Read the file as svmlight: its first column is named 'label', and the others by their index."
_NUMBER = rb"[-+]?[0-9.][-+0-9.eE]*"
_CASE = re.compile(rb"%s(?:\s+qid:[0-9]+)?(?:\s+[0-9]+:%s)*" % (_NUMBER, _NUMBER))


def recognises(data: bytes) -> bool:
    lines = data[:1_000_000].splitlines()[:20]
    cases = [case for line in lines[: max(1, len(lines) - 1)] if (case := line.partition(b"#")[0].strip())]
    return any(b":" in case for case in cases) and all(map(_CASE.fullmatch, cases))


class Cases(NamedTuple):
    """A file's labels, and its values in the columns that any case uses, whose `indices` are those of the file."""

    name: str
    labels: Floats
    X: SparseRows
    indices: Ints


class TooWide(InputError):
    """The cases are past the limits of a table. A command that can keep them sparse takes them from here."""

    def __init__(self, refusal: InputError, cases: Cases) -> None:
        super().__init__(f"{refusal} Only fit, and predict with its model, keep an svmlight file sparse.")
        self.cases = cases


def read_cases(data: bytes, name: str) -> Cases:
    try:
        X, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a sound svmlight file: {quoted(error, 120)}.") from error
    used, positions = np.unique(X.indices, return_inverse=True)
    rows = type(X)((X.data, positions, X.indptr), shape=(len(labels), len(used)))
    return Cases(name, labels, SparseRows.of(rows), used.astype(np.intp))


def read(data: bytes, name: str) -> pd.DataFrame:
    """Return the cases, numbered from 1, with the columns that any of them uses."""
    _, labels, X, used = cases = read_cases(data, name)
    try:
        limits.enforce_shape(len(labels), 1 + len(used), name)
    except InputError as refusal:
        raise TooWide(refusal, cases) from None
    columns = ["label", *map(str, used)]
    return pd.DataFrame(
        np.column_stack([labels, X.toarray()]), index=range(1, len(labels) + 1), columns=columns
    )
