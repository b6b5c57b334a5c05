"""Each limit accepts its own count and refuses one more. benchmarks/limits.py tries them at full size."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_prml import limits
from bayes_prml.errors import InputError
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.files.layout import Header, Sheet, arrange

FRAME = pd.DataFrame({"x": np.arange(12) / 2, "c": list("abcd") * 3, "y": list("pqr") * 4})


def as_xlsx(frame):
    frame.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


@pytest.fixture
def lower(monkeypatch):
    return lambda name, most: monkeypatch.setattr(limits, name, replace(getattr(limits, name), most=most))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("ROWS", 12),
        ("COLUMNS", 3),
        ("CELLS", 36),
        ("CATEGORIES", 4),
        ("INPUTS", 5),
        ("ENCODED_CELLS", 60),
        ("CLASSES", 3),
    ],
)
def test_the_boundary(table_of, lower, name, count):
    content = FRAME.to_csv(index=False)
    lower(name, count)
    assert len(prepare(table_of(content), "y").y) == 12
    lower(name, count - 1)
    with pytest.raises(InputError, match=f"data.csv.* more than {count - 1} {getattr(limits, name).what}"):
        prepare(table_of(content), "y")


@pytest.mark.parametrize("write", [as_xlsx, pd.DataFrame.to_parquet])
def test_the_unpacked_size_counts(table_of, lower, write):
    content = write(pd.DataFrame({"text": [f"{n}" + "x" * 20_000 for n in range(60)]}))
    lower("FILE_MEGABYTES", 1)
    with pytest.raises(InputError, match="unpacked, has more than 1 MB"):
        table_of(content)


def test_a_large_file_is_refused(table_of, lower):
    lower("FILE_MEGABYTES", 1)
    with pytest.raises(InputError, match="more than 1 MB"):
        table_of("x\n" + "1\n" * 2**19)


def test_reading_stops_soon_after_the_limit(lower):
    lower("ROWS", 500)
    rows = iter([["x", "y"], *[["1", "2"]] * 10_000])
    with pytest.raises(InputError, match="more than 500 rows"):
        arrange(rows, Sheet("f", ","), Header())
    assert len(list(rows)) > 8_000
