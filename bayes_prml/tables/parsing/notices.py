"""What the user is told about a table. Python and the command line say it in the same words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bayes_prml.errors import counted, in_rows, listed

_ROWS_SHOWN = 5
_MOST_LABELS = 1_000


class Change(str):
    """A notice that data were left out, read as other than they are written, or suspect. Python warns of it too."""


@dataclass(frozen=True)
class Tally:
    """A `count` of rows, the first of them, and any `labels` in them. Those of one `subject` add up."""

    subject: tuple[str, str]
    wording: Callable[["Tally"], str]
    count: int
    first: tuple[Any, ...]
    labels: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        subject: tuple[str, str],
        rows: pd.Index,
        wording: Callable[["Tally"], str],
        labels: Iterable[str] = (),
    ) -> "Tally":
        return cls(subject, wording, len(rows), tuple(rows[: _ROWS_SHOWN + 1]), _some(labels))

    def __add__(self, later: "Tally") -> "Tally":
        first, labels = (*self.first, *later.first)[: _ROWS_SHOWN + 1], _some(self.labels + later.labels)
        return replace(self, count=self.count + later.count, first=first, labels=labels)

    def __str__(self) -> str:
        return self.wording(self)

    @property
    def in_rows(self) -> str:
        return in_rows(self.first, _ROWS_SHOWN)

    @property
    def listed(self) -> str:
        return listed(self.labels) + " at least" * (len(self.labels) == _MOST_LABELS)


Notice = str | Tally


def dropped_rows(why: str, rows: pd.Index) -> Tally:
    return Tally.of(
        ("dropped", why), rows, lambda each: f"Dropped {counted(each.count, 'row')} {why} ({each.in_rows})."
    )


def added(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """Give each notice once. A tally of no rows keeps its place, so that the order is that of the whole table."""
    found: dict[object, Any] = {}
    for notice in notices:
        if isinstance(notice, str):
            found[notice] = notice
        else:
            found[notice.subject] = found[notice.subject] + notice if notice.subject in found else notice
    return tuple(found.values())


def sentences(notices: Iterable[Notice]) -> tuple[str, ...]:
    """Put into words those that have something to say."""
    return tuple(str(notice) for notice in notices if isinstance(notice, str) or notice.count)


def _some(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({*labels})[:_MOST_LABELS])
